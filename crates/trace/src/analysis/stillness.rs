//! Finding waits that have no frame, because the JIT inlined them or they are in native code.
//!
//! Such a thread looks just like one in a tight loop. But the sampler suspends the runtime at each tick, and that is many
//! times quicker when no thread is on a core. A call that is in progress at its fair share of those still ticks waits.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::recording::{Process, Run, State, Suspension};

/// A suspension is still when it takes at most this many times as long as the quickest ones.
const STILL_FACTOR: i64 = 3;
/// Not the very quickest, which may be a fluke.
const QUICKEST_PERCENTILE: usize = 2;
/// A wait's share of still ticks is at least this part of the whole trace's.
const FAIR_SHARE: f64 = 0.5;
/// Stillness proves nothing unless it is this many times rarer while a thread is known to run.
const LEAST_CONTRAST: f64 = 4.0;
/// Fewer still ticks than this may be one spell in which another process had the core.
const LEAST_STILL_TICKS: usize = 8;
/// Shorter runs are most of those in a trace, and say little.
const LEAST_SAMPLES: u32 = 3;
const CONTROLS_PER_THREAD: usize = 256;

#[derive(Clone, Copy, Default)]
struct Tally {
    still: usize,
    ticks: usize,
}

impl Tally {
    fn add(self, other: Tally) -> Tally {
        Tally { still: self.still + other.still, ticks: self.ticks + other.ticks }
    }

    fn share(self) -> f64 {
        self.still as f64 / self.ticks as f64
    }
}

struct Ticks<'a> {
    suspensions: &'a [Suspension],
    /// How many of the suspensions before each index were still.
    still_before: Vec<usize>,
}

impl Ticks<'_> {
    fn new(suspensions: &[Suspension]) -> Option<Ticks<'_>> {
        if suspensions.is_empty() {
            return None;
        }
        let mut lengths: Vec<_> = suspensions.iter().map(|suspension| suspension.nanoseconds).collect();
        let quickest = *lengths.select_nth_unstable(suspensions.len() * QUICKEST_PERCENTILE / 100).1;
        let mut still_before = vec![0];
        still_before.extend(suspensions.iter().scan(0, |count, suspension| {
            *count += usize::from(suspension.nanoseconds <= STILL_FACTOR * quickest);
            Some(*count)
        }));
        Some(Ticks { suspensions, still_before })
    }

    fn all(&self) -> Tally {
        self.between(0, self.suspensions.len())
    }

    /// A tick's samples are taken just after its suspension.
    fn of(&self, run: &Run) -> Tally {
        let ended_by = |time| self.suspensions.partition_point(|suspension| suspension.end <= time);
        self.between(ended_by(run.first_sample()).saturating_sub(1), ended_by(run.end))
    }

    fn between(&self, from: usize, to: usize) -> Tally {
        Tally { still: self.still_before[to] - self.still_before[from], ticks: to - from }
    }
}

/// The addresses at which threads wait, among those that `site_of` gives for runs that might.
///
/// `None` if the trace's suspensions cannot tell.
pub fn waiting_sites(process: &Process, mut site_of: impl FnMut(&Run) -> Option<u64>) -> Option<FxHashSet<u64>> {
    let ticks = Ticks::new(&process.runtime.sampler_suspensions)?;
    let usual = ticks.all().share();

    // A thread whose stack differs from both the sample before and the one after is running.
    let running = (process.threads.values())
        .flat_map(|thread| thread.runs.iter().filter(|run| run.samples == 1).take(CONTROLS_PER_THREAD))
        .filter(|run| site_of(run).is_some())
        .fold(Tally::default(), |sum, run| sum.add(ticks.of(run)));
    if running.ticks == 0 || running.share() * LEAST_CONTRAST > usual {
        return None;
    }

    let mut sites: FxHashMap<u64, Tally> = FxHashMap::default();
    let runs = process.threads.values().flat_map(|thread| &thread.runs);
    for run in runs.filter(|run| run.samples >= LEAST_SAMPLES && run.state == State::External) {
        if let Some(sum) = site_of(run).map(|site| sites.entry(site).or_default()) {
            *sum = sum.add(ticks.of(run));
        }
    }
    sites.retain(|_, tally| tally.still >= LEAST_STILL_TICKS && tally.share() >= FAIR_SHARE * usual);
    Some(sites.into_keys().collect())
}
