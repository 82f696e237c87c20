//! Pairing the starts and stops of requests, and finding the request behind an activity.

use rustc_hash::FxHashMap;

use super::activity;
use crate::{
    providers::{Phase, RequestEvent},
    recording::{ActivityId, FOREVER, Process, Time},
};

pub struct Span {
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
    pub name: Option<String>,
    pub activity: Option<ActivityId>,
    /// `None` when the event is not in the trace.
    pub start: Option<Time>,
    pub stop: Option<Time>,
}

impl Span {
    pub fn is_open(&self, time: Time) -> bool {
        (self.start.unwrap_or(-FOREVER)..=self.stop.unwrap_or(FOREVER)).contains(&time)
    }
}

/// Whose an activity is.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Request(usize),
    /// It is a path, and lies under no request's.
    Nobody,
    Unknown,
}

pub struct Requests {
    pub spans: Vec<Span>,
    /// For each request event that starts or stops one of `spans`: which, and how.
    pub of_event: Vec<Option<(usize, Phase)>>,
    /// For each activity.
    owners: Vec<Owner>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Id(&'a str),
    Activity(ActivityId),
}

impl Requests {
    /// Takes the requests of the best source that the process has, and what they lack from the others.
    pub fn pair(process: &Process, pid: u32) -> Requests {
        let events = &process.requests;
        let best = events.iter().map(|event| event.source).min();
        let mut order: Vec<usize> = (0..events.len()).collect();
        order.sort_by_key(|&index| (events[index].source, events[index].time));

        let mut requests = Requests { spans: Vec::new(), of_event: vec![None; events.len()], owners: Vec::new() };
        let mut known: FxHashMap<Key, usize> = FxHashMap::default();
        let mut aliases = Vec::new();
        for index in order {
            let event = &events[index];
            let keys = || event.request_id.as_deref().map(Key::Id).into_iter().chain(event.activity.map(Key::Activity));
            let found = keys().find_map(|key| known.get(&key).copied());
            if Some(event.source) != best {
                if let Some(span) = found {
                    requests.spans[span].describe(event);
                    aliases.extend(event.activity.map(|activity| (activity, span)));
                }
                continue;
            }
            let open = found.filter(|&span| event.phase == Phase::Stop && requests.spans[span].stop.is_none());
            let span = open.unwrap_or_else(|| {
                let (start, activity) = ((event.phase == Phase::Start).then_some(event.time), event.activity);
                requests.spans.push(Span {
                    request_id: None,
                    operation_id: None,
                    name: None,
                    activity,
                    start,
                    stop: None,
                });
                known.extend(keys().map(|key| (key, requests.spans.len() - 1)));
                requests.spans.len() - 1
            });
            if event.phase == Phase::Stop {
                requests.spans[span].stop = Some(event.time);
                // A request is given its name when it has been routed.
                requests.spans[span].name.take_if(|_| event.name.is_some());
            }
            requests.spans[span].describe(event);
            requests.of_event[index] = Some((span, event.phase));
        }
        let own = requests.spans.iter().enumerate().filter_map(|(index, span)| Some((span.activity?, index)));
        requests.owners = owners(process, pid, aliases.into_iter().chain(own));
        requests
    }

    pub fn owner(&self, activity: Option<ActivityId>) -> Owner {
        activity.map_or(Owner::Unknown, |activity| self.owners[activity as usize])
    }
}

impl Span {
    fn describe(&mut self, event: &RequestEvent) {
        let fields = [&mut self.request_id, &mut self.operation_id, &mut self.name];
        for (field, value) in fields.into_iter().zip([&event.request_id, &event.operation_id, &event.name]) {
            if field.is_none() {
                field.clone_from(value);
            }
        }
    }
}

/// An activity belongs to the request that has it, or that has the longest start of its path.
fn owners(process: &Process, pid: u32, claims: impl Iterator<Item = (ActivityId, usize)>) -> Vec<Owner> {
    let paths: Vec<_> = process.activities.iter().map(|guid| activity::path(guid, pid)).collect();
    let mut owners = vec![Owner::Unknown; paths.len()];
    let mut by_path: FxHashMap<&[u32], usize> = FxHashMap::default();
    for (activity, request) in claims {
        owners[activity as usize] = Owner::Request(request);
        by_path.extend(paths[activity as usize].as_deref().map(|path| (path, request)));
    }
    if by_path.is_empty() {
        return owners;
    }
    for (owner, path) in owners.iter_mut().zip(&paths) {
        if let (Owner::Unknown, Some(path)) = (*owner, path) {
            let request = (1..=path.len()).rev().find_map(|length| by_path.get(&path[..length]));
            *owner = request.map_or(Owner::Nobody, |&request| Owner::Request(request));
        }
    }
    owners
}
