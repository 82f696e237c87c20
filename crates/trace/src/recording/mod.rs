//! What one pass over a trace leaves behind, whatever its format.
//!
//! Methods get their names only at the end of a trace, so nothing here has been named or tied to a request yet.

mod runtime;
mod symbols;
mod thread;

use std::{collections::BTreeMap, ops::Range};

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use self::{runtime::*, symbols::*, thread::*};
use crate::providers::{RequestEvent, RequestSource};

/// Nanoseconds since the trace started.
pub type Time = i64;

/// No time is further from the start than this, so that sums and differences cannot overflow.
pub const FOREVER: Time = 1 << 53;

pub fn ms(nanoseconds: Time) -> f64 {
    nanoseconds as f64 / 1e6
}

/// Turns a trace's ticks into [`Time`].
#[derive(Clone, Copy)]
pub struct Clock {
    zero: u64,
    /// With 32 bits of fraction, which is exact for the usual clocks and quicker than floating point.
    nanoseconds_per_tick: i64,
}

impl Clock {
    pub fn new(zero: u64, ticks_per_second: u64) -> Option<Clock> {
        Some(Clock { zero, nanoseconds_per_tick: (1_000_000_000_u64 << 32).checked_div(ticks_per_second)? as i64 })
    }

    #[inline(always)]
    pub fn time(&self, ticks: u64) -> Time {
        let scaled = i128::from(ticks.wrapping_sub(self.zero) as i64) * i128::from(self.nanoseconds_per_tick);
        ((scaled >> 32) as Time).clamp(-FOREVER, FOREVER)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Nettrace,
    Netperf,
    Etl,
}

impl Format {
    /// EventPipe samples every thread, running or not. ETW samples only those that are on a core.
    pub fn samples_all_threads(self) -> bool {
        self != Format::Etl
    }
}

#[derive(Default)]
pub struct Recording {
    pub format: Format,
    pub version: Option<u32>,
    pub pointer_size: usize,
    /// The moment of time 0.
    pub start: Option<Timestamp>,
    /// The time of the last event before the rundown.
    pub end: Time,
    pub stacks: Stacks,
    pub processes: IndexMap<u32, Process, FxBuildHasher>,
    /// When the sampler visited the threads, if it visits them all.
    pub ticks: Vec<Time>,
    pub has_context_switches: bool,
    /// Provider, then event, then count.
    pub event_counts: BTreeMap<String, BTreeMap<String, u64>>,
    pub events_lost: u64,
    /// Why it is incomplete.
    pub flaws: Vec<String>,
}

impl Recording {
    pub fn process(&mut self, pid: u32) -> &mut Process {
        self.processes.entry(pid).or_default()
    }

    /// The index of a process, and that of one of its threads.
    pub fn place(&mut self, pid: u32, tid: u64) -> (usize, usize) {
        let process = self.processes.entry(pid);
        let (index, thread) = (process.index(), process.or_default().threads.entry(tid));
        let place = (index, thread.index());
        thread.or_default();
        place
    }

    pub fn count(&mut self, provider: String, event: String, count: u64) {
        if count > 0 {
            *self.event_counts.entry(provider).or_default().entry(event).or_default() += count;
        }
    }
}

#[derive(Default)]
pub struct Process {
    pub name: Option<String>,
    pub symbols: Symbols,
    pub threads: IndexMap<u64, Thread, FxBuildHasher>,
    pub requests: Vec<RequestEvent>,
    /// The requests that have started and not stopped. Only a decoder that goes in order of time can rely on it.
    pub open_requests: FxHashSet<(RequestSource, Option<ActivityId>)>,
    pub activities: IndexSet<[u8; 16], FxBuildHasher>,
    pub runtime: RuntimeLog,
    /// When the CPU time in its threads' [`Thread::unordered`] was used.
    pub unordered_cpu: CpuUse,
}

/// CPU time in steps of a tenth of a second.
#[derive(Default)]
pub struct CpuUse(BTreeMap<Time, Time>);

impl CpuUse {
    const STEP: Time = 100_000_000;

    pub fn add(&mut self, at: Time, nanoseconds: Time) {
        let sum = self.0.entry(at.div_euclid(Self::STEP)).or_default();
        *sum = sum.saturating_add(nanoseconds);
    }

    /// Each step that used any, and how many cores that comes to.
    pub fn steps(&self) -> impl Iterator<Item = (Range<Time>, f64)> {
        self.0.iter().map(|(step, &used)| (step * Self::STEP..(step + 1) * Self::STEP, used as f64 / Self::STEP as f64))
    }
}

/// An index into [`Process::activities`].
pub type ActivityId = u32;

impl Process {
    pub fn thread(&mut self, tid: u64) -> &mut Thread {
        self.threads.entry(tid).or_default()
    }

    pub fn activity(&mut self, guid: &[u8; 16]) -> Option<ActivityId> {
        (*guid != [0; 16]).then(|| self.activities.insert_full(*guid).0 as ActivityId)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackId(u32);

impl StackId {
    pub const EMPTY: StackId = StackId(0);
}

/// Each distinct stack of addresses, once, innermost first.
pub struct Stacks(IndexSet<Box<[u64]>, FxBuildHasher>);

impl Default for Stacks {
    fn default() -> Self {
        Stacks([Box::default()].into_iter().collect())
    }
}

impl Stacks {
    /// The runtimes keep at most 100 or 192 frames, unless they are told otherwise.
    pub const MAX_DEPTH: usize = 4096;

    pub fn intern(&mut self, addresses: &[u64]) -> StackId {
        let addresses = &addresses[..addresses.len().min(Self::MAX_DEPTH)];
        let index = self.0.get_index_of(addresses).unwrap_or_else(|| self.0.insert_full(addresses.into()).0);
        StackId(index as u32)
    }

    pub fn get(&self, id: StackId) -> &[u64] {
        &self.0[id.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (StackId, &[u64])> {
        self.0.iter().enumerate().map(|(index, addresses)| (StackId(index as u32), &**addresses))
    }
}

/// The part of `a` that is in `b`, if any.
pub fn overlap(a: Range<Time>, b: &Range<Time>) -> Option<Range<Time>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|both| !both.is_empty())
}
