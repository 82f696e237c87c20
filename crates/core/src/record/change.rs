//! The record that says how one operation changed between two sets of profiles.

use serde::{Deserialize, Serialize};

use super::Extra;
use crate::profile::{Cause, Node, Source};

/// How one operation changed. Every time in it is per request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// For requests with no name, the method that they start in.
    pub operation: Option<String>,
    pub verdict: Verdict,
    /// The median wall time.
    pub before_ms: Option<f64>,
    pub after_ms: Option<f64>,
    /// Whole requests: those that a trace cut off are not counted.
    pub before_count: u64,
    pub after_count: u64,
    /// The app's method behind most of the change.
    pub culprit: Option<String>,
    /// The kind of the culprit's time that changed most.
    pub cause: Option<Cause>,
    pub before_p95_ms: Option<f64>,
    pub after_p95_ms: Option<f64>,
    /// From the rank test, corrected for the number of operations tested.
    pub p_value: Option<f64>,
    /// Why the verdict is `inconclusive`.
    pub reason: Option<String>,
    /// Whether the service or a local analysis measured both sides.
    pub source: Option<Source>,
    /// Why some of the profiles behind it are incomplete.
    pub partial: Option<String>,
    /// The methods whose time changed, largest change first.
    #[serde(default)]
    pub methods: Vec<MethodChange>,
    /// The call tree of the mean request, like a profile's `nodes`.
    #[serde(default)]
    pub before_nodes: Vec<Node>,
    #[serde(default)]
    pub after_nodes: Vec<Node>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// In the order in which changes are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    New,
    Gone,
    #[default]
    Inconclusive,
    Same,
}

/// The mean time charged to a method in one request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MethodChange {
    /// Null for time with none of the app's code on the stack.
    pub method: Option<String>,
    /// The kind of time that changed most.
    pub cause: Option<Cause>,
    /// 0 for a method that is new.
    pub before_ms: f64,
    /// 0 for a method that has vanished.
    pub after_ms: f64,
}

impl MethodChange {
    pub fn growth_ms(&self) -> f64 {
        self.after_ms - self.before_ms
    }
}

impl Change {
    /// How much the median grew.
    pub fn growth_ms(&self) -> Option<f64> {
        Some(self.after_ms? - self.before_ms?)
    }
}
