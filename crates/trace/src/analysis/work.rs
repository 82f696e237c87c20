//! What was done for one request: when threads worked for it, and what it waited for in between.

use std::ops::Range;

use crate::recording::{FOREVER, StackId, TaskId, Time};

/// An index into [`Work::waits`].
pub type WaitId = u32;

#[derive(Default)]
pub struct Work {
    pub segments: Vec<Segment>,
    /// In the order in which they began.
    pub waits: Vec<Wait>,
    /// The wait whose end set off the thread that stopped the request.
    pub last_trigger: Option<WaitId>,
}

/// A stretch in which one thread worked for the request.
pub struct Segment {
    /// An index into the process's threads.
    pub thread: u32,
    pub range: Range<Time>,
    /// The wait that the thread is continuing from, if any.
    pub context: Option<WaitId>,
}

/// An await, or a task's time in the queue.
pub struct Wait {
    pub begin: Time,
    /// [`FOREVER`] if it never ended.
    pub end: Time,
    pub stack: StackId,
    pub task: TaskId,
    /// The task of the async method that awaits, or 0.
    pub waiter: TaskId,
    /// Whether only a thread to run on is lacking.
    pub queued: bool,
    /// The wait that the thread was continuing from when this one began.
    pub context: Option<WaitId>,
    /// The wait whose end had set that thread to work.
    pub trigger: Option<WaitId>,
    /// The stack on which it ended, and whether that was the request's own code.
    pub ended_on: (StackId, bool),
}

impl Wait {
    fn covers(&self, time: Time) -> bool {
        (self.begin..self.end).contains(&time)
    }
}

impl Work {
    /// The first and last moments at which it was certainly in progress, if there were any.
    pub fn extent(&self, end_of_trace: Time) -> Option<Range<Time>> {
        let start = self.segments.iter().map(|segment| segment.range.start).min()?;
        let worked = self.segments.iter().map(|segment| segment.range.end).max()?;
        let still_waiting = self.waits.iter().any(|wait| wait.end == FOREVER);
        Some(start..if still_waiting { end_of_trace.max(worked) } else { worked })
    }

    /// The parts of `wall` in which no thread worked, each with the wait that held the request up.
    ///
    /// Many waits are open at once: one for each async method in the chain, and more when calls overlap. The one that
    /// counts is on the critical path, which is found by going back from the stop through what triggered each thread.
    pub fn idle_times(&self, wall: Range<Time>) -> Vec<(Range<Time>, Option<WaitId>)> {
        let wait = |id: WaitId| &self.waits[id as usize];
        let mut critical: Vec<WaitId> = std::iter::successors(self.last_trigger, |&id| wait(id).trigger).collect();
        let mut by_waiter: Vec<WaitId> = (0..self.waits.len() as WaitId).filter(|&id| wait(id).waiter != 0).collect();
        by_waiter.sort_by_key(|&id| wait(id).waiter);

        let mut holding_up = |time: Time| {
            while critical.pop_if(|id| wait(*id).end <= time).is_some() {}
            let outermost =
                critical.last().copied().filter(|&id| wait(id).covers(time)).or_else(|| self.latest_open(time));
            // An await on a ValueTask raises no event, so the path may name a caller of the method that waits.
            let callee = |&id: &WaitId| {
                let after = by_waiter
                    .partition_point(|&other| (wait(other).waiter, wait(other).begin) <= (wait(id).task, time));
                let last = by_waiter[..after].last().copied();
                last.filter(|&last| wait(last).waiter == wait(id).task && wait(last).covers(time))
            };
            std::iter::successors(outermost, callee).take(self.waits.len()).last()
        };

        let mut busy: Vec<Range<Time>> = self.segments.iter().map(|segment| segment.range.clone()).collect();
        busy.sort_by_key(|range| range.start);
        let (mut idle, mut reached) = (Vec::new(), wall.start);
        for range in busy.into_iter().chain(std::iter::once(wall.end..wall.end)) {
            let gap = reached..range.start.min(wall.end);
            if !gap.is_empty() {
                idle.push((gap.clone(), holding_up(gap.start.midpoint(gap.end))));
            }
            reached = reached.max(range.end);
        }
        idle
    }

    fn latest_open(&self, time: Time) -> Option<WaitId> {
        /// Looking further back would make a request with very many waits take quadratic time.
        const LOOK_BACK: usize = 512;

        let begun = self.waits.partition_point(|wait| wait.begin <= time);
        (0..begun).rev().take(LOOK_BACK).find(|&id| self.waits[id].covers(time)).map(|id| id as WaitId)
    }
}
