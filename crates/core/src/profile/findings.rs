//! Named patterns in a call tree.

mod rules;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::rules::{RULES, Rule, SEQUENTIAL_AWAITS};
use super::{Category, Cause, Profile, method_of};
use crate::stats::round_ms;

/// A finding needs this share of the profile's time.
const MIN_SHARE: f64 = 0.05;
/// Less than this is a sample or two, which is chance rather than evidence.
const MIN_MS: f64 = 3.0;
/// Fewer turns of a loop than this are more likely retries than a list of items.
const MIN_AWAITS: u64 = 4;

/// A known cause of slowness, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    /// Such as `lock_contention` or `sync_over_async`.
    pub rule: String,
    /// The app's method behind it, or the framework's when none of the app's is on the stack.
    pub method: String,
    pub ms: f64,
    pub advice: String,
}

type Evidence<'a> = BTreeMap<(&'static str, &'a str), (f64, &'static Rule)>;

/// The profile's findings, largest first.
pub(super) fn find(profile: &Profile) -> Vec<Finding> {
    let own_ms = profile.own_ms();
    let mut evidence = Evidence::new();
    match_frames(profile, &own_ms, &mut evidence);
    match_loops(profile, &own_ms, &mut evidence);

    let least_ms = MIN_MS.max(MIN_SHARE * profile.nodes.first().map_or(0.0, |root| root.total_ms));
    let mut findings: Vec<Finding> = (evidence.into_iter())
        .filter(|(_, (ms, _))| *ms >= least_ms)
        .map(|((_, method), (ms, rule))| Finding {
            rule: rule.name.into(),
            method: method.into(),
            ms: round_ms(ms),
            advice: rule.advice.into(),
        })
        .collect();
    findings.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    findings
}

/// Gives each moment to the first rule that matches a frame between it and the app's innermost method.
fn match_frames<'a>(profile: &'a Profile, own_ms: &[f64], evidence: &mut Evidence<'a>) {
    let owners = profile.owners();
    // For each node: a bit for each rule that matched on the way down, and the first frame that any did.
    let mut matched: Vec<(u32, &str)> = Vec::with_capacity(profile.nodes.len());
    for (index, node) in profile.nodes.iter().enumerate() {
        let (rules, first_frame) = match node.parent.map(|parent| matched[parent]) {
            Some((0, above)) if node.category != Category::App => {
                let is_marker = node.name.starts_with('(') && !above.is_empty();
                (rules::matching(&node.name), if is_marker { above } else { &*node.name })
            }
            Some((above, first)) if node.category != Category::App => (above | rules::matching(&node.name), first),
            _ => (0, ""),
        };
        matched.push((rules, first_frame));
        if rules == 0 || own_ms[index] == 0.0 {
            continue;
        }
        // The service folds framework frames into one, often with no leaf to say how the time was spent.
        let applies = |rule: &Rule| node.category.cause().is_none_or(|cause| rule.causes.contains(&cause));
        let first = RULES.iter().enumerate().find(|(bit, rule)| rules >> bit & 1 == 1 && applies(rule));
        if let Some((_, rule)) = first.filter(|(_, rule)| !rule.advice.is_empty()) {
            let method = owners[index].unwrap_or(method_of(first_frame));
            evidence.entry((rule.name, method)).or_insert((0.0, rule)).0 += own_ms[index];
        }
    }
}

/// Gives awaits to the outermost of the app's methods that keeps coming back to the same one.
fn match_loops<'a>(profile: &'a Profile, own_ms: &[f64], evidence: &mut Evidence<'a>) {
    let least = MIN_AWAITS.saturating_mul(profile.count.max(1));
    let mut loops: Vec<Option<&str>> = Vec::with_capacity(profile.nodes.len());
    for (node, ms) in profile.nodes.iter().zip(own_ms) {
        let repeats = node.category == Category::App && node.awaits.is_some_and(|awaits| awaits >= least);
        let method = node.parent.and_then(|parent| loops[parent]).or_else(|| repeats.then(|| method_of(&node.name)));
        loops.push(method);
        if let Some(method) = method.filter(|_| node.category.cause() == Some(Cause::Await)) {
            evidence.entry((SEQUENTIAL_AWAITS.name, method)).or_insert((0.0, &SEQUENTIAL_AWAITS)).0 += ms;
        }
    }
}
