//! Tying threads to requests, by replaying the task events in order of time.

use std::ops::Range;

use aiprof_core::profile::{Cause, FrameId};
use rustc_hash::FxHashMap;

use super::{
    names::{Names, without_event_writing},
    requests::{Owner, Requests},
    roles::Role,
    slices::Sampling,
    work::{Segment, Wait, WaitId, Work},
};
use crate::{
    providers::Phase,
    recording::{FOREVER, Mark, MarkKind, Process, Run, StackId, TaskId, Thread, Time},
};

/// Continuations nest only as deeply as a stack can. More than this means that their ends are not being recorded.
const MAX_NESTING: usize = 1024;

/// Something that a thread has taken up. They nest.
#[derive(Clone, Copy)]
struct Period {
    request: Option<usize>,
    context: Option<WaitId>,
    trigger: Option<WaitId>,
    kind: PeriodKind,
}

#[derive(Clone, Copy, PartialEq)]
enum PeriodKind {
    /// From a request's start, which had this stack, until the server's own method awaits.
    First(StackId),
    Task(TaskId),
}

#[derive(Default)]
struct Worker {
    periods: Vec<Period>,
    /// The time of its last mark.
    since: Option<Time>,
    blocked_on: Option<TaskId>,
}

struct Replay<'a> {
    process: &'a Process,
    requests: &'a Requests,
    sampling: &'a Sampling,
    names: &'a mut Names,
    /// Before .NET Framework 4.6, nothing marks the end of a continuation.
    reports_finishes: bool,
    workers: Vec<Worker>,
    work: Vec<Work>,
    /// Who waits for each task to finish or, with the flag set, to start.
    waiting: FxHashMap<(TaskId, bool), Vec<(usize, WaitId)>>,
    /// The last wait on each async method's task, which is that of its caller.
    callers: FxHashMap<TaskId, (usize, WaitId)>,
}

/// The work of each request.
pub fn replay(process: &Process, requests: &Requests, sampling: &Sampling, names: &mut Names, end: Time) -> Vec<Work> {
    if requests.spans.is_empty() {
        return Vec::new();
    }
    let mut order: Vec<(Time, u32, u32)> = (process.threads.values().enumerate())
        .flat_map(|(thread, log)| (0..).zip(&log.marks).map(move |(index, mark)| (mark.time, thread as u32, index)))
        .collect();
    order.sort();

    let (mut resumed, mut finished) = (0, 0);
    for mark in process.threads.values().flat_map(|thread| &thread.marks) {
        resumed += i64::from(matches!(mark.kind, MarkKind::Resume(_)));
        finished +=
            i64::from(matches!(mark.kind, MarkKind::Finish(_))) - i64::from(matches!(mark.kind, MarkKind::Start(_)));
    }
    let mut replay = Replay {
        reports_finishes: 2 * finished >= resumed,
        process,
        requests,
        sampling,
        names,
        workers: process.threads.iter().map(|_| Worker::default()).collect(),
        work: requests.spans.iter().map(|_| Work::default()).collect(),
        waiting: FxHashMap::default(),
        callers: FxHashMap::default(),
    };
    for (_, thread, index) in order {
        let marks = &process.threads[thread as usize].marks[index as usize..];
        replay.step(thread as usize, &marks[0], marks.get(1));
    }
    for thread in 0..process.threads.len() {
        replay.catch_up(thread, end);
    }
    replay.work
}

impl<'a> Replay<'a> {
    fn step(&mut self, thread: usize, mark: &Mark, next: Option<&Mark>) {
        let since = self.catch_up(thread, mark.time);
        let mut current = self.current(thread, mark.time);
        let event =
            if let MarkKind::Request(event) = mark.kind { self.requests.of_event[event as usize] } else { None };
        let owner = event.map_or(self.requests.owner(mark.activity), |(request, _)| Owner::Request(request));
        let request = match owner {
            Owner::Request(request) => Some(request).filter(|&request| self.requests.spans[request].is_open(mark.time)),
            Owner::Nobody => None,
            Owner::Unknown => current.and_then(|period| period.request),
        };
        if let (Some(request), None) = (request, current)
            && !matches!(event, Some((_, Phase::Start)))
        {
            self.adopt(thread, request, since..mark.time, mark);
        }
        current.take_if(|period| period.request != request);

        match (mark.kind, event) {
            (_, Some((request, Phase::Start))) => self.take_up(thread, request, mark),
            (_, Some((request, _))) => {
                self.work[request].last_trigger = current.and_then(|period| period.trigger);
                self.workers[thread].periods.retain(|period| matches!(period.kind, PeriodKind::Task(_)));
            }
            (MarkKind::Serve, _) => {
                if let (Some(request), None) = (request, current) {
                    self.take_up(thread, request, mark);
                }
            }
            (MarkKind::Await { task, waiter }, _) => {
                self.begin_wait(request, current, mark, (task, false), waiter);
                self.leave_if_returning(thread, mark, next);
            }
            (MarkKind::Schedule { task, .. }, _) => self.begin_wait(request, current, mark, (task, true), 0),
            (MarkKind::Block(task), _) => self.workers[thread].blocked_on = Some(task),
            (MarkKind::Resume(task), _) if self.workers[thread].blocked_on == Some(task) => {
                self.workers[thread].blocked_on = None;
            }
            (MarkKind::Resume(task), _) => self.end_wait(thread, mark, next, (task, false)),
            (MarkKind::Start(task), _) => self.end_wait(thread, mark, next, (task, true)),
            (MarkKind::Finish(task), _) => {
                let periods = &mut self.workers[thread].periods;
                if let Some(at) = periods.iter().rposition(|period| period.kind == PeriodKind::Task(task)) {
                    periods.truncate(at);
                }
            }
            (MarkKind::Request(_), None) => {}
        }
    }

    fn thread(&self, thread: usize) -> &'a Thread {
        &self.process.threads[thread]
    }

    /// The thread's innermost period, if it is for a request that is still going on.
    fn current(&self, thread: usize, time: Time) -> Option<Period> {
        let is_open =
            |period: &Period| period.request.is_some_and(|request| self.requests.spans[request].is_open(time));
        self.workers[thread].periods.last().copied().filter(is_open)
    }

    /// Gives the thread's time since its last mark to its current request, and returns where what is left starts.
    fn catch_up(&mut self, thread: usize, now: Time) -> Time {
        let since = self.workers[thread].since.replace(now).unwrap_or(-FOREVER);
        let Some(&period) = self.workers[thread].periods.last() else { return since };

        // The event that ends a period can be lost, or never raised. A sample of the thread doing something else ends it too.
        let anchor = self.anchor(period);
        let (mut end, mut last_seen) = (now, since);
        for run in self.sampling.runs_in(self.thread(thread), since..now) {
            let stack = self.names.stack(run.stack);
            if self.names.cause(run).is_none() || anchor.is_some_and(|anchor| !stack.cut && !stack.contains(anchor)) {
                self.workers[thread].periods.clear();
                end = last_seen;
                break;
            }
            last_seen = run.end.min(now);
        }
        if let Some(request) = period.request {
            self.add_segment(request, thread, since..end, period.context);
        }
        if self.workers[thread].periods.is_empty() { end } else { since }
    }

    /// The server's method, which is on the stack for as long as the thread is in the first part of a request.
    fn anchor(&mut self, period: Period) -> Option<FrameId> {
        let PeriodKind::First(stack) = period.kind else { return None };
        // ETW often loses part of a stack.
        let stack = self.names.stack(stack);
        let server = stack.entry().filter(|frame| frame.role == Role::StateMachine);
        server.map(|frame| frame.id).filter(|_| !self.sampling.ticks.is_empty())
    }

    fn add_segment(&mut self, request: usize, thread: usize, range: Range<Time>, context: Option<WaitId>) {
        let span = &self.requests.spans[request];
        let range = range.start.max(span.start.unwrap_or(-FOREVER))..range.end.min(span.stop.unwrap_or(FOREVER));
        let (segments, thread) = (&mut self.work[request].segments, thread as u32);
        match segments.last_mut() {
            _ if range.start > range.end => {}
            Some(last) if (last.thread, last.context, last.range.end) == (thread, context, range.start) => {
                last.range.end = range.end;
            }
            _ => segments.push(Segment { thread, range, context }),
        }
    }

    /// Claims the samples before `mark` that are of the same work item.
    ///
    /// A method that awaits a channel or a socket resumes with no event, and is known only when it raises the next.
    fn adopt(&mut self, thread: usize, request: usize, range: Range<Time>, mark: &Mark) {
        let Some(entry) = self.names.stack(mark.stack).entry().map(|frame| frame.id) else { return };
        let runs = self.sampling.runs_in(self.thread(thread), range.clone()).rev();
        let same_item = |run: &&Run| {
            let stack = self.names.stack(run.stack);
            // A thread of the app's own that blocks is between two jobs.
            stack.entry().is_some_and(|frame| frame.id == entry)
                && (stack.on_pool || self.names.cause(run) == Some(Cause::Cpu))
        };
        let first = runs.take_while(same_item).last();
        let Some(first) = first else { return };
        let method = match mark.kind {
            MarkKind::Await { waiter: task, .. } | MarkKind::Resume(task) => self.caller(task, request),
            _ => None,
        };
        self.add_segment(
            request,
            thread,
            first.start.midpoint(first.first_sample()).max(range.start)..range.end,
            method,
        );
    }

    fn caller(&self, task: TaskId, request: usize) -> Option<WaitId> {
        self.callers.get(&task).filter(|(owner, _)| *owner == request).map(|(_, wait)| *wait)
    }

    fn take_up(&mut self, thread: usize, request: usize, mark: &Mark) {
        let periods = &mut self.workers[thread].periods;
        periods.retain(|period| matches!(period.kind, PeriodKind::Task(_)));
        periods.push(Period {
            request: Some(request),
            context: None,
            trigger: None,
            kind: PeriodKind::First(mark.stack),
        });
    }

    /// Ends the thread's period at an await, if no event is going to and the thread is on its way back to the pool.
    fn leave_if_returning(&mut self, thread: usize, mark: &Mark, next: Option<&Mark>) {
        /// Each caller in an async chain awaits within this time of its callee.
        const UNWINDING: Time = 1_000_000;

        let last_of_chain =
            !next.is_some_and(|next| matches!(next.kind, MarkKind::Await { .. }) && next.time - mark.time < UNWINDING);
        let periods = &mut self.workers[thread].periods;
        match periods.last().map(|period| period.kind) {
            Some(PeriodKind::First(start)) => {
                let (start, stack) = (self.names.stack(start), self.names.stack(mark.stack));
                let returning = match without_event_writing(&stack.all).last() {
                    _ if start.all.is_empty() || stack.all.is_empty() => last_of_chain,
                    Some(awaiter) if awaiter.role == Role::StateMachine => start.contains(awaiter.id),
                    _ => stack.all.len() < start.all.len(),
                };
                periods.pop_if(|_| returning);
            }
            Some(PeriodKind::Task(_)) if !self.reports_finishes && last_of_chain => periods.clear(),
            _ => {}
        }
    }

    fn begin_wait(
        &mut self,
        request: Option<usize>,
        current: Option<Period>,
        mark: &Mark,
        key: (TaskId, bool),
        waiter: TaskId,
    ) {
        let Some(request) = request else { return };
        let (task, queued) = (key.0, matches!(mark.kind, MarkKind::Schedule { ready: true, .. }));
        let context = current.map_or_else(|| self.caller(waiter, request), |period| period.context);
        let waits = &mut self.work[request].waits;
        let entry = (request, waits.len() as WaitId);
        self.waiting.entry(key).or_default().push(entry);
        self.callers.insert(task, entry);
        waits.push(Wait {
            begin: mark.time,
            end: FOREVER,
            stack: mark.stack,
            task,
            waiter,
            queued,
            context,
            trigger: current.and_then(|period| period.trigger),
            ended_on: (StackId::EMPTY, false),
        });
    }

    fn end_wait(&mut self, thread: usize, mark: &Mark, next: Option<&Mark>, key: (TaskId, bool)) {
        let mut period = Period { request: None, context: None, trigger: None, kind: PeriodKind::Task(key.0) };
        if let Some(mut waiters) = self.waiting.remove(&key) {
            // Several requests can await one task, such as a cache's, and the thread's next event shows which this is.
            let shown = self.requests.owner(next.and_then(|next| next.activity));
            let index = waiters.iter().position(|(request, _)| shown == Owner::Request(*request)).unwrap_or(0);
            let (request, id) = waiters.remove(index);
            if !waiters.is_empty() {
                self.waiting.insert(key, waiters);
            } else {
                self.callers.remove(&key.0);
            }
            let wait = &mut self.work[request].waits[id as usize];
            (wait.end, wait.ended_on) =
                (mark.time, (mark.stack, !key.1 && self.requests.owner(mark.activity) == Owner::Request(request)));
            let outer = self.workers[thread].periods.last().filter(|outer| outer.request == Some(request));
            let trigger = outer.map_or(Some(id), |outer| outer.trigger);
            period = Period { request: Some(request), context: Some(id), trigger, ..period };
        }
        let periods = &mut self.workers[thread].periods;
        if periods.len() >= MAX_NESTING {
            periods.clear();
        }
        periods.push(period);
    }
}
