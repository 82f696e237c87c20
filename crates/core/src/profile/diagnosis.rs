//! The hot path, the culprit and the cause.

use std::collections::BTreeMap;

use super::{Category, Cause, Profile, findings, method_of};
use crate::stats::round_ms;

/// The time charged to one method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Charge {
    /// Includes time of no known kind, such as that of unopened nodes.
    pub ms: f64,
    /// Indexed by [`Cause`].
    pub by_cause: [f64; 3],
}

impl Charge {
    /// The largest kind of this time.
    pub fn cause(&self) -> Option<Cause> {
        let ms = |cause: &Cause| self.by_cause[*cause as usize];
        Cause::ALL.into_iter().filter(|cause| ms(cause) > 0.0).max_by(|a, b| ms(a).total_cmp(&ms(b)))
    }
}

/// Time by the app's method that it is charged to. `None` has the time with none of the app's code on the stack.
pub type Charges<'a> = BTreeMap<Option<&'a str>, Charge>;

impl Profile {
    /// Computes the hot path, culprit, cause and findings from `nodes`.
    pub fn diagnose(&mut self) {
        self.hot_path = self.heaviest_path();
        self.findings = findings::find(self);
        let charges = self.charges();
        let most = charges.iter().filter_map(|(method, charge)| Some(((*method)?, charge)));
        let most = most.max_by(|a, b| a.1.ms.total_cmp(&b.1.ms)).map(|(method, charge)| (method.to_owned(), *charge));
        self.cause = most.as_ref().and_then(|(_, charge)| charge.cause());
        self.culprit_ms = most.as_ref().map(|(_, charge)| round_ms(charge.ms));
        self.culprit = most.map(|(method, _)| method);
    }

    /// Charges each moment to the innermost frame of the app's own code.
    pub fn charges(&self) -> Charges<'_> {
        let mut charges = Charges::new();
        for ((node, ms), owner) in self.nodes.iter().zip(self.own_ms()).zip(self.owners()) {
            if ms > 0.0 {
                let charge = charges.entry(owner).or_default();
                charge.ms += ms;
                if let Some(cause) = node.category.cause() {
                    charge.by_cause[cause as usize] += ms;
                }
            }
        }
        charges
    }

    /// The sum of the leaves of one kind.
    pub fn leaf_ms(&self, cause: Cause) -> f64 {
        let leaves = self.nodes.iter().filter(|node| node.category.cause() == Some(cause));
        round_ms(leaves.map(|node| node.self_ms.unwrap_or(node.total_ms)).sum())
    }

    /// For each node, the innermost of the app's methods at or above it.
    pub(super) fn owners(&self) -> Vec<Option<&str>> {
        let mut owners = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            owners.push(match node.category {
                Category::App => Some(method_of(&node.name)),
                _ => node.parent.and_then(|parent| owners[parent]),
            });
        }
        owners
    }

    fn heaviest_path(&self) -> Vec<usize> {
        let mut heaviest_child: Vec<Option<usize>> = vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(slot) = node.parent.map(|parent| &mut heaviest_child[parent])
                && slot.is_none_or(|best| node.total_ms > self.nodes[best].total_ms)
            {
                *slot = Some(index);
            }
        }
        std::iter::successors((!self.nodes.is_empty()).then_some(0), |&index| heaviest_child[index]).collect()
    }
}
