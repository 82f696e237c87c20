//! Narrowing profiles, in pprof's words.

use std::{fmt, iter, str::FromStr};

use regex::Regex;

use super::{AppCode, CallTree, Cause, Frame, Node, Profile, hot_path_len, nodes_where, root_of};
use crate::record::Change;

/// What takes the place of frames under the minimum, so that totals stay the same and no caller gains time.
const SMALLER: &str = "(smaller frames)";

/// A regular expression for frames' names. It also matches as plain text, so that any name can be pasted.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Pattern, regex::Error> {
        Regex::new(text).map(Pattern)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name) || name.contains(self.0.as_str())
    }
}

/// Applied in the order of its fields.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub app_code: AppCode,
    /// Keeps only the stacks with a matching frame.
    pub focus: Option<Pattern>,
    /// Drops the stacks with a matching frame.
    pub ignore: Option<Pattern>,
    /// Takes matching frames out of their stacks.
    pub hide: Option<Pattern>,
    /// Turns the tree over: matching frames come first, and below each its callers.
    pub callers: Option<Pattern>,
    /// Pools frames under this share of wall time.
    pub min_percent: Option<f64>,
}

/// What a filter has done so far.
#[derive(Debug, Default)]
pub struct Filtered {
    pub total_ms: f64,
    pub dropped_ms: f64,
    /// Profiles and changes of which nothing was left.
    pub dropped_records: u64,
    pub hidden_frames: u64,
    pub pooled_frames: u64,
    /// Whether each of [`Filter::patterns`] has matched a frame.
    pub matched: [bool; 4],
}

impl Filter {
    pub fn patterns(&self) -> [(&'static str, &Option<Pattern>); 4] {
        [("focus", &self.focus), ("ignore", &self.ignore), ("hide", &self.hide), ("callers", &self.callers)]
    }

    /// False when nothing is left. Wall time stays, so that percentages are still of the whole request.
    pub fn apply(&self, profile: &mut Profile, done: &mut Filtered) -> bool {
        let kept = self.narrow(profile, done);
        done.dropped_records += u64::from(!kept);
        kept
    }

    /// Narrows both trees. The verdict stays that of the whole requests.
    pub fn apply_to_change(&self, change: &mut Change, done: &mut Filtered) -> bool {
        let sides = [&mut change.before_nodes, &mut change.after_nodes].map(|nodes| {
            let wall_ms = nodes.first()?.total_ms;
            let mut side = Profile { nodes: std::mem::take(nodes), wall_ms, ..Profile::default() };
            let kept = self.narrow(&mut side, done);
            *nodes = if kept { side.nodes } else { Vec::new() };
            Some(kept)
        });
        let kept = sides.contains(&Some(true)) || sides == [None, None];
        done.dropped_records += u64::from(!kept);
        kept
    }

    fn narrow(&self, profile: &mut Profile, done: &mut Filtered) -> bool {
        profile.choose_app_code(&self.app_code);
        for (matched, (_, pattern)) in done.matched.iter_mut().zip(self.patterns()) {
            *matched = *matched || pattern.iter().any(|it| profile.nodes.iter().any(|node| it.matches(&node.name)));
        }
        if self.focus.is_some() || self.ignore.is_some() || self.callers.is_some() {
            let mut own = profile.own_ms();
            let total_ms: f64 = own.iter().sum();
            for (pattern, wanted) in [(&self.focus, true), (&self.callers, true), (&self.ignore, false)] {
                let under = pattern.iter().flat_map(|pattern| under_match(&profile.nodes, pattern));
                own.iter_mut().zip(under).filter(|(_, under)| *under != wanted).for_each(|(ms, _)| *ms = 0.0);
            }
            let kept_ms: f64 = own.iter().sum();
            done.total_ms += total_ms;
            done.dropped_ms += total_ms - kept_ms;
            if kept_ms == 0.0 {
                return false;
            }
            let mut tree = CallTree::new(&root_of(&profile.nodes));
            tree.graft_times(CallTree::ROOT, &profile.nodes, &own, |_| true);
            profile.nodes = tree.nodes();
            let [cpu, waiting, blocked] = Cause::ALL.map(|cause| Some(profile.leaf_ms(cause)));
            (profile.cpu_ms, profile.await_ms, profile.blocked_ms) =
                (profile.cpu_ms.and(cpu), profile.await_ms.and(waiting), profile.blocked_ms.and(blocked));
            profile.diagnose();
        }
        if let Some(hide) = &self.hide {
            let kept: Vec<bool> = profile.nodes.iter().map(|node| !hide.matches(&node.name)).collect();
            done.hidden_frames += kept.iter().skip(1).filter(|kept| !**kept).count() as u64;
            profile.nodes = nodes_where(&profile.nodes, |index| kept[index]);
            // A hidden method's time goes to its caller, but what was found in it is still true.
            let findings = std::mem::take(&mut profile.findings);
            profile.diagnose();
            profile.findings = findings;
        }
        if let Some(pattern) = &self.callers {
            profile.redraw(callers(&profile.nodes, pattern));
        }
        if let Some(percent) = self.min_percent {
            profile.redraw(pooled(&profile.nodes, profile.wall_ms * percent / 100.0, done));
        }
        true
    }
}

impl Profile {
    /// Follows the user's choice of which code is the app's, and diagnoses afresh if that changes anything.
    pub fn choose_app_code(&mut self, app_code: &AppCode) {
        if app_code.app.is_empty() && app_code.library.is_empty() {
            return;
        }
        let mut changed = false;
        for node in self.nodes.iter_mut().skip(1).filter(|node| node.category.cause().is_none() && !node.is_marker()) {
            let chosen = app_code.chosen(node.module.as_deref(), &node.name).unwrap_or(node.category);
            changed |= std::mem::replace(&mut node.category, chosen) != chosen;
        }
        if changed {
            self.diagnose();
        }
    }

    /// Takes another view of the same time, which leaves the diagnosis as it is.
    fn redraw(&mut self, nodes: Vec<Node>) {
        self.hot_path = (0..hot_path_len(&nodes)).collect();
        self.nodes = nodes;
    }
}

/// For each node, whether it or a frame above it matches.
fn under_match(nodes: &[Node], pattern: &Pattern) -> Vec<bool> {
    let mut under: Vec<bool> = Vec::with_capacity(nodes.len());
    for node in nodes {
        under.push(node.parent.is_some_and(|parent| under[parent]) || pattern.matches(&node.name));
    }
    under
}

/// Only the outermost match of a stack counts, so recursion adds nothing.
fn callers(nodes: &[Node], pattern: &Pattern) -> Vec<Node> {
    let under = under_match(nodes, pattern);
    let mut tree = CallTree::new(&Frame::named(&format!("callers of {pattern}")));
    for (index, node) in nodes.iter().enumerate() {
        if under[index] && node.parent.is_none_or(|parent| !under[parent]) {
            let stack = iter::successors(Some(node), |node| node.parent.map(|parent| &nodes[parent]));
            let outermost = stack.fold(CallTree::ROOT, |callee, caller| tree.child(callee, &caller.frame()));
            tree.add_ms(outermost, node.total_ms);
        }
    }
    tree.nodes()
}

fn pooled(nodes: &[Node], least_ms: f64, done: &mut Filtered) -> Vec<Node> {
    let is_small = |node: &Node| node.parent.is_some() && node.category.cause().is_none() && node.total_ms < least_ms;
    let Frame { name, module, category } = Frame::named(SMALLER);
    let rename = |node: &Node| match is_small(node) {
        true => Node { name: name.clone(), module: module.clone(), category, awaits: None, ..*node },
        false => node.clone(),
    };
    done.pooled_frames += nodes.iter().filter(|node| is_small(node)).count() as u64;
    let is_inner = |node: &Node| is_small(node) && node.parent.is_some_and(|parent| is_small(&nodes[parent]));
    let renamed: Vec<Node> = nodes.iter().map(rename).collect();
    nodes_where(&renamed, |index| !is_inner(&nodes[index]))
}
