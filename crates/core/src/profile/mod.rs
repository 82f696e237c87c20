//! The profile model. Trees from the service and from files both become a [`Profile`], and all else works on that.

mod app_code;
mod diagnosis;
mod diff;
mod entry;
mod filter;
mod findings;
mod fold;
mod frame;
mod merge;
mod methods;
mod names;
mod tree;

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::{
    app_code::AppCode,
    diagnosis::{Charge, Charges},
    diff::{Criteria, Side, Unfit, compare},
    filter::{Filter, Filtered, Pattern},
    findings::Finding,
    fold::{hot_path_len, kept_when_folded, nodes_where, root_of},
    frame::{Category, Cause, Frame, Marker},
    merge::{GroupBy, Merger},
    methods::{MethodTime, methods},
    names::{method_of, source_name},
    tree::{CallTree, FrameId, NodeId},
};
use crate::{
    location::Location,
    record::{Extra, is_false},
};

/// Where the time of a request, a process or a set of requests went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Profile {
    pub source: Source,
    pub app_id: Option<String>,
    pub role_name: Option<String>,
    pub role_instance: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub timestamp: Option<Timestamp>,
    pub operation: Option<String>,
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
    /// The activity path, such as `/#1874/1/189/`.
    pub activity: Option<String>,
    /// The number of requests in it: 0 for a whole process.
    pub count: u64,
    pub wall_ms: f64,
    /// Summed over threads, so it can pass `wall_ms`.
    pub cpu_ms: Option<f64>,
    /// In a local profile, wall time during which no thread worked for the request.
    pub await_ms: Option<f64>,
    /// Summed over threads, so it can pass `wall_ms`.
    pub blocked_ms: Option<f64>,
    /// The app's method that is charged most, when each moment goes to the innermost frame of the app's own code.
    pub culprit: Option<String>,
    /// The largest kind of the culprit's time.
    pub cause: Option<Cause>,
    /// The time charged to the culprit.
    pub culprit_ms: Option<f64>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Why it is incomplete.
    pub partial: Option<String>,
    /// Set when the default limit of ten left others out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
    /// Set by `--framework`, so that whatever shows the profile leaves its framework frames unfolded.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unfolded: bool,
    /// The trace file of a local profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The process of a local profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_location_id: Option<Location>,
    /// In a merged profile, each request's wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub durations_ms: Option<Vec<f64>>,
    /// Those of `durations_ms` that are only lower bounds, since the trace cut their requests off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_off_ms: Vec<f64>,
    /// In a merged profile, the sources of the profiles that went into it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged_from: Vec<Source>,
    /// In a merged profile of requests with no name, the method that they all start in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// Indices into `nodes`, root first.
    #[serde(default)]
    pub hot_path: Vec<usize>,
    /// The call tree, flat, with parents first.
    pub nodes: Vec<Node>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Service,
    #[default]
    Local,
    Merged,
}

/// One frame at one place in the call tree. The root stands for the request or process itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Node {
    /// An index into `nodes`; null at the root.
    pub parent: Option<usize>,
    pub name: Arc<str>,
    pub module: Option<Arc<str>>,
    pub category: Category,
    pub total_ms: f64,
    /// Null when the service has more below this node than was loaded.
    pub self_ms: Option<f64>,
    /// How often the method came back to the same `await`, when that was more than once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaits: Option<u64>,
}

impl Node {
    pub fn frame(&self) -> Frame {
        Frame { name: self.name.clone(), module: self.module.clone(), category: self.category }
    }
}

impl Profile {
    /// See [`own_ms`].
    pub fn own_ms(&self) -> Vec<f64> {
        own_ms(&self.nodes)
    }

    /// Adds a reason why the profile is incomplete.
    pub fn mark_partial(&mut self, reason: &str) {
        match &mut self.partial {
            Some(reasons) if reasons.contains(reason) => {}
            Some(reasons) => reasons.extend(["; ", reason]),
            None => self.partial = Some(reason.into()),
        }
    }

    /// Checks what all code that walks the tree relies on, so that an edited record cannot break it.
    pub(crate) fn check(&self) -> Result<(), String> {
        check_tree(&self.nodes)?;
        let sums = [Some(self.wall_ms), self.cpu_ms, self.await_ms, self.blocked_ms].into_iter().flatten();
        if !sums.chain(self.durations_ms.iter().flatten().copied()).all(is_possible) {
            return Err("it has an impossible time".into());
        }
        match self.hot_path.iter().find(|&&index| index >= self.nodes.len()) {
            Some(index) => Err(format!("its hot path names node {index}, which is missing")),
            None => Ok(()),
        }
    }
}

/// Each node's time that none of its children accounts for. Unlike `self_ms`, an unopened node has it too.
pub fn own_ms(nodes: &[Node]) -> Vec<f64> {
    let mut own: Vec<f64> = nodes.iter().map(|node| node.self_ms.unwrap_or(node.total_ms)).collect();
    for node in nodes {
        if let Some(parent) = node.parent.filter(|&parent| nodes[parent].self_ms.is_none()) {
            own[parent] = (own[parent] - node.total_ms).max(0.0);
        }
    }
    own
}

pub(crate) fn check_tree(nodes: &[Node]) -> Result<(), String> {
    for (index, node) in nodes.iter().enumerate() {
        if node.parent.map_or(index > 0, |parent| parent >= index) {
            return Err(format!("node {index} does not come after its parent"));
        }
        if !is_possible(node.total_ms) || !node.self_ms.is_none_or(is_possible) {
            return Err(format!("node {index} has an impossible time"));
        }
    }
    Ok(())
}

fn is_possible(ms: f64) -> bool {
    const LONGEST_MS: f64 = 1e15;
    (0.0..LONGEST_MS).contains(&ms)
}
