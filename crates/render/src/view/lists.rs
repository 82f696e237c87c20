//! Each kind of record as a row of a table.

use std::path::PathBuf;

use aiprof_core::{
    profile::Profile,
    record::{Extra, Record},
};
use serde_json::Value;

use super::{
    change, profile, status,
    table::{Block, Row, Table},
    units::{UNKNOWN, bytes, grouped, number, time},
};

const TIME: &str = "TIME (UTC)";

/// A list for each kind of record, in the order in which the kinds first came.
#[derive(Default)]
pub struct Lists(Vec<List>);

#[derive(Default)]
pub struct List {
    kind: String,
    pub table: Table,
    /// What follows the table.
    pub details: Vec<Block>,
}

impl Lists {
    pub fn add(&mut self, record: &Record) {
        let index = self.0.iter().position(|list| list.kind == record.kind()).unwrap_or_else(|| {
            self.0.push(List { kind: record.kind().into(), ..List::default() });
            self.0.len() - 1
        });
        self.0[index].table.push(row(record));
        if let Record::Change(change) = record {
            self.0[index].details.extend(change::details(change));
        }
    }

    /// Gives up the lists so far.
    pub fn take(&mut self) -> Vec<List> {
        std::mem::take(&mut self.0)
    }
}

fn row(record: &Record) -> Row<'_> {
    let row = Row::default();
    let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let always = |value: &Option<String>| value.as_deref().unwrap_or(UNKNOWN).to_owned();
    match record {
        Record::Token(token) => row
            .exact("AUDIENCE", token.audience.clone())
            .exact("EXPIRES (UTC)", token.expires_on.map(time))
            .exact("APP ID", token.app_id.clone())
            .word("TOKEN", "(hidden)"),
        Record::App(app) => row
            .exact("NAME", app.name.clone())
            .exact("APP ID", always(&app.app_id))
            .exact("RESOURCE ID", app.resource_id.clone()),
        Record::Trace(trace) => row
            .exact(TIME, always(&trace.trigger_time.map(time)))
            .name("ROLE", always(&trace.role_name))
            .name("INSTANCE", always(&trace.role_instance))
            .exact("FORMAT", always(&trace.format))
            .exact("ARTIFACT ID", trace.artifact_id.clone().unwrap_or_else(|| "(null)".into()))
            .number("SIZE", trace.size_bytes.map(bytes))
            .exact("PATH", path(&trace.path)),
        Record::Request(request) => row
            .exact(TIME, request.timestamp.map(time))
            .number("MS", always(&request.duration_ms.map(number)))
            .exact("RESULT", request.result_code.clone())
            .name("OPERATION", always(&request.operation))
            .name("ROLE", request.role_name.clone())
            .name("INSTANCE", request.role_instance.clone())
            .exact("REQUEST ID", request.request_id.clone())
            .exact("PATH", path(&request.path)),
        Record::Insight(insight) => row
            .exact(TIME, insight.timestamp.map(time))
            .name("ROLE", insight.role_name.clone())
            .exact("CATEGORY", insight.category.clone())
            .number("VALUE", insight.value.map(number))
            .number("LIMIT", insight.criteria.map(number))
            .number("COUNT", insight.count.map(grouped))
            .name("FUNCTION", always(&insight.function))
            .name("CALLED BY", insight.parent_function.clone()),
        Record::Status(status) => row
            .exact("APP ID", status.app_id.clone())
            .word("STATE", status::state(status.state))
            .number("SESSIONS", status.sessions.map(grouped))
            .number("SAMPLES", status.samples.map(grouped)),
        Record::Summary(summary) => row
            .exact("FORMAT", summary.format.clone())
            .exact(TIME, summary.start_time.map(time))
            .number("MS", summary.duration_ms.map(number))
            .number("EVENTS", grouped(summary.total_events))
            .number("LOST", summary.events_lost.map(grouped))
            .number("SAMPLES", grouped(summary.samples))
            .number("REQUESTS", grouped(summary.requests))
            .word("PARTIAL", summary.partial.as_ref().map(|_| "yes"))
            .exact("PATH", path(&summary.path)),
        Record::Profile(profile) => profile_row(profile),
        Record::Change(change) => change::row(change),
        Record::Other(fields) => other_row(fields),
    }
}

fn profile_row(profile: &Profile) -> Row<'_> {
    let spread = profile::spread(profile);
    Row::default()
        .exact(TIME, profile.timestamp.filter(|_| profile.durations_ms.is_none()).map(time))
        .name("OPERATION", profile::title(profile))
        .number("COUNT", profile.durations_ms.as_ref().map(|_| grouped(profile.count)))
        .number("P50", spread.map(|[p50, ..]| number(p50)))
        .number("P95", spread.map(|[_, p95, ..]| number(p95)))
        .number("WALL MS", number(profile.wall_ms))
        .number("CPU", profile.cpu_ms.map(number))
        .number("AWAIT", profile.await_ms.map(number))
        .number("BLOCKED", profile.blocked_ms.map(number))
        .name("CULPRIT", profile.culprit.clone())
        .word("CAUSE", profile.cause.map(profile::cause_name))
        .word("PARTIAL", profile.partial.as_ref().map(|_| "yes"))
}

/// A kind that this version does not know shows its plain fields.
fn other_row(fields: &Extra) -> Row<'_> {
    fields.iter().fold(Row::default(), |row, (name, value)| match value {
        _ if name == "access_token" => row,
        Value::String(text) => row.name(name, text.clone()),
        Value::Number(_) | Value::Bool(_) => row.number(name, value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => row,
    })
}
