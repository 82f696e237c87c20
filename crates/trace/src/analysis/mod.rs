//! From a [`Recording`](crate::recording::Recording) to profiles: the one attribution that all formats share.

mod activity;
mod cause;
mod lost_callers;
mod names;
mod paths;
mod process_tree;
mod replay;
mod request_tree;
mod requests;
mod roles;
mod silent;
mod slices;
mod stillness;
pub mod summary;
mod work;

use std::{ops::Range, rc::Rc};

use aiprof_core::{
    profile::{AppCode, Cause, Frame, Profile},
    stats::round_ms,
};

pub use self::slices::Sampling;
use self::{lost_callers::LostCallers, names::Names, requests::Requests, roles::Role, work::Work};
use crate::recording::{Process, Stacks, Time, ms};

/// A request in a trace.
#[derive(Clone, Debug)]
pub struct Request {
    pub pid: u32,
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
    pub operation: Option<String>,
    /// Such as `/#1874/1/189/`.
    pub activity: Option<String>,
    /// "start" or "stop", when that is not in the trace and its wall time is only a lower bound.
    pub lacks: Option<&'static str>,
    pub(crate) wall: Range<Time>,
    pub(crate) index: usize,
}

impl Request {
    pub fn wall_ms(&self) -> f64 {
        round_ms(ms(self.wall.end - self.wall.start))
    }
}

/// One process, with its threads tied to its requests.
pub struct Analysis {
    pub pid: u32,
    pub process: Process,
    pub requests: Vec<Request>,
    pub samples: u64,
    sampling: Rc<Sampling>,
    names: Names,
    work: Vec<Work>,
    lost_callers: LostCallers,
}

impl Analysis {
    pub fn new(
        pid: u32,
        mut process: Process,
        stacks: Rc<Stacks>,
        sampling: Rc<Sampling>,
        app_code: &AppCode,
        end: Time,
    ) -> Analysis {
        process.threads.values_mut().for_each(|thread| thread.finish(end));
        process.runtime.finish();
        let app_code = AppCode { entry_module: process.name.clone(), ..app_code.clone() };
        let mut names = Names::new(std::mem::take(&mut process.symbols), stacks, app_code, !sampling.ticks.is_empty());
        names.find_string_makers(&process.runtime.allocations);
        names.find_sites(&process);
        // An EventPipe agent reports every request, while the providers in an ETL file may each know only some.
        let paired = Requests::pair(&process, pid, sampling.ticks.is_empty());
        let mut work = replay::replay(&process, &paired, &sampling, &mut names, end);
        silent::claim(&process, &mut work, &mut names);

        let describe = |(index, span): (usize, requests::Span)| {
            let seen = || work[index].extent(end);
            let (wall, lacks) = match (span.start, span.stop) {
                (Some(start), Some(stop)) => (start..stop, None),
                (Some(start), None) => (start..seen().map_or(start, |seen| seen.end), Some("stop")),
                (None, stop) => {
                    let stop = stop.unwrap_or(end);
                    (seen().map_or(stop, |seen| seen.start)..stop, Some("start"))
                }
            };
            let path = span.activity.and_then(|id| activity::path(&process.activities[id as usize], pid));
            let requests::Span { request_id, operation_id, name: operation, .. } = span;
            let activity = path.map(|path| activity::spell(&path, pid));
            Request { pid, request_id, operation_id, operation, activity, lacks, wall, index }
        };
        let requests = paired.spans.into_iter().enumerate().map(describe).collect();
        process.requests = Vec::new();
        process.threads.values_mut().for_each(|thread| thread.marks = Vec::new());
        let samples =
            process.threads.values().flat_map(|thread| thread.weights()).map(|(_, _, weight)| weight.samples).sum();
        Analysis { pid, process, requests, samples, sampling, names, work, lost_callers: LostCallers::default() }
    }

    pub fn request_profile(&mut self, request: &Request) -> Profile {
        self.names.tree.restart(&Frame::named(request.operation.as_deref().unwrap_or("(request)")));
        self.add_request(request.index, request.wall.clone());
        let mut profile = Profile {
            operation: request.operation.clone(),
            request_id: request.request_id.clone(),
            operation_id: request.operation_id.clone(),
            activity: request.activity.clone(),
            count: 1,
            ..self.profile(&request.wall)
        };
        if let Some(lacks) = request.lacks {
            profile.mark_cut_off(lacks);
        }
        profile
    }

    pub fn process_profile(&mut self, window: &Range<Time>) -> Profile {
        let name = self.process.name.clone().unwrap_or_else(|| format!("process {}", self.pid));
        self.names.tree.restart(&Frame::named(&name));
        self.add_process(window);
        let profile = self.profile(window);
        let sees_waits = !self.sampling.ticks.is_empty() || self.sampling.has_context_switches;
        // An await is a request's time, and no thread's.
        Profile {
            operation: Some(name),
            await_ms: None,
            blocked_ms: profile.blocked_ms.filter(|_| sees_waits),
            ..profile
        }
    }

    /// The fraction of sampled frames that have no name.
    pub fn unnamed_share(&mut self) -> Option<f64> {
        let (unnamed, all) = self.count_frames();
        (all > 0).then(|| unnamed as f64 / all as f64)
    }

    fn count_frames(&mut self) -> (u64, u64) {
        let (mut unnamed, mut all) = (0, 0);
        for (stack, samples) in summary::samples_by_stack(&self.process) {
            let stack = self.names.stack(stack);
            unnamed += samples * stack.all.iter().filter(|frame| frame.role == Role::Unnamed).count() as u64;
            all += samples * stack.all.len() as u64;
        }
        (unnamed, all)
    }

    fn profile(&self, wall: &Range<Time>) -> Profile {
        let wall_ms = round_ms(ms(wall.end - wall.start));
        let mut profile =
            Profile { pid: Some(self.pid), wall_ms, nodes: self.names.tree.nodes(), ..Profile::default() };
        [profile.cpu_ms, profile.await_ms, profile.blocked_ms] = Cause::ALL.map(|cause| Some(profile.leaf_ms(cause)));
        profile.diagnose();
        profile
    }
}
