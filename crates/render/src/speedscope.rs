//! speedscope's own format, with a profile for each record.
//!
//! Frames open and close as events, which keeps the file as small as the tree however deep that is. The order of the
//! events is that of size, not of time.

use std::io::{self, Write};

use aiprof_core::{
    profile::{Frame, Profile, nodes_where},
    record::Record,
    text::printable,
};
use serde::Serialize;
use serde_json::json;

use crate::{
    Renderer,
    numbering::Numbering,
    view::{profile as words, units::microseconds},
};

const START: &str =
    r#"{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"aiprof","profiles":["#;

#[derive(Default)]
pub struct Speedscope {
    frames: Numbering<Frame>,
    started: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "evented", rename_all = "camelCase")]
struct Evented {
    name: String,
    unit: &'static str,
    start_value: f64,
    end_value: f64,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Event {
    /// `O` opens the frame and `C` closes it.
    r#type: &'static str,
    frame: usize,
    at: f64,
}

impl Speedscope {
    fn evented(&mut self, profile: &Profile) -> Evented {
        let nodes = nodes_where(&profile.nodes, |_| true);
        let mut events = Vec::with_capacity(2 * nodes.len());
        let mut emit = |r#type, frame, at: i64| events.push(Event { r#type, frame, at: at as f64 / 1000.0 });
        // The open nodes, each with its frame and its end.
        let (mut open, mut now): (Vec<(usize, usize, i64)>, i64) = Default::default();
        for index in 0..=nodes.len() {
            let node = nodes.get(index);
            while let Some((_, frame, end)) = open.pop_if(|(above, ..)| node.is_none_or(|it| it.parent != Some(*above)))
            {
                now = now.max(end);
                emit("C", frame, now);
            }
            if let Some(node) = node {
                let frame = self.frames.number(node.frame());
                emit("O", frame, now);
                open.push((index, frame, now.saturating_add(microseconds(node.total_ms))));
            }
        }
        let name = printable(&format!("{} · {}", words::title(profile), words::length(profile))).into();
        Evented { name, unit: "milliseconds", start_value: 0.0, end_value: now as f64 / 1000.0, events }
    }
}

impl Renderer for Speedscope {
    fn add(&mut self, record: Record, out: &mut dyn Write) -> io::Result<()> {
        let Record::Profile(profile) = record else { return Ok(()) };
        out.write_all(if std::mem::replace(&mut self.started, true) { "," } else { START }.as_bytes())?;
        out.write_all(&serde_json::to_vec(&self.evented(&profile))?)
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let frame = |frame: &Frame| match &frame.module {
            Some(module) => json!({"name": printable(&frame.name), "file": printable(module)}),
            None => json!({"name": printable(&frame.name)}),
        };
        let shared = json!({"frames": self.frames.values.iter().map(frame).collect::<Vec<_>>()});
        writeln!(out, r#"{}],"shared":{shared}}}"#, if self.started { "" } else { START })
    }
}
