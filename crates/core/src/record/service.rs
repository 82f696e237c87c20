//! Records about what Azure holds.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Extra, is_false};
use crate::location::Location;

/// An access token for one service.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Token {
    /// `dataplane`, `query` or `arm`.
    pub audience: String,
    pub access_token: String,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub expires_on: Option<Timestamp>,
    /// Set when `ai-token` was given an app.
    pub app_id: Option<String>,
    /// The cloud that issued it, so that it is sent to no other.
    pub cloud: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("audience", &self.audience).finish_non_exhaustive()
    }
}

/// An Application Insights resource.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct App {
    pub app_id: Option<String>,
    pub resource_id: Option<String>,
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One profiling session, which is one trace file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trace {
    pub app_id: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub trigger_time: Option<Timestamp>,
    pub role_name: Option<String>,
    pub role_instance: Option<String>,
    /// `etl`, `nettrace` or `netperf`.
    pub format: Option<String>,
    /// Whether the service holds it as a zip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zipped: Option<bool>,
    /// What started the session, in the service's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    pub artifact_id: Option<String>,
    /// The location of the session's slowest sampled request, or of the session itself if it sampled none.
    pub trace_location_id: Option<Location>,
    /// The request that `trace_location_id` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowest_request: Option<SlowestRequest>,
    /// Where `ai-fetch` saved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
    /// Set when the default limit of ten left others out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What `ai-resolve` learns of a session's slowest sampled request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SlowestRequest {
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub timestamp: Option<Timestamp>,
    pub operation: Option<String>,
    pub duration_ms: Option<f64>,
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
}

/// A request that the profiler caught.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Request {
    pub app_id: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub timestamp: Option<Timestamp>,
    pub operation: Option<String>,
    pub duration_ms: Option<f64>,
    pub result_code: Option<String>,
    pub success: Option<bool>,
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
    pub role_name: Option<String>,
    pub role_instance: Option<String>,
    pub trace_location_id: Option<Location>,
    /// Where `ai-fetch` saved its trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
    /// Set when the default limit of ten left others out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One of the service's own Code Optimizations findings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Insight {
    pub app_id: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub timestamp: Option<Timestamp>,
    pub role_name: Option<String>,
    /// Such as `CPU` or `Memory`.
    pub category: Option<String>,
    /// The costly function.
    pub function: Option<String>,
    /// The app's function that calls it.
    pub parent_function: Option<String>,
    pub value: Option<f64>,
    /// The threshold that `value` passed.
    pub criteria: Option<f64>,
    pub count: Option<u64>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// Whether the profiler is working.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Status {
    pub app_id: Option<String>,
    pub state: ProfilerState,
    pub sessions: Option<u64>,
    pub samples: Option<u64>,
    /// When the profiler last reported.
    #[cfg_attr(test, schemars(with = "Option<String>", extend("format" = "date-time")))]
    pub last_seen: Option<Timestamp>,
    /// What to do next.
    pub advice: Option<String>,
    /// What was checked on the site, when one was given.
    #[serde(default)]
    pub checks: Vec<SiteCheck>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ProfilerState {
    Active,
    /// It runs, but catches no requests.
    NoSamples,
    Off,
}

/// One thing that the profiler needs of a site.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SiteCheck {
    pub name: String,
    /// Null when it could not be checked.
    pub ok: Option<bool>,
    pub detail: String,
}
