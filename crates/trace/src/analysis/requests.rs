//! Pairing the starts and stops of requests, and finding the request behind an activity.

use rustc_hash::FxHashMap;

use super::activity;
use crate::{
    providers::{Phase, RequestEvent, RequestSource},
    recording::{ActivityId, FOREVER, Process, Time},
};

#[derive(Default)]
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
    ///
    /// With `all_sources`, a request that only a lesser source reports is taken too, if it overlaps no other.
    pub fn pair(process: &Process, pid: u32, all_sources: bool) -> Requests {
        let events = &process.requests;
        let mut order: Vec<usize> = (0..events.len()).collect();
        order.sort_by_key(|&index| (events[index].source, events[index].time));

        let mut requests = Requests { spans: Vec::new(), of_event: vec![None; events.len()], owners: Vec::new() };
        let mut known: FxHashMap<Key, usize> = FxHashMap::default();
        let mut claims = Vec::new();
        for of_source in order.chunk_by(|&a, &b| events[a].source == events[b].source) {
            let (is_best, taken) = (requests.spans.is_empty(), Coverage::of(&requests.spans));
            for [start, stop] in pair_within_source(events, of_source) {
                // A request is given its name when it has been routed, so the stop speaks first.
                let both = || [stop, start].into_iter().flatten().map(|index| &events[index]);
                let same = both().flat_map(keys).find_map(|key| known.get(&key).copied()).filter(|_| !is_best);
                let [start_time, stop_time] = [start, stop].map(|index| index.map(|index| events[index].time));
                let stands_alone =
                    all_sources && start_time.zip(stop_time).is_some_and(|(start, stop)| !taken.touches(start, stop));
                let activity = both().filter_map(|event| event.activity).next_back();
                let index = match same {
                    Some(index) => index,
                    None if is_best || stands_alone => {
                        let index = requests.spans.len();
                        requests.spans.push(Span { activity, start: start_time, stop: stop_time, ..Span::default() });
                        known.extend(both().flat_map(keys).map(|key| (key, index)));
                        for event in [start, stop].into_iter().flatten() {
                            requests.of_event[event] = Some((index, events[event].phase));
                        }
                        index
                    }
                    None => continue,
                };
                both().for_each(|event| requests.spans[index].describe(event));
                claims.extend(activity.map(|activity| (activity, index)));
            }
        }
        requests.owners = owners(process, pid, claims.into_iter().rev());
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

fn keys(event: &RequestEvent) -> impl Iterator<Item = Key<'_>> {
    event.request_id.as_deref().map(Key::Id).into_iter().chain(event.activity.map(Key::Activity))
}

/// The start and stop of each request, among events that are in order of time.
fn pair_within_source(events: &[RequestEvent], indices: &[usize]) -> Vec<[Option<usize>; 2]> {
    let mut pairs: Vec<[Option<usize>; 2]> = Vec::new();
    let mut started: FxHashMap<Key, usize> = FxHashMap::default();
    for &index in indices {
        let event = &events[index];
        if event.phase == Phase::Start {
            started.extend(keys(event).map(|key| (key, pairs.len())));
            pairs.push([Some(index), None]);
            continue;
        }
        match keys(event).find_map(|key| started.get(&key).copied()).filter(|&pair| pairs[pair][1].is_none()) {
            Some(pair) => pairs[pair][1] = Some(index),
            // That is the end of an outgoing call.
            None if event.source == RequestSource::OpenTelemetry => {}
            None => pairs.push([None, Some(index)]),
        }
    }
    pairs
}

/// The times at which some request was open: each start, with the latest stop up to there.
struct Coverage(Vec<(Time, Time)>);

impl Coverage {
    fn of(spans: &[Span]) -> Coverage {
        let mut times: Vec<_> =
            spans.iter().map(|span| (span.start.unwrap_or(-FOREVER), span.stop.unwrap_or(FOREVER))).collect();
        times.sort_unstable();
        for index in 1..times.len() {
            times[index].1 = times[index].1.max(times[index - 1].1);
        }
        Coverage(times)
    }

    fn touches(&self, start: Time, stop: Time) -> bool {
        self.0[..self.0.partition_point(|(other, _)| *other <= stop)].last().is_some_and(|(_, latest)| *latest >= start)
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
