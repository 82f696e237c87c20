//! What the tools share: the records they exchange, and the profile model with all that is computed from it.
//!
//! This crate knows neither Azure nor any trace format.

pub mod location;
pub mod ndjson;
pub mod operation;
pub mod profile;
pub mod record;
pub mod stats;
pub mod text;
pub mod time;
