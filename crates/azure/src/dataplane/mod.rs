//! The profiler's own service: listings, downloads, findings and hot paths.

mod analysis;
mod tree;

use std::fs::File;

use aiprof_core::record::{Insight, Trace};
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

pub use self::{
    analysis::{Analysis, AnalysisOptions, Stage},
    tree::Tree,
};
use crate::{AppId, Audience, Azure, Error, ErrorKind, Progress, Result, Window, guid, http::Request, json::Lenient};

const API_VERSION: &str = "2024-03-06-preview";
const BY_LOCATION_API_VERSION: &str = "2025-03-19-preview";

const LISTING: &str = "the trace listing";
const INSIGHTS: &str = "the insights listing";
const BY_ARTIFACT: &str = "the call for a trace by artifact ID";
const BY_LOCATION: &str = "the call for a trace by location";

impl Azure {
    /// The traces of a window, in no order.
    pub fn traces(&self, app: &AppId, window: Window) -> Result<Vec<Trace>> {
        let [start, end] = window.ends();
        let parameters = [("artifactKind", "profile"), ("startTime", &start), ("endTime", &end)];
        let listed: Vec<Value> =
            self.call(Audience::Dataplane, self.get(LISTING, app, &["artifacts", "ingested"], &parameters))?.json()?;
        let read = |entry: &Value| {
            let blob_path = entry["blobUri"].text().map(|uri| uri.split(['?', '#']).take(1).collect::<String>());
            Trace {
                app_id: Some(app.to_string()),
                trigger_time: entry["triggerTime"].time(),
                role_name: entry["roleName"].text(),
                role_instance: entry["roleInstance"].text(),
                format: entry["format"].text().map(|format| format.to_lowercase()),
                zipped: blob_path.map(|path| path.to_lowercase().ends_with(".zip")),
                trigger: entry["trigger"].text(),
                artifact_id: entry["artifactId"].text().filter(|id| id.contains(|c| c != '0' && c != '-')),
                ..Trace::default()
            }
        };
        let traces: Vec<Trace> = listed.iter().map(read).collect();
        if !traces.is_empty() && traces.iter().all(|trace| trace.trigger_time.is_none() && trace.artifact_id.is_none())
        {
            return Err(Error::missing(LISTING, "triggerTime or artifactId"));
        }
        Ok(traces)
    }

    /// The service's own Code Optimizations findings.
    pub fn insights(&self, app: &AppId, window: Window) -> Result<Vec<Insight>> {
        let [start, end] = window.ends();
        let request = self.get(INSIGHTS, app, &["insights", "rollups"], &[("startTime", &start), ("endTime", &end)]);
        let listed: Vec<Value> = self.call(Audience::Dataplane, request)?.json()?;
        let details = [
            ("issue_id", "issueId"),
            ("symbol", "symbol"),
            ("parent_symbol", "parentSymbol"),
            ("relation", "relation"),
            ("trace_occurrences", "traceOccurrences"),
            ("context", "context"),
        ];
        let read = |entry: &Value| Insight {
            app_id: Some(app.to_string()),
            timestamp: entry["timestamp"].time(),
            role_name: entry["roleName"].text(),
            category: entry["issueCategory"].text(),
            function: entry["function"].text(),
            parent_function: entry["parentFunction"].text(),
            value: entry["value"].number(),
            criteria: entry["criteria"].number(),
            count: entry["count"].number().map(|count| count as u64),
            cut: false,
            extra: details.iter().map(|&(ours, theirs)| (ours.into(), entry[theirs].clone())).collect(),
        };
        Ok(listed.iter().map(read).collect())
    }

    /// Fills `file` with a trace and returns its length. The artifact ID is tried first, and then the location.
    pub fn download(&self, app: &AppId, trace: &Trace, file: &File, progress: Progress) -> Result<u64> {
        self.download_blob(&|| self.signed_url(app, trace), file, progress)
    }

    pub(crate) fn signed_url(&self, app: &AppId, trace: &Trace) -> Result<Url> {
        let url = match (&trace.artifact_id, &trace.trace_location_id) {
            (Some(id), location) => self.url_by_artifact(app, id).or_else(|error| match location {
                Some(location) if error.kind == ErrorKind::NotFound => self.url_by_location(app, location.as_str()),
                _ => Err(error),
            }),
            (None, Some(location)) => self.url_by_location(app, location.as_str()),
            (None, None) => Err(ErrorKind::Input.error("it has no artifact or location ID; ai-resolve finds those")),
        };
        url.map_err(as_expired)
    }

    fn url_by_artifact(&self, app: &AppId, id: &str) -> Result<Url> {
        let id = guid(id).unwrap_or_else(|| id.into());
        let request = self.get(BY_ARTIFACT, app, &["artifacts", &id], &[]);
        let is_blob =
            |url: &Url| !self.is_home(Audience::Dataplane, url) || url.query_pairs().any(|(key, _)| key == "sig");
        match self.call_until(Audience::Dataplane, request, is_blob)? {
            (_, Some(url)) => Ok(url),
            (reply, None) => reply.json::<Value>().and(Err(Error::missing(BY_ARTIFACT, "redirect to a blob"))),
        }
    }

    fn url_by_location(&self, app: &AppId, location: &str) -> Result<Url> {
        let path = ["api", "apps", app.as_str(), "artifacts", "byArtifactLocation"];
        let url = self.url(Audience::Dataplane, path, &[("t", location), ("api-version", BY_LOCATION_API_VERSION)]);
        let request = Request::new(BY_LOCATION, Method::POST, url).json(&json!({ "traceLocationId": location }));
        let reply: Value = self.call(Audience::Dataplane, request)?.json()?;
        let url = reply["downloadUrl"].text().and_then(|url| url.parse().ok());
        url.ok_or_else(|| Error::missing(BY_LOCATION, "downloadUrl"))
    }

    fn get(&self, name: &'static str, app: &AppId, route: &[&str], parameters: &[(&str, &str)]) -> Request<'static> {
        let path = ["api", "apps", app.as_str()].into_iter().chain(route.iter().copied());
        let parameters = [parameters, &[("api-version", API_VERSION)]].concat();
        Request::new(name, Method::GET, self.url(Audience::Dataplane, path, &parameters))
    }
}

/// Says what a 404 means when the call named a trace.
fn as_expired(error: Error) -> Error {
    if error.kind != ErrorKind::NotFound {
        return error;
    }
    let message = "the trace has expired, or its ID is wrong (404); the service keeps traces for 15 days at most, \
                   and ai-list shows those that it has";
    error.kind.error(message).with_status(404)
}
