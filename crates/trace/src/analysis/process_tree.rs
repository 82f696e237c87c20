//! The call tree of a whole process.

use std::ops::Range;

use aiprof_core::profile::{CallTree, Cause, Marker};
use rustc_hash::FxHashMap;

use super::{Analysis, paths, roles::Role, slices::Slice};
use crate::recording::{Run, StackId, Time, ms, overlap};

/// A thread that runs for less of its time than this, and is not the pool's, is there to wait.
const WORKING_SHARE: f64 = 0.05;

type Times = FxHashMap<(StackId, Option<Marker>, Cause), f64>;

impl Analysis {
    /// Fills the tree with all threads' time in `window`, without the waits of idle ones.
    pub(super) fn add_process(&mut self, window: &Range<Time>) {
        let mut served = vec![false; self.process.threads.len()];
        self.work.iter().flat_map(|work| &work.segments).for_each(|segment| served[segment.thread as usize] = true);

        let (mut working, mut parked) = (Vec::new(), Vec::new());
        for (thread, served) in served.into_iter().enumerate() {
            let (times, takes_work) = self.thread_times(thread, window);
            let total =
                |of: fn(Cause) -> bool| times.iter().filter(|(key, _)| of(key.2)).map(|(_, ms)| ms).sum::<f64>();
            let busy = total(|cause| cause == Cause::Cpu) >= WORKING_SHARE * total(|_| true);
            for entry @ ((stack, marker, cause), _) in times {
                let stack = self.names.stack(stack);
                let contends = matches!(marker, Some(Marker::LockContention | Marker::WaitingForCore))
                    || stack.leaf == Role::Locking;
                let held_up = stack.on_pool && (served || takes_work) || stack.has_app_code && busy;
                if cause == Cause::Cpu || contends || held_up { working.push(entry) } else { parked.push(entry) }
            }
        }
        // In a process that did nothing but wait, where it waits is the answer.
        let mut shown = if working.is_empty() { parked } else { working };
        shown.sort_by_key(|(key, _)| *key);
        for ((stack, marker, cause), ms) in shown {
            let node = self.lost_callers.place(&mut self.names, CallTree::ROOT, stack, false, std::iter::empty());
            paths::charge(&mut self.names.tree, node, marker, cause, ms);
        }
    }

    /// A thread's time by stack, and whether it was ever seen waiting for work.
    fn thread_times(&mut self, thread: usize, window: &Range<Time>) -> (Times, bool) {
        let mut times = Times::default();
        let mut takes_work = self.for_each_slice(thread, window, |slice| {
            *times.entry((slice.stack, slice.marker, slice.cause)).or_default() +=
                ms(slice.range.end - slice.range.start);
        });
        for (&(stack, state), weight) in &self.process.threads[thread].unordered {
            let run = Run { start: 0, end: weight.nanoseconds, lead: 0, samples: 1, stack, state };
            match Slice::of(&run, &mut self.names) {
                Some(slice) => *times.entry((stack, slice.marker, slice.cause)).or_default() += ms(weight.nanoseconds),
                None => takes_work = true,
            }
        }
        (times, takes_work)
    }

    /// Visits the thread's ordered time in `window`. True if the thread was ever seen waiting for work.
    pub(super) fn for_each_slice(&mut self, thread: usize, window: &Range<Time>, mut visit: impl FnMut(Slice)) -> bool {
        let thread = &self.process.threads[thread];
        let mut takes_work = false;
        for run in &thread.runs {
            match (Slice::of(run, &mut self.names), overlap(run.range(), window)) {
                (None, _) => takes_work = true,
                (Some(slice), Some(range)) => {
                    Slice { range, ..slice }.refine(thread, &self.process.runtime.gc_pauses, &mut visit)
                }
                _ => {}
            }
        }
        takes_work
    }
}
