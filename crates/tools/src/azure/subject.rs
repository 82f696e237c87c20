//! The trace that a record or an ID on the input stands for.

use aiprof_azure::{AppId, AppName, guid};
use aiprof_core::{
    location::Location,
    ndjson::Item,
    record::{Record, Request, Trace},
};
use anyhow::{Context as _, bail, ensure};

use super::Context;

/// A trace, or a request in one.
pub enum Wanted {
    Trace(Box<Trace>),
    Request(Box<Request>),
}

pub struct Subject {
    pub wanted: Wanted,
    app: AppName,
}

impl Subject {
    /// Call it in input order, since a record that names no app has that of the token or app record before it.
    ///
    /// Errors do not quote a word that is no ID, because a bare token may have been piped in.
    pub fn of(item: Item, context: &Context) -> anyhow::Result<Subject> {
        let wanted = match item {
            Item::Record(Record::Trace(trace)) => {
                let named =
                    trace.artifact_id.is_some() || trace.trace_location_id.is_some() || trace.trigger_time.is_some();
                ensure!(
                    named,
                    "a trace record needs an artifact_id, a trace_location_id or a trigger_time; ai-list writes those"
                );
                Wanted::Trace(trace)
            }
            Item::Record(Record::Request(request)) => Wanted::Request(request),
            Item::Record(other) => {
                bail!("this takes trace and request records, not {}; ai-list writes them", other.kind())
            }
            Item::Word(word) => Wanted::Trace(trace_named(word.trim().trim_matches(['\'', '"', '`']))?.into()),
        };
        let own = |id: &str| id.parse().map(AppName::Id).with_context(|| wanted.label());
        let app = match (wanted.location(), wanted.app_id()) {
            (Some(location), _) => own(&location.app_id)?,
            (None, id) => context.app(id.map(own).transpose()?)?,
        };
        Ok(Subject { wanted, app })
    }

    /// Finds the app's ID, which may take a call, and puts it in the record.
    pub fn settle_app(&mut self, context: &Context) -> aiprof_azure::Result<AppId> {
        let app = context.app_id(&self.app)?;
        match &mut self.wanted {
            Wanted::Trace(trace) => trace.app_id = Some(app.to_string()),
            Wanted::Request(request) => request.app_id = Some(app.to_string()),
        }
        Ok(app)
    }
}

fn trace_named(word: &str) -> anyhow::Result<Trace> {
    if Location::looks_like(word) {
        return Ok(Trace { trace_location_id: Some(word.parse()?), ..Trace::default() });
    }
    let problem = "not a record, a location ID (v1|… or v2|…, in quotes) or an artifact ID; ai-list gives those";
    Ok(Trace { artifact_id: Some(guid(word).context(problem)?), ..Trace::default() })
}

impl Wanted {
    pub fn location(&self) -> Option<&Location> {
        match self {
            Wanted::Trace(trace) => trace.trace_location_id.as_ref(),
            Wanted::Request(request) => request.trace_location_id.as_ref(),
        }
    }

    fn app_id(&self) -> Option<&str> {
        match self {
            Wanted::Trace(trace) => trace.app_id.as_deref(),
            Wanted::Request(request) => request.app_id.as_deref(),
        }
    }

    /// What messages call it.
    pub fn label(&self) -> String {
        let (noun, words, time) = match self {
            Wanted::Trace(it) => ("trace", [&it.artifact_id, &it.role_name, &it.role_instance], it.trigger_time),
            Wanted::Request(it) => ("request", [&it.request_id, &it.operation, &it.role_instance], it.timestamp),
        };
        let words: Vec<String> =
            words.into_iter().flatten().cloned().chain(time.map(|time| format!("{time:.0}"))).collect();
        match self.location() {
            Some(location) if words.is_empty() => location.to_string(),
            _ => format!("{noun} {}", words.join(" ")).trim_end().into(),
        }
    }
}

impl From<Wanted> for Record {
    fn from(wanted: Wanted) -> Record {
        match wanted {
            Wanted::Trace(trace) => Record::Trace(trace),
            Wanted::Request(request) => Record::Request(request),
        }
    }
}
