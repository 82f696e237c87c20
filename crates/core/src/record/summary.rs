//! The record that says what a trace file is and holds.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Extra;

/// What a trace file is and holds. A section is null when the trace did not record it, which is not the same as zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Summary {
    pub path: Option<PathBuf>,
    /// `nettrace`, `netperf` or `etl`, going by the content.
    pub format: String,
    pub format_version: Option<u32>,
    pub pointer_size: Option<u32>,
    pub runtime: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub start_time: Option<Timestamp>,
    pub duration_ms: Option<f64>,
    /// Busiest first.
    pub processes: Vec<ProcessSummary>,
    pub total_events: u64,
    pub events_lost: Option<u64>,
    pub samples: u64,
    pub threads_with_samples: u64,
    /// The fraction of sampled frames that have no name.
    pub unnamed_frame_share: Option<f64>,
    /// Requests that both start and stop in the trace.
    pub requests: u64,
    /// Requests that the start or end of the trace cuts off.
    pub partial_requests: u64,
    pub operations: Vec<OperationSummary>,
    pub gc: Option<GcSummary>,
    /// In bytes, estimated from the runtime's allocation ticks.
    pub allocations: Option<Breakdown>,
    pub exceptions: Option<Breakdown>,
    pub jit: Option<TimedSummary>,
    pub contention: Option<TimedSummary>,
    pub timeline: Option<Timeline>,
    /// The frames that are most often a sample's leaf, as raw counts under the runtime's own names.
    pub top_self: Vec<Tally>,
    /// The frames that are in the most samples, counted and named in the same way.
    pub top_inclusive: Vec<Tally>,
    /// Provider name, then event ID, then count.
    pub events_by_provider: BTreeMap<String, BTreeMap<String, u64>>,
    /// Why the trace is incomplete.
    pub partial: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProcessSummary {
    pub pid: u32,
    pub name: Option<String>,
    pub samples: u64,
    /// The managed methods that are in the most of its samples.
    pub top_managed: Vec<Tally>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OperationSummary {
    pub operation: Option<String>,
    pub count: u64,
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GcSummary {
    pub collections: u64,
    pub by_generation: [u64; 3],
    pub pause_ms: f64,
    pub longest_pause_ms: f64,
}

/// A total, and its largest parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Breakdown {
    pub total: u64,
    pub by_type: Vec<Tally>,
    /// By the innermost method of the app's own code.
    pub by_method: Vec<Tally>,
}

/// Something that happened `count` times and took `ms` in all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TimedSummary {
    pub count: u64,
    pub ms: f64,
    /// Whole milliseconds, by the innermost method of the app's own code.
    pub by_method: Vec<Tally>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tally {
    pub name: String,
    pub count: u64,
}

/// The trace in equal steps from its start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Timeline {
    pub step_ms: f64,
    pub cpu_ms: Option<Vec<f64>>,
    pub gc_pause_ms: Option<Vec<f64>>,
    /// Requests that started in each step.
    pub requests: Option<Vec<u64>>,
}
