//! The `ai-*` tools: a module for each, and the shell that they share. The binaries only name their tool.

mod azure;
pub mod diff;
pub mod fetch;
pub mod hotpath;
pub mod inspect;
pub mod list;
pub mod merge;
pub mod profiler;
pub mod render;
pub mod resolve;
pub mod shell;
pub mod token;
