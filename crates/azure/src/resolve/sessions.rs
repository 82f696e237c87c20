//! Telling which session is which. Instances are profiled in the same second, so time alone never decides.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use aiprof_core::{
    location::Session,
    record::{Request, Trace},
};
use jiff::{SignedDuration, Timestamp};

use crate::{AppId, ErrorKind, Result, Window, guid, query::SessionEvent};

/// A session lasts six minutes at most.
const LONGEST_SESSION: SignedDuration = SignedDuration::from_mins(7);

pub struct Known {
    pub trace: Trace,
    pub slowest: Option<Request>,
}

#[derive(Default)]
pub struct Sessions {
    all: Vec<Known>,
    by_artifact: HashMap<String, usize>,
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
        traces.into_iter().for_each(|trace| sessions.merge(Known { trace, slowest: None }));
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
            let slowest = match event {
                SessionEvent::Index { role, instance, start, stamp, artifact } => {
                    // A session with neither an artifact ID nor a sample can still be named. 1 is "any process".
                    let location = stamp.map(|stamp| format!("v1|{stamp}|{app}|{instance}|1|{start:.7}"));
                    trace.trace_location_id =
                        location.filter(|_| artifact.is_none()).and_then(|text| text.parse().ok());
                    (trace.role_name, trace.role_instance) = (role, Some(instance));
                    (trace.trigger_time, trace.artifact_id) = (Some(start), artifact);
                    None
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
                    Some(*slowest)
                }
            };
            sessions.merge(Known { trace, slowest });
        }
        Ok(sessions)
    }

    pub fn find(&self, wanted: &Trace) -> Result<Option<&Known>> {
        match self.matches(wanted)[..] {
            [] => Ok(None),
            [only] => Ok(Some(&self.all[only])),
            ref several => {
                let ids: Vec<String> = several.iter().filter_map(|&at| artifact(&self.all[at].trace)).collect();
                Err(ErrorKind::Ambiguous.error(format!(
                    "{} sessions started on that instance at that time; pass the artifact ID of the one you mean ({})",
                    several.len(),
                    ids.join(", ")
                )))
            }
        }
    }

    fn matches(&self, wanted: &Trace) -> Vec<usize> {
        if let Some(&at) = artifact(wanted).and_then(|id| self.by_artifact.get(&id)) {
            return vec![at];
        }
        let Some(start) = wanted.trigger_time else { return Vec::new() };
        let near = self.started_in(Window::around(start, SignedDuration::from_secs(1)));
        let mut found: Vec<usize> = near.filter(|&at| same_session(&self.all[at].trace, wanted)).collect();
        let same_role = |&at: &usize| agree(&self.all[at].trace.role_name, &wanted.role_name) == Some(true);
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
        let mut running = before.map(|at| &self.all[at].trace).filter(|trace| {
            agree(&trace.role_instance, &request.role_instance) == Some(true)
                && agree(&trace.role_name, &request.role_name) != Some(false)
        });
        running.next().filter(|_| running.next().is_none())?.trigger_time
    }

    fn merge(&mut self, new: Known) {
        let other_role = |at: usize| agree(&self.all[at].trace.role_name, &new.trace.role_name) == Some(false);
        let at = match self.matches(&new.trace)[..] {
            [at] if new.slowest.is_some() || !other_role(at) => at,
            _ => {
                self.all.push(Known { trace: new.trace.clone(), slowest: None });
                self.all.len() - 1
            }
        };
        let known = &mut self.all[at];
        let duration = |known: &Known| known.slowest.as_ref().map(|request| request.duration_ms);
        super::fill(&mut known.trace, &new);
        if duration(&new) > duration(known) {
            // A v1 location names the instance as the listing does, which an event's own field may not.
            if new.trace.trigger_time.is_some() {
                known.trace.role_instance = new.trace.role_instance;
            }
            (known.trace.trace_location_id, known.slowest) = (new.trace.trace_location_id, new.slowest);
        }
        self.by_artifact.extend(artifact(&known.trace).map(|id| (id, at)));
        if let Some(together) = known.trace.trigger_time.map(|start| self.by_start.entry(start).or_default())
            && !together.contains(&at)
        {
            together.push(at);
        }
    }
}
