//! Choosing a stretch of a trace.

use std::{ops::Range, str::FromStr};

use aiprof_core::time::{parse_duration, parse_instant};
use jiff::{SignedDuration, Timestamp};

use crate::recording::{FOREVER, Time};

/// A moment in a trace.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// So long after its start.
    Offset(SignedDuration),
    At(Timestamp),
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Moment, String> {
        let offset = if text.trim() == "0" { Ok(SignedDuration::ZERO) } else { parse_duration(text) };
        (offset.map(Moment::Offset).or_else(|_| parse_instant(text).map(Moment::At))).map_err(|_| {
            "give an offset from the trace's start, such as 2.5s, or a time such as 2026-03-20T21:41:35Z".into()
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub from: Option<Moment>,
    pub to: Option<Moment>,
}

impl Window {
    /// The window in a trace that began at `start`. With no such time, a window that needs one is empty.
    pub(crate) fn range(&self, start: Option<Timestamp>) -> Range<Time> {
        let time = |moment: Option<Moment>, open: Time| {
            let offset = match moment {
                None => return Some(open),
                Some(Moment::Offset(offset)) => offset,
                Some(Moment::At(time)) => time.duration_since(start?),
            };
            Some(offset.as_nanos().clamp((-FOREVER).into(), FOREVER.into()) as Time)
        };
        time(self.from, -FOREVER).zip(time(self.to, FOREVER)).map_or(FOREVER..FOREVER, |(from, to)| from..to)
    }
}
