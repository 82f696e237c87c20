//! `ai-resolve`.
