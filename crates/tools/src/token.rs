//! `ai-token`.
