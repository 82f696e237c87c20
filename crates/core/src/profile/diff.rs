//! Comparing two sets of profiles, operation by operation and per request.

use std::collections::{BTreeMap, BTreeSet};

use super::{CallTree, Cause, Charge, Merger, Node, Profile, Source, root_of};
use crate::{
    record::{Change, MethodChange, Verdict},
    stats::{RankTest, holm, percentile, rank_test, round_ms},
};

/// The chance of any false verdict in one comparison, however many operations it has.
const SIGNIFICANCE: f64 = 0.01;
/// A method is listed when it changed by this share of the largest change.
const LEAST_METHOD_SHARE: f64 = 0.02;
const MOST_METHODS: usize = 10;

/// What a verdict of slower or faster needs, besides the rank test.
#[derive(Clone, Copy, Debug)]
pub struct Criteria {
    /// The median has to move by more than this percentage.
    pub threshold_percent: f64,
    /// And by more than this.
    pub min_ms: f64,
    /// The fewest requests on each side.
    pub min_count: usize,
}

impl Default for Criteria {
    fn default() -> Criteria {
        Criteria { threshold_percent: 10.0, min_ms: 5.0, min_count: 5 }
    }
}

/// A profile that cannot be compared.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("its profiles were cut to the ten slowest, which is no fair sample; make them again with --all")]
    Cut,
    #[error("a profile merges service and local profiles, which are measured differently; merge each kind apart")]
    Mixed,
}

/// The profiles from before or after, merged by source and operation.
#[derive(Default)]
pub struct Side(BTreeMap<Source, Merger>);

impl Side {
    pub fn add(&mut self, profile: Profile) -> Result<(), Unfit> {
        match *profile.sources() {
            _ if profile.cut => Err(Unfit::Cut),
            [source] => {
                self.0.entry(source).or_default().add(profile);
                Ok(())
            }
            _ => Err(Unfit::Mixed),
        }
    }
}

/// One operation's requests on one side. With none, it is the default.
#[derive(Default)]
struct Sample {
    merged: Profile,
    /// Sorted, and of whole requests only.
    durations: Vec<f64>,
}

/// An operation's samples before and after.
struct Pair {
    operation: String,
    source: Option<Source>,
    samples: [Sample; 2],
}

/// A change for each operation: the slower first, and within a verdict the largest first.
pub fn compare(before: Side, after: Side, criteria: &Criteria) -> Vec<Change> {
    let pairs = pair_up([before, after]);
    let test = |pair: &Pair| {
        let [before, after] = &pair.samples;
        let enough = before.durations.len().min(after.durations.len()) >= criteria.min_count.max(1);
        (enough && pair.source.is_some()).then(|| rank_test(&before.durations, &after.durations))
    };
    let tests: Vec<Option<RankTest>> = pairs.iter().map(test).collect();
    let p_values: Vec<f64> = tests.iter().flatten().map(|test| test.p).collect();
    let mut corrected = holm(&p_values).into_iter();

    let mut changes = Vec::with_capacity(pairs.len());
    for (pair, test) in pairs.iter().zip(tests) {
        let test = test.and_then(|test| {
            Some(RankTest { p: corrected.next()?, least_p: test.least_p * p_values.len() as f64, ..test })
        });
        let mut change = pair.measure();
        change.p_value = test.map(|test| test.p);
        match pair.judge(&change, test, criteria) {
            Ok(verdict) => change.verdict = verdict,
            Err(reason) => change.reason = Some(reason),
        }
        name_culprit(&mut change);
        changes.push(change);
    }
    let size = |change: &Change| (change.after_ms.unwrap_or(0.0) - change.before_ms.unwrap_or(0.0)).abs();
    changes.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(size(b).total_cmp(&size(a))));
    changes
}

fn pair_up(sides: [Side; 2]) -> Vec<Pair> {
    let mut operations: BTreeMap<String, BTreeMap<Source, [Sample; 2]>> = BTreeMap::new();
    for (index, side) in sides.into_iter().enumerate() {
        for (source, merger) in side.0 {
            for merged in merger.finish() {
                let sources = operations.entry(root_of(&merged.nodes).name.to_string()).or_default();
                sources.entry(source).or_default()[index] = Sample { durations: merged.whole_durations_ms(), merged };
            }
        }
    }
    let mut pairs = Vec::new();
    for (operation, sources) in operations {
        // A request that is cut off often has no name yet, and would pass for a new operation.
        if sources.values().flatten().all(|sample| sample.merged.cut_off_ms.len() as u64 == sample.merged.count) {
            continue;
        }
        let on_both_sides = |samples: &[Sample; 2]| samples.iter().all(Sample::exists);
        let is_on_side = |side: usize| sources.values().any(|samples| samples[side].exists());
        // An operation that the other side has from another source is neither new nor gone.
        let (is_new_or_gone, is_paired) = (!(is_on_side(0) && is_on_side(1)), sources.values().any(on_both_sides));
        let mut unlike: [Sample; 2] = Default::default();
        for (source, samples) in sources {
            if is_new_or_gone || on_both_sides(&samples) {
                pairs.push(Pair { operation: operation.clone(), source: Some(source), samples });
            } else {
                let existing = samples.into_iter().enumerate().filter(|(_, sample)| sample.exists());
                existing.for_each(|(side, sample)| unlike[side] = sample);
            }
        }
        if !is_new_or_gone && !is_paired {
            pairs.push(Pair { operation, source: None, samples: unlike });
        }
    }
    pairs
}

impl Pair {
    /// All but the verdict and what depends on it.
    fn measure(&self) -> Change {
        let [before, after] = &self.samples;
        let at = |sample: &Sample, percent| percentile(&sample.durations, percent).map(round_ms);
        let reasons: BTreeSet<&str> = self.samples.iter().flat_map(|sample| sample.merged.other_reasons()).collect();
        let mut change = Change {
            operation: Some(self.operation.clone()),
            before_ms: at(before, 50.0),
            after_ms: at(after, 50.0),
            before_p95_ms: at(before, 95.0),
            after_p95_ms: at(after, 95.0),
            before_count: before.durations.len() as u64,
            after_count: after.durations.len() as u64,
            source: self.source,
            partial: (!reasons.is_empty()).then(|| Vec::from_iter(reasons).join("; ")),
            ..Change::default()
        };
        if self.source.is_some() {
            change.methods = method_changes(before, after);
            (change.before_nodes, change.after_nodes) = (before.mean_tree(), after.mean_tree());
        }
        change
    }

    /// A verdict, or the reason why there can be none.
    fn judge(&self, change: &Change, test: Option<RankTest>, criteria: &Criteria) -> Result<Verdict, String> {
        match self.samples.each_ref().map(Sample::exists) {
            [false, _] => return Ok(Verdict::New),
            [_, false] => return Ok(Verdict::Gone),
            _ if self.source.is_none() => {
                return Err("one side is from the service and one is local, and they are measured differently".into());
            }
            _ => {}
        }
        let (Some(test), Some(before_ms), Some(growth_ms)) = (test, change.before_ms, change.growth_ms()) else {
            return Err(format!("it needs {} whole requests on each side (--min-count)", criteria.min_count));
        };
        if growth_ms.abs() <= criteria.min_ms.max(before_ms * criteria.threshold_percent / 100.0) {
            Ok(Verdict::Same)
        } else if test.p <= SIGNIFICANCE && test.second_is_larger == (growth_ms > 0.0) {
            Ok(if growth_ms > 0.0 { Verdict::Slower } else { Verdict::Faster })
        } else if test.least_p > SIGNIFICANCE {
            Err("the median moved, but there are too few requests to tell that from chance".into())
        } else {
            Ok(Verdict::Same)
        }
    }
}

impl Sample {
    fn exists(&self) -> bool {
        self.merged.count > 0
    }

    fn per_request(&self, ms: f64) -> f64 {
        ms / self.merged.count.max(1) as f64
    }

    fn mean_tree(&self) -> Vec<Node> {
        if !self.exists() {
            return Vec::new();
        }
        let own_ms: Vec<f64> = self.merged.own_ms().into_iter().map(|ms| self.per_request(ms)).collect();
        let mut tree = CallTree::new(&root_of(&self.merged.nodes));
        tree.graft_times(CallTree::ROOT, &self.merged.nodes, &own_ms, |_| true);
        tree.nodes().into_iter().map(|node| Node { awaits: None, ..node }).collect()
    }
}

fn method_changes(before: &Sample, after: &Sample) -> Vec<MethodChange> {
    let mut charges: BTreeMap<Option<&str>, [Charge; 2]> = BTreeMap::new();
    for (side, sample) in [before, after].into_iter().enumerate() {
        for (method, Charge { ms, by_cause }) in sample.merged.charges() {
            charges.entry(method).or_default()[side] =
                Charge { ms: sample.per_request(ms), by_cause: by_cause.map(|ms| sample.per_request(ms)) };
        }
    }
    let change = |(method, [before, after]): (Option<&str>, [Charge; 2])| {
        let direction = (after.ms - before.ms).signum();
        let moved = |cause: Cause| direction * (after.by_cause[cause as usize] - before.by_cause[cause as usize]);
        MethodChange {
            method: method.map(String::from),
            cause: Charge { ms: 0.0, by_cause: Cause::ALL.map(moved) }.cause(),
            before_ms: round_ms(before.ms),
            after_ms: round_ms(after.ms),
        }
    };
    let mut methods: Vec<MethodChange> = charges.into_iter().map(change).collect();
    methods.sort_by(|a, b| b.growth_ms().abs().total_cmp(&a.growth_ms().abs()));
    methods
}

/// Picks the method that moved most in the verdict's direction, and then keeps only the methods worth listing.
fn name_culprit(change: &mut Change) {
    let direction = match change.verdict {
        Verdict::Slower | Verdict::New => 1.0,
        Verdict::Faster | Verdict::Gone => -1.0,
        Verdict::Inconclusive | Verdict::Same => 0.0,
    };
    if let Some(most) = change.methods.iter().find(|method| method.growth_ms() * direction > 0.0) {
        (change.culprit, change.cause) = (most.method.clone(), most.cause);
    }
    let least_ms = change.methods.first().map_or(0.0, |method| method.growth_ms().abs() * LEAST_METHOD_SHARE);
    change.methods.retain(|method| method.growth_ms().abs() > least_ms);
    change.methods.truncate(MOST_METHODS);
}
