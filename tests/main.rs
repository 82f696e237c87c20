//! The real binaries, run in pipelines.

mod support;
