//! What one thread was seen doing.

use std::ops::Range;

use aiprof_core::profile::Marker;
use rustc_hash::FxHashMap;

use super::{ActivityId, StackId, Time};

#[derive(Default)]
pub struct Thread {
    /// In order of time.
    pub runs: Vec<Run>,
    /// Time whose order does not matter, because no request was open. It keeps memory flat over a long ETL file.
    pub unordered: FxHashMap<(StackId, State), Weight>,
    /// In order of time.
    pub marks: Vec<Mark>,
    /// In order of time, and none overlaps another.
    pub spans: Vec<Span>,
    open_spans: Vec<Span>,
}

/// What the trace itself says about a thread at a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    Running,
    /// Outside managed code, so running or waiting: only the frames can tell.
    External,
    Waiting,
    /// Able to run, but with no core to run on.
    Ready,
}

/// Consecutive samples of a thread with the same stack, or one stretch off the CPU.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// When the time that the first sample stands for began.
    pub start: Time,
    /// The time of the last sample.
    pub end: Time,
    /// How long after `start` the first sample was taken.
    pub lead: u32,
    pub samples: u32,
    pub stack: StackId,
    pub state: State,
}

impl Run {
    pub fn first_sample(&self) -> Time {
        self.start + Time::from(self.lead)
    }

    pub fn range(&self) -> Range<Time> {
        self.start..self.end
    }

    pub fn weight(&self) -> Weight {
        Weight { nanoseconds: self.end - self.start, samples: self.samples.into() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub nanoseconds: Time,
    pub samples: u64,
}

impl std::ops::AddAssign for Weight {
    fn add_assign(&mut self, other: Weight) {
        self.nanoseconds = self.nanoseconds.saturating_add(other.nanoseconds);
        self.samples += other.samples;
    }
}

/// An event that says whom a thread works for.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub time: Time,
    pub kind: MarkKind,
    pub stack: StackId,
    pub activity: Option<ActivityId>,
}

/// A task's ID, unique in its process.
pub type TaskId = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkKind {
    /// An index into the process's request events.
    Request(u32),
    /// The async method whose own task is `waiter` awaits `task`.
    Await { task: TaskId, waiter: TaskId },
    /// The thread blocks until the task is done.
    Block(TaskId),
    /// The task is to run on some thread: at once if it is `ready`, and otherwise when another has finished.
    Schedule { task: TaskId, ready: bool },
    /// The thread continues whoever awaited the task.
    Resume(TaskId),
    /// The thread starts a task that was queued.
    Start(TaskId),
    /// The thread is through with what it resumed or started.
    Finish(TaskId),
    /// The thread is at work for the mark's activity.
    Serve,
}

/// A stretch that the runtime says was spent on something which samples do not show.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Time,
    pub end: Time,
    pub marker: Marker,
    pub stack: StackId,
}

impl Thread {
    /// Adds a sample that stands for the time since `since`.
    #[inline]
    pub fn sample(&mut self, since: Time, time: Time, stack: StackId, state: State) {
        match self.runs.last_mut() {
            Some(run) if run.stack == stack && run.state == state && run.end >= since => {
                run.end = run.end.max(time);
                run.samples = run.samples.saturating_add(1);
            }
            previous => {
                let (since, time) = previous.map_or((since, time), |run| (since.max(run.end), time.max(run.end)));
                let lead = (time - since).clamp(0, u32::MAX.into());
                self.runs.push(Run { start: time - lead, end: time, lead: lead as u32, samples: 1, stack, state });
            }
        }
    }

    /// Everything that was sampled, in no order.
    pub fn weights(&self) -> impl Iterator<Item = (StackId, State, Weight)> {
        let unordered = self.unordered.iter().map(|(&(stack, state), &weight)| (stack, state, weight));
        unordered.chain(self.runs.iter().map(|run| (run.stack, run.state, run.weight())))
    }

    pub fn open_span(&mut self, marker: Marker, time: Time, stack: StackId) {
        self.open_spans.retain(|span| span.marker != marker);
        self.open_spans.push(Span { start: time, end: time, marker, stack });
    }

    /// Ends the open span of this kind, if there is one, and returns it.
    pub fn close_span(&mut self, marker: Marker, time: Time) -> Option<Span> {
        /// A loop that throws is one span rather than hundreds.
        const JOINING_GAP: Time = 20_000;

        let index = self.open_spans.iter().position(|span| span.marker == marker)?;
        let span = Span { end: time, ..self.open_spans.swap_remove(index) };
        let start = self.spans.last().map_or(span.start, |last| last.end.max(span.start));
        match self.spans.last_mut() {
            _ if time <= start => {}
            Some(last) if (last.marker, last.stack) == (marker, span.stack) && start - last.end < JOINING_GAP => {
                last.end = time;
            }
            _ => self.spans.push(Span { start, ..span }),
        }
        Some(span).filter(|span| span.start <= span.end)
    }

    /// Ends the trace. A lock that is still being waited for then is the very sign of a hang.
    pub fn finish(&mut self, end: Time) {
        self.close_span(Marker::LockContention, end);
        self.marks.sort_by_key(|mark| mark.time);
    }
}
