//! `ai-list`.
