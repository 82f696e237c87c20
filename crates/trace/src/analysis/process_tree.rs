//! The call tree of a whole process.

use std::ops::Range;

use aiprof_core::profile::{CallTree, Cause, Marker};
use rustc_hash::FxHashMap;

use super::{Analysis, paths, roles::Role, slices::Slice};
use crate::recording::{Run, StackId, Time, ms, overlap};

/// A thread of the app's own that runs for less of its time than this is there to wait, unless none runs more.
const WORKING_SHARE: f64 = 0.05;
/// A wait that has lasted this long when the trace ends is the thread's resting place, as `Main` has in `Host.Run`.
const RESTING: Time = 1_000_000_000;

/// One thread's time.
#[derive(Default)]
struct ThreadTimes {
    /// The flag is set for a wait that is the thread's resting place.
    by_stack: FxHashMap<(StackId, Option<Marker>, Cause, bool), f64>,
    cpu_ms: f64,
    total_ms: f64,
    /// Whether it ran work from the thread pool.
    on_pool: bool,
    /// Whether it was seen waiting for work, or serving a request.
    takes_work: bool,
}

impl Analysis {
    /// Fills the tree with all threads' time in `window`, without the waits of idle ones.
    pub(super) fn add_process(&mut self, window: &Range<Time>) {
        let mut threads: Vec<_> =
            (0..self.process.threads.len()).map(|thread| self.thread_times(thread, window)).collect();
        self.work
            .iter()
            .flat_map(|work| &work.segments)
            .for_each(|segment| threads[segment.thread as usize].takes_work = true);
        let most_cpu_ms = threads.iter().map(|thread| thread.cpu_ms).fold(f64::MIN_POSITIVE, f64::max);

        let (mut working, mut idle) = (Vec::new(), Vec::new());
        for thread in threads {
            let busy = thread.cpu_ms >= most_cpu_ms.min(WORKING_SHARE * thread.total_ms);
            for ((id, marker, cause, resting), ms) in thread.by_stack {
                let stack = self.names.stack(id);
                let contends = marker.is_some() || stack.leaf == Role::Locking;
                let held_up =
                    if thread.on_pool { stack.on_pool && (thread.takes_work || busy) } else { busy && !resting };
                if cause == Cause::Cpu || contends || held_up { &mut working } else { &mut idle }
                    .push(((id, marker, cause), ms));
            }
        }
        // In a process that did nothing but wait, where it waits is the answer.
        let mut shown = if working.is_empty() { idle } else { working };
        shown.sort_by_key(|(key, _)| *key);
        for ((stack, marker, cause), ms) in shown {
            let node = self.lost_callers.place(&mut self.names, CallTree::ROOT, stack, false, std::iter::empty());
            paths::charge(&mut self.names.tree, node, marker, cause, ms);
        }
    }

    fn thread_times(&mut self, thread: usize, window: &Range<Time>) -> ThreadTimes {
        let (thread, mut times) = (&self.process.threads[thread], ThreadTimes::default());
        let resting_since = thread.runs.last().filter(|last| last.end - last.start >= RESTING).map(|last| last.start);
        let ordered = thread.runs.iter().filter_map(|run| Some((*run, overlap(run.range(), window)?, true)));
        let unordered = thread.unordered.iter().map(|(&(stack, state), weight)| {
            let run = Run { start: 0, end: weight.nanoseconds, lead: 0, samples: 1, stack, state };
            (run, run.range(), false)
        });
        for (run, range, is_ordered) in ordered.chain(unordered) {
            let stack = self.names.stack(run.stack);
            times.on_pool |= stack.on_pool;
            let slice = match Slice::of(&run, &mut self.names) {
                Some(slice) => Slice { range, ..slice },
                None => {
                    times.takes_work = true;
                    // A wait in native code is for work only on a pool thread.
                    if stack.leaf == Role::Idle {
                        continue;
                    }
                    Slice { range, stack: run.stack, cause: Cause::Blocked, marker: None }
                }
            };
            let resting = is_ordered && resting_since == Some(run.start);
            let mut add = |slice: Slice| {
                let ms = ms(slice.range.end - slice.range.start);
                *times.by_stack.entry((slice.stack, slice.marker, slice.cause, resting)).or_default() += ms;
                times.total_ms += ms;
                times.cpu_ms += if slice.cause == Cause::Cpu { ms } else { 0.0 };
            };
            if is_ordered { slice.refine(thread, &self.process.runtime.gc_pauses, add) } else { add(slice) }
        }
        times
    }
}
