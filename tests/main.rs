//! The real binaries, run in pipelines.

mod azure;
mod local;
mod manual;
mod reports;
mod support;
mod synthetic;
