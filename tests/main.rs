//! The real binaries, run in pipelines.

mod azure;
mod local;
mod reports;
mod support;
mod synthetic;
