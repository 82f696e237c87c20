//! `ai-inspect`.
