//! Folding many profiles into few. Every step is a sum, a minimum or a union, so order and grouping do not matter.

use std::collections::{BTreeMap, BTreeSet};

use super::{CallTree, Frame, Profile, Source, entry::entry_method};
use crate::stats::round_ms;

/// How a local profile's reason starts when its wall time is only a lower bound.
const CUT_OFF: &str = "the request";
/// How a merged profile's reason ends when some of its requests are like that.
const SOME_CUT_OFF: &str = "of its requests cut off by the start or end of a trace";
const REASON_SEPARATOR: &str = " | ";
/// Reasons can hold figures, so there is no end to the different ones.
const MOST_REASONS: usize = 3;

/// What the profiles of one group have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GroupBy {
    /// For requests with no name, the method that they start in.
    #[default]
    Operation,
    Role,
    Instance,
    All,
}

/// Takes profiles one at a time, and keeps only the merged trees and each request's wall time.
#[derive(Default)]
pub struct Merger {
    by: GroupBy,
    /// By the name of the group's root.
    groups: BTreeMap<String, Group>,
}

struct Group {
    /// All but the tree and the reasons.
    sums: Profile,
    tree: CallTree,
    reasons: BTreeSet<String>,
}

impl Merger {
    pub fn new(by: GroupBy) -> Merger {
        Merger { by, groups: BTreeMap::new() }
    }

    pub fn add(&mut self, mut profile: Profile) {
        let nodes = std::mem::take(&mut profile.nodes);
        if profile.operation.is_none() && profile.source != Source::Merged && profile.count > 0 {
            profile.entry = Some(entry_method(&nodes).into());
        }
        let name = match self.by {
            GroupBy::Operation => match profile.operation.as_ref().or(profile.entry.as_ref()) {
                Some(name) => name.clone(),
                None if profile.count == 0 => "(whole process)".into(),
                None => "(several operations)".into(),
            },
            GroupBy::Role => format!("role {}", profile.role_name.as_deref().unwrap_or("(unknown)")),
            GroupBy::Instance => format!("instance {}", profile.role_instance.as_deref().unwrap_or("(unknown)")),
            GroupBy::All => "(all)".into(),
        };
        let group = self.groups.entry(name).or_insert_with_key(|name| Group::like(&profile, name));
        group.tree.graft(CallTree::ROOT, &nodes, |_| true);
        group.add(profile);
    }

    /// The merged profiles, with the most wall time first.
    pub fn finish(self) -> Vec<Profile> {
        let mut merged: Vec<Profile> = self.groups.into_values().map(Group::finish).collect();
        merged.sort_by(|a, b| b.wall_ms.total_cmp(&a.wall_ms));
        merged
    }
}

impl Group {
    fn like(first: &Profile, name: &str) -> Group {
        let sums = Profile {
            source: Source::Merged,
            app_id: first.app_id.clone(),
            role_name: first.role_name.clone(),
            role_instance: first.role_instance.clone(),
            operation: first.operation.clone(),
            entry: first.entry.clone(),
            path: first.path.clone(),
            cpu_ms: Some(0.0),
            await_ms: Some(0.0),
            blocked_ms: Some(0.0),
            ..Profile::default()
        };
        Group { sums, tree: CallTree::new(&Frame::named(name)), reasons: BTreeSet::new() }
    }

    fn add(&mut self, profile: Profile) {
        fn keep_if_equal<T: PartialEq>(shared: &mut Option<T>, other: &Option<T>) {
            shared.take_if(|shared| other.as_ref() != Some(shared));
        }
        let sums = &mut self.sums;
        keep_if_equal(&mut sums.app_id, &profile.app_id);
        keep_if_equal(&mut sums.role_name, &profile.role_name);
        keep_if_equal(&mut sums.role_instance, &profile.role_instance);
        keep_if_equal(&mut sums.operation, &profile.operation);
        keep_if_equal(&mut sums.entry, &profile.entry);
        keep_if_equal(&mut sums.path, &profile.path);
        sums.timestamp = sums.timestamp.into_iter().chain(profile.timestamp).min();
        sums.cut |= profile.cut;
        sums.unfolded |= profile.unfolded;
        sums.count = sums.count.saturating_add(profile.count);

        // A sum with an unknown part is unknown.
        let sum = |a: Option<f64>, b: Option<f64>| Some(round_ms(a? + round_ms(b?)));
        sums.wall_ms = round_ms(sums.wall_ms + round_ms(profile.wall_ms));
        sums.cpu_ms = sum(sums.cpu_ms, profile.cpu_ms);
        sums.await_ms = sum(sums.await_ms, profile.await_ms);
        sums.blocked_ms = sum(sums.blocked_ms, profile.blocked_ms);

        sums.merged_from.extend(profile.sources());
        sums.merged_from.sort();
        sums.merged_from.dedup();
        let own_duration = (profile.count == 1).then_some(profile.wall_ms);
        let durations = sums.durations_ms.get_or_insert_default();
        match &profile.durations_ms {
            Some(merged) => durations.extend(merged),
            None => durations.extend(own_duration),
        }
        sums.cut_off_ms.extend(&profile.cut_off_ms);

        for reason in profile.partial.iter().flat_map(|reasons| reasons.split(REASON_SEPARATOR)) {
            if profile.source == Source::Local && reason.starts_with(CUT_OFF) {
                sums.cut_off_ms.extend(own_duration);
                self.reasons.extend(reason.split_once("; ").map(|(_, others)| others.to_owned()));
            } else if !reason.ends_with(SOME_CUT_OFF) {
                self.reasons.insert(reason.into());
            }
            if self.reasons.len() > MOST_REASONS {
                self.reasons.pop_last();
            }
        }
    }

    fn finish(self) -> Profile {
        let mut merged = Profile { nodes: self.tree.nodes(), ..self.sums };
        merged.durations_ms.get_or_insert_default().sort_by(f64::total_cmp);
        merged.cut_off_ms.sort_by(f64::total_cmp);
        let cut_off = (!merged.cut_off_ms.is_empty()).then(|| format!("{} {SOME_CUT_OFF}", merged.cut_off_ms.len()));
        let reasons: Vec<String> = self.reasons.into_iter().chain(cut_off).collect();
        merged.partial = (!reasons.is_empty()).then(|| reasons.join(REASON_SEPARATOR));
        merged.diagnose();
        merged
    }
}

impl Profile {
    /// Marks a request whose wall time is only a lower bound, because it `lacks` its start or its stop.
    pub fn mark_cut_off(&mut self, lacks: &str) {
        self.partial = Some(format!("{CUT_OFF} has no {lacks} in the trace, so its times are lower bounds"));
    }

    /// What measured it, looking through merges.
    pub fn sources(&self) -> &[Source] {
        if self.merged_from.is_empty() { std::slice::from_ref(&self.source) } else { &self.merged_from }
    }

    /// The wall times of a merged profile's whole requests, shortest first.
    pub fn whole_durations_ms(&self) -> Vec<f64> {
        let [mut all, mut cut_off] = [self.durations_ms.clone().unwrap_or_default(), self.cut_off_ms.clone()];
        all.sort_by(f64::total_cmp);
        cut_off.sort_by(f64::total_cmp);
        let mut cut_off = cut_off.into_iter().peekable();
        all.retain(|ms| cut_off.next_if_eq(ms).is_none());
        all
    }

    /// Why a merged profile is incomplete, other than for requests that were cut off.
    pub(super) fn other_reasons(&self) -> impl Iterator<Item = &str> {
        let reasons = self.partial.iter().flat_map(|reasons| reasons.split(REASON_SEPARATOR));
        reasons.filter(|reason| !reason.ends_with(SOME_CUT_OFF))
    }
}

#[cfg(test)]
mod tests;
