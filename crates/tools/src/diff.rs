//! `ai-diff`.
