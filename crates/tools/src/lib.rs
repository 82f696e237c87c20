//! The `ai-*` tools: a module for each, and the shell that they share. The binaries only name their tool.

pub mod hotpath;
pub mod shell;
