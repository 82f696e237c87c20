//! Telling which session is which. Instances are profiled in the same second, so time alone never decides.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use aiprof_core::{
    location::Session,
    record::{Request, SlowestRequest, Trace},
};
use jiff::{SignedDuration, Timestamp};
use twox_hash::XxHash3_128;
use uuid::Uuid;

use crate::{AppId, ErrorKind, Result, Window, guid, query::SessionEvent};

/// A session lasts six minutes at most.
const LONGEST_SESSION: SignedDuration = SignedDuration::from_mins(7);

#[derive(Default)]
pub struct Sessions {
    all: Vec<Trace>,
    by_artifact: HashMap<String, usize>,
    by_derived_artifact: HashMap<String, usize>,
    by_start: BTreeMap<Timestamp, Vec<usize>>,
}

/// Whether two records are of one trace: by artifact ID if both have one, and else by instance and start.
pub fn same_session(a: &Trace, b: &Trace) -> bool {
    if let Some((a, b)) = artifact(a).zip(artifact(b)) {
        return a == b;
    }
    let Some((a_start, b_start)) = a.trigger_time.zip(b.trigger_time) else { return false };
    // One side may have dropped decimals. Only what that explains is allowed, and then the roles must agree too.
    let rounded = a_start.duration_since(b_start).abs() < precision(a_start).max(precision(b_start));
    agree(&a.role_instance, &b.role_instance) == Some(true)
        && (a_start == b_start || (rounded && agree(&a.role_name, &b.role_name) != Some(false)))
}

fn artifact(trace: &Trace) -> Option<String> {
    trace.artifact_id.as_ref().map(|id| guid(id).unwrap_or_else(|| id.clone()))
}

/// The artifact ID that a current EventPipe agent gives a session: a hash of its start and its machine's name.
///
/// Those agents' events may call the instance something else than the listing does, so this is all that links the two.
/// It counts only when an event or a location has the very same ID.
fn derived_artifact(trace: &Trace) -> Option<String> {
    const TICKS_BEFORE_1970: i64 = 621_355_968_000_000_000;
    let ticks = TICKS_BEFORE_1970 + (trace.trigger_time?.as_nanosecond() / 100) as i64;
    let machine = trace.role_instance.as_ref().filter(|_| trace.artifact_id.is_none())?;
    let utc_offset = [0; 8];
    let input =
        ticks.to_le_bytes().into_iter().chain(utc_offset).chain(machine.encode_utf16().flat_map(u16::to_le_bytes));
    Some(Uuid::from_bytes_le(XxHash3_128::oneshot(&input.collect::<Vec<u8>>()).to_be_bytes()).to_string())
}

fn agree(a: &Option<String>, b: &Option<String>) -> Option<bool> {
    Some(a.as_ref()?.eq_ignore_ascii_case(b.as_ref()?))
}

fn precision(time: Timestamp) -> SignedDuration {
    let unit = [1_000_000_000, 1_000_000, 1_000].into_iter().find(|unit| time.subsec_nanosecond() % unit == 0);
    SignedDuration::from_nanos(unit.unwrap_or(1).into())
}

impl Sessions {
    pub fn listed(traces: Vec<Trace>) -> Sessions {
        let mut sessions = Sessions::default();
        traces.into_iter().for_each(|trace| sessions.merge(trace));
        sessions
    }

    /// `listing` is called only if a session's start is in no event.
    pub fn from_events(
        app: &AppId,
        mut events: Vec<SessionEvent>,
        listing: impl Fn() -> Result<Arc<Sessions>>,
    ) -> Result<Sessions> {
        events.sort_by_key(|event| matches!(event, SessionEvent::Samples { .. }));
        let mut sessions = Sessions::default();
        for event in events {
            let mut trace = Trace::default();
            match event {
                SessionEvent::Index { role, instance, start, stamp, artifact } => {
                    // A session with neither an artifact ID nor a sample can still be named. 1 is "any process".
                    let location = stamp.map(|stamp| format!("v1|{stamp}|{app}|{instance}|1|{start:.7}"));
                    trace.trace_location_id =
                        location.filter(|_| artifact.is_none()).and_then(|text| text.parse().ok());
                    (trace.role_name, trace.role_instance) = (role, Some(instance));
                    (trace.trigger_time, trace.artifact_id) = (Some(start), artifact);
                }
                SessionEvent::Samples { slowest, artifact } => {
                    (trace.role_name, trace.role_instance) = (slowest.role_name.clone(), slowest.role_instance.clone());
                    (trace.artifact_id, trace.trace_location_id) = (artifact, slowest.trace_location_id.clone());
                    match trace.trace_location_id.as_ref().map(|location| location.session.clone()) {
                        Some(Session::Machine { instance, start }) => {
                            (trace.role_instance, trace.trigger_time) = (Some(instance), Some(start));
                        }
                        _ if sessions.matches(&trace).is_empty() => trace.trigger_time = listing()?.start_of(&slowest),
                        _ => {}
                    }
                    let Request { timestamp, operation, duration_ms, request_id, operation_id, .. } = *slowest;
                    trace.slowest_request =
                        Some(SlowestRequest { timestamp, operation, duration_ms, request_id, operation_id });
                }
            }
            sessions.merge(trace);
        }
        Ok(sessions)
    }

    pub fn find(&self, wanted: &Trace) -> Result<Option<&Trace>> {
        match self.matches(wanted)[..] {
            [] => Ok(None),
            [only] => Ok(Some(&self.all[only])),
            ref several => {
                let ids: Vec<String> = several.iter().filter_map(|&at| artifact(&self.all[at])).collect();
                Err(ErrorKind::Ambiguous.error(format!(
                    "{} sessions started on that instance at that time; pass the artifact ID of the one you mean ({})",
                    several.len(),
                    ids.join(", ")
                )))
            }
        }
    }

    fn matches(&self, wanted: &Trace) -> Vec<usize> {
        let by_id = match artifact(wanted) {
            Some(id) => self.by_artifact.get(&id).or(self.by_derived_artifact.get(&id)),
            None => derived_artifact(wanted).and_then(|id| self.by_artifact.get(&id)),
        };
        if let Some(&at) = by_id {
            return vec![at];
        }
        let Some(start) = wanted.trigger_time else { return Vec::new() };
        let near = self.started_in(Window::around(start, SignedDuration::from_secs(1)));
        let mut found: Vec<usize> = near.filter(|&at| same_session(&self.all[at], wanted)).collect();
        let same_role = |&at: &usize| agree(&self.all[at].role_name, &wanted.role_name) == Some(true);
        if found.iter().any(same_role) {
            found.retain(same_role);
        }
        found
    }

    fn started_in(&self, window: Window) -> impl Iterator<Item = usize> {
        self.by_start.range(window.since..=window.until).flat_map(|(_, sessions)| sessions).copied()
    }

    /// The start of the only session that can have been running where and when `request` began.
    fn start_of(&self, request: &Request) -> Option<Timestamp> {
        let time = request.timestamp?;
        let before = self.started_in(Window { until: time, ..Window::around(time, LONGEST_SESSION) });
        let mut running = before.map(|at| &self.all[at]).filter(|trace| {
            agree(&trace.role_instance, &request.role_instance) == Some(true)
                && agree(&trace.role_name, &request.role_name) != Some(false)
        });
        running.next().filter(|_| running.next().is_none())?.trigger_time
    }

    fn merge(&mut self, new: Trace) {
        let other_role = |at: usize| agree(&self.all[at].role_name, &new.role_name) == Some(false);
        let at = match self.matches(&new)[..] {
            [at] if new.slowest_request.is_some() || !other_role(at) => at,
            _ => {
                self.all.push(new.clone());
                self.all.len() - 1
            }
        };
        let known = &mut self.all[at];
        let duration = |trace: &Trace| trace.slowest_request.as_ref().map(|request| request.duration_ms);
        if duration(&new) > duration(known) {
            // A v1 location names the instance as the listing does, which an event's own field may not.
            if new.trigger_time.is_some() {
                known.role_instance = new.role_instance.clone();
            }
            (known.trace_location_id, known.slowest_request) = (None, None);
        }
        super::fill(known, &new);
        self.by_artifact.extend(artifact(known).map(|id| (id, at)));
        self.by_derived_artifact.extend(derived_artifact(known).map(|id| (id, at)));
        if let Some(together) = known.trigger_time.map(|start| self.by_start.entry(start).or_default())
            && !together.contains(&at)
        {
            together.push(at);
        }
    }
}
