//! The profiler's custom events: one for each session, and one for each request that it sampled.

use std::collections::HashMap;

use aiprof_core::{
    location::{Location, Session},
    record::Request,
    stats::round_ms,
};
use jiff::{SignedDuration, Timestamp};

use super::{Query, Row};
use crate::{AppId, Azure, Result, Window, guid, json::Lenient};

const REQUESTS: Query = Query {
    name: "the query for profiled requests",
    text: include_str!("requests.kql"),
    columns: &["timestamp", "location", "request_id", "duration"],
};
const LOGGED: Query =
    Query { name: "the query for a request", text: include_str!("logged.kql"), columns: &["timestamp", "operation"] };
const SESSIONS: Query = Query {
    name: "the query for profiling sessions",
    text: include_str!("sessions.kql"),
    columns: &["name", "timestamp", "instance", "location", "session_start", "artifact"],
};
const ACTIVITY: Query = Query {
    name: "the query for the profiler's activity",
    text: include_str!("activity.kql"),
    columns: &["name", "events", "latest"],
};

const INDEX_EVENT: &str = "ServiceProfilerIndex";
/// A request's row and its sample are stamped apart, and both must be inside the query's time span to be joined.
const JOIN_MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// The filters that the service applies. Each ignores case.
#[derive(Clone, Copy, Default)]
pub struct RequestFilter<'a> {
    pub role: Option<&'a str>,
    pub instance: Option<&'a str>,
    /// A request ID or an operation ID.
    pub id: Option<&'a str>,
}

/// How much the profiler has reported.
#[derive(Default)]
pub struct Activity {
    pub sessions: u64,
    pub samples: u64,
    pub latest: Option<Timestamp>,
}

/// What one kind of event says of one session.
pub(crate) enum SessionEvent {
    Index { role: Option<String>, instance: String, start: Timestamp, stamp: Option<String>, artifact: Option<String> },
    Samples { slowest: Box<Request>, artifact: Option<String> },
}

impl Azure {
    /// The requests that have a trace, in no order, and how many more have a location that cannot be read.
    pub fn requests(&self, app: &AppId, window: Window, filter: RequestFilter) -> Result<(Vec<Request>, usize)> {
        let values = [("wanted_role", filter.role), ("wanted_instance", filter.instance), ("wanted_id", filter.id)];
        let table = self.query(app, &REQUESTS, &values, window.widened(JOIN_MARGIN))?;
        // An ID can be logged more than once. The row that started nearest the sample is the sampled request.
        let gap = |row: &Row| Some(row["logged_at"].time()?.duration_since(row["timestamp"].time()?).abs());
        let (mut rows, mut seen) = (Vec::<Row>::new(), HashMap::new());
        for row in table.rows() {
            let at = *seen.entry((row["location"].text(), row["request_id"].text())).or_insert(rows.len());
            match rows.get_mut(at) {
                Some(best) if gap(&row) < gap(best) => *best = row,
                Some(_) => {}
                None => rows.push(row),
            }
        }
        let mut requests: Vec<Request> = rows.iter().map(|row| request(app, row)).collect();
        requests.retain(|request| request.timestamp.is_none_or(|time| window.contains(time)));
        requests.retain(|request| filter.id.is_none_or(|id| has_id(request, id)));
        let unreadable = requests.extract_if(.., |request| request.trace_location_id.is_none()).count();
        Ok((requests, unreadable))
    }

    /// The slowest logged request with this request or operation ID, whether or not it was profiled.
    pub fn logged_request(&self, app: &AppId, window: Window, id: &str) -> Result<Option<Request>> {
        Ok(self.query(app, &LOGGED, &[("wanted_id", Some(id))], window)?.rows().next().map(|row| request(app, &row)))
    }

    pub fn activity(&self, app: &AppId, window: Window, role: Option<&str>) -> Result<Activity> {
        let mut activity = Activity::default();
        for row in self.query(app, &ACTIVITY, &[("wanted_role", role)], window)?.rows() {
            let count = if row["name"] == INDEX_EVENT { &mut activity.sessions } else { &mut activity.samples };
            *count += row["events"].number().unwrap_or_default() as u64;
            activity.latest = activity.latest.max(row["latest"].time());
        }
        Ok(activity)
    }

    pub(crate) fn session_events(&self, app: &AppId, window: Window) -> Result<Vec<SessionEvent>> {
        let read = |row: Row| {
            if row["name"] == INDEX_EVENT {
                return Some(SessionEvent::Index {
                    role: row["role"].text(),
                    instance: row["machine"].text().or(row["instance"].text()).unwrap_or_default(),
                    start: row["session_start"].time().or(row["timestamp"].time())?,
                    stamp: row["stamp"].text(),
                    artifact: row["artifact"].text().and_then(|id| guid(&id)),
                });
            }
            let slowest = request(app, &row);
            let context = row["any_context"].text().and_then(|text| text.parse().ok());
            let locations = [slowest.trace_location_id.as_ref()?].into_iter().chain(&context);
            let artifact = locations.filter_map(artifact_of).next();
            Some(SessionEvent::Samples { slowest: slowest.into(), artifact })
        };
        Ok(self.query(app, &SESSIONS, &[], window)?.rows().filter_map(read).collect())
    }
}

pub(crate) fn artifact_of(location: &Location) -> Option<String> {
    let Session::Artifact { id } = &location.session else { return None };
    guid(id)
}

/// Where telemetry sampling dropped the request's own row, the sample still has its name and its times.
fn request(app: &AppId, row: &Row) -> Request {
    let location: Option<Location> = row["location"].text().and_then(|text| text.parse().ok());
    let span = location.as_ref().and_then(|location| location.request.as_ref());
    let traced_ms = span.map(|span| span.stop.duration_since(span.start).as_millis_f64());
    Request {
        app_id: Some(app.to_string()),
        timestamp: row["timestamp"].time(),
        operation: row["logged_name"].text().or(row["operation"].text()),
        duration_ms: row["duration"].number().or(traced_ms).map(round_ms),
        result_code: row["result_code"].text(),
        success: row["success"].flag(),
        request_id: row["request_id"].text(),
        operation_id: row["logged_operation_id"].text().or(row["operation_id"].text()),
        role_name: row["role"].text(),
        role_instance: row["instance"].text(),
        trace_location_id: location,
        ..Request::default()
    }
}

/// Older SDKs write a request's ID as `|operation.request.`, and either part names it.
fn has_id(request: &Request, wanted: &str) -> bool {
    let ids = request.request_id.iter().chain(&request.operation_id);
    ids.flat_map(|id| id.split(['|', '.']).chain([id.as_str()])).any(|id| id.eq_ignore_ascii_case(wanted))
}
