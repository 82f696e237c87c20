//! What the runtime reports about the process as a whole.

use aiprof_core::profile::Marker;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Span, StackId, Time, Weight};

#[derive(Default)]
pub struct RuntimeLog {
    /// Such as ".NET 8.0.15".
    pub version: Option<String>,
    pub has_rundown: bool,
    /// Whether the trace has any of the GC's events, which shows that they were asked for.
    pub has_gc_events: bool,
    pub collections: [u64; 3],
    /// In order of time and without overlaps, once the trace has ended.
    pub gc_pauses: Vec<Span>,
    /// The threads that have begun a pause, and when.
    pub suspending: Vec<(usize, Time)>,
    /// One for each of the sampler's ticks. In order of time, once the trace has ended.
    pub sampler_suspensions: Vec<Suspension>,
    /// The thread that has begun one of those, and when.
    pub sampling: Option<(usize, Time)>,
    /// Bytes allocated.
    pub allocations: ByTypeAndStack,
    pub exceptions: ByTypeAndStack,
    /// Compilations and their time.
    pub jit: FxHashMap<StackId, Weight>,
    /// Waits for locks and their time.
    pub contention: FxHashMap<StackId, Weight>,
}

/// How long it took to stop all threads.
pub struct Suspension {
    pub end: Time,
    pub nanoseconds: Time,
}

impl RuntimeLog {
    pub fn pause(&mut self, start: Time, end: Time) {
        self.gc_pauses.push(Span { start, end, marker: Marker::GcPause, stack: StackId::EMPTY });
    }

    pub fn finish(&mut self) {
        self.sampler_suspensions.sort_by_key(|suspension| suspension.end);
        self.gc_pauses.retain(|pause| pause.start < pause.end);
        self.gc_pauses.sort_by_key(|pause| pause.start);
        self.gc_pauses.dedup_by(|next, pause| {
            let overlaps = next.start <= pause.end;
            if overlaps {
                pause.end = pause.end.max(next.end);
            }
            overlaps
        });
    }
}

#[derive(Default)]
pub struct ByTypeAndStack {
    /// In UTF-16, as recorded.
    pub types: IndexSet<Box<[u8]>, FxBuildHasher>,
    pub amounts: FxHashMap<(usize, StackId), u64>,
}

impl ByTypeAndStack {
    pub fn add(&mut self, type_name: &[u8], stack: StackId, amount: u64) {
        let index = self.types.get_index_of(type_name).unwrap_or_else(|| self.types.insert_full(type_name.into()).0);
        let sum = self.amounts.entry((index, stack)).or_default();
        *sum = sum.saturating_add(amount);
    }
}
