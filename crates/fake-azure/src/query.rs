//! The query API. It runs no KQL: it knows each of the tools' queries by its comment, and reads its `let` statements.

use std::{
    collections::HashMap,
    ops::RangeInclusive,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{APP_ID, Agent, Call, Reply, STAMP, Sample, Session, State, World, world::ticks};

const INDEX: &str = "ServiceProfilerIndex";
const SAMPLE: &str = "ServiceProfilerSample";

#[derive(Default)]
pub struct Load {
    running: AtomicUsize,
    most: AtomicUsize,
}

impl Load {
    pub fn most(&self) -> usize {
        self.most.load(Ordering::SeqCst)
    }
}

struct Query<'a> {
    world: &'a World,
    values: HashMap<String, String>,
    window: RangeInclusive<Timestamp>,
}

pub fn answer(state: &State, call: &Call) -> Reply {
    state.load.most.fetch_max(state.load.running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
    let thinking = state.world().round_trip / 4;
    thread::sleep(thinking);
    let reply = run(&state.world(), call)
        .unwrap_or_else(|| Reply::error(400, "BadArgumentError", "The query cannot be parsed."));
    state.load.running.fetch_sub(1, Ordering::SeqCst);
    reply
}

fn run(world: &World, call: &Call) -> Option<Reply> {
    let app = call.path.strip_prefix("/v1/apps/")?.strip_suffix("/query")?;
    if app != APP_ID {
        let known = world.other_apps.iter().any(|(_, id)| id == app);
        return Some(if known {
            Reply::empty(204)
        } else {
            Reply::error(404, "ApplicationNotFoundError", "No such app.")
        });
    }
    let body = call.json();
    if body.is_null() {
        return Some(Reply::empty(200));
    }
    let (bindings, text) = body["query"].as_str()?.split_once("// aiprof: ")?;
    let binding = |line: &str| {
        let (name, literal) = line.strip_prefix("let ")?.split_once(" = ")?;
        let (value, rest) = read_literal(literal)?;
        (rest == ";").then(|| (name.to_owned(), value.to_lowercase()))
    };
    let (start, end) = body["timespan"].as_str()?.split_once('/')?;
    let query = Query {
        world,
        values: bindings.lines().map(binding).collect::<Option<_>>()?,
        window: start.parse().ok()?..=end.parse().ok()?,
    };
    let rows = match text.lines().next()? {
        "profiled requests" => query.profiled_requests(),
        "logged requests" => query.logged_requests(),
        "sessions" => query.sessions(),
        "activity" => query.activity(),
        _ => return None,
    };
    let mut columns: Vec<&String> = rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()).collect();
    columns.sort();
    columns.dedup();
    assert!(columns.iter().all(|column| text.contains(*column)), "the query no longer has all of {columns:?}");
    let cells = |row: &Value| columns.iter().map(|name| row[name].clone()).collect::<Value>();
    let table = json!({
        "name": "PrimaryResult",
        "columns": columns.iter().map(|name| json!({ "name": name, "type": "dynamic" })).collect::<Value>(),
        "rows": rows.iter().map(cells).collect::<Value>(),
    });
    Some(Reply::json(200, json!({ "tables": [table] })))
}

/// The KQL string that `text` starts with, and what follows it.
pub fn read_literal(text: &str) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.strip_prefix('\'')?.chars());
    loop {
        match chars.next()? {
            '\'' => return Some((value, chars.as_str())),
            '\n' | '\r' => return None,
            '\\' => value.push(['\\', '\'', '\n', '\r', '\t'][r"\'nrt".find(chars.next()?)?]),
            c => value.push(c),
        }
    }
}

impl Query<'_> {
    fn wants(&self, name: &str, values: &[&String]) -> bool {
        let wanted = self.values.get(name).filter(|wanted| !wanted.is_empty());
        wanted.is_none_or(|wanted| values.iter().any(|value| value.to_lowercase() == *wanted))
    }

    fn wanted_sessions(&self) -> impl Iterator<Item = &Session> {
        self.world
            .sessions
            .iter()
            .filter(|it| self.wants("wanted_role", &[&it.role]) && self.wants("wanted_instance", &[&it.instance]))
    }

    fn wanted<'a>(&self, samples: &'a [Sample]) -> impl Iterator<Item = &'a Sample> {
        samples.iter().filter(|it| {
            self.window.contains(&it.timestamp) && self.wants("wanted_id", &[&it.request_id, &it.operation_id])
        })
    }

    fn indexed(&self) -> impl Iterator<Item = &Session> {
        self.wanted_sessions().filter(|session| session.indexed && self.window.contains(&session.start))
    }

    fn profiled_requests(&self) -> Vec<Value> {
        let row = |session: &Session, sample: &Sample| {
            let mut row = sample_row(session, sample);
            let logged = |value: Value, otherwise: Value| if sample.logged { value } else { otherwise };
            row["logged_at"] = logged(row["timestamp"].clone(), Value::Null);
            row["duration"] = logged(sample.duration_ms.into(), Value::Null);
            row["result_code"] = logged(sample.result_code.to_string().into(), "".into());
            row["success"] = logged(if sample.result_code < 400 { "True" } else { "False" }.into(), "".into());
            row
        };
        self.wanted_sessions()
            .flat_map(|session| self.wanted(&session.samples).map(move |sample| row(session, sample)))
            .collect()
    }

    fn logged_requests(&self) -> Vec<Value> {
        let profiled = self.world.sessions.iter().flat_map(|session| self.wanted(&session.samples));
        profiled
            .chain(self.wanted(&self.world.unprofiled))
            .filter(|sample| sample.logged)
            .take(1)
            .map(request_row)
            .collect()
    }

    fn sessions(&self) -> Vec<Value> {
        let index = |session: &Session| {
            json!({
                "name": INDEX, "timestamp": ticks(session.start), "session_start": ticks(session.start), "stamp": STAMP,
                "role": session.role, "instance": instance(session), "location": "",
                "artifact": if session.agent == Agent::V2 { session.bare_id() } else { String::new() },
            })
        };
        let slowest = |session: &Session| {
            let sample = self.wanted(&session.samples).max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms))?;
            let mut row = sample_row(session, sample);
            row["any_context"] = if session.agent == Agent::Both { session.v2(sample) } else { String::new() }.into();
            (row["name"], row["session_start"], row["artifact"]) = (SAMPLE.into(), "".into(), "".into());
            Some(row)
        };
        self.wanted_sessions().filter_map(slowest).chain(self.indexed().map(index)).collect()
    }

    fn activity(&self) -> Vec<Value> {
        let sessions: Vec<Timestamp> = self.indexed().map(|session| session.start).collect();
        let samples =
            self.wanted_sessions().flat_map(|session| self.wanted(&session.samples)).map(|it| it.timestamp).collect();
        let row = |(name, times): (&str, Vec<Timestamp>)| {
            Some(json!({ "name": name, "events": times.len(), "latest": ticks(*times.iter().max()?) }))
        };
        [(INDEX, sessions), (SAMPLE, samples)].into_iter().filter_map(row).collect()
    }
}

fn instance(session: &Session) -> &str {
    session.alias.as_ref().unwrap_or(&session.instance)
}

fn request_row(sample: &Sample) -> Value {
    json!({
        "timestamp": ticks(sample.timestamp), "operation": sample.operation, "operation_id": sample.operation_id,
        "request_id": sample.request_id, "duration": sample.duration_ms,
    })
}

fn sample_row(session: &Session, sample: &Sample) -> Value {
    let mut row = request_row(sample);
    row.as_object_mut().unwrap().remove("duration");
    (row["role"], row["instance"]) = (session.role.clone().into(), instance(session).into());
    row["location"] = session.location(sample).into();
    row
}
