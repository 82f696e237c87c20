//! `ai-profiler`.
