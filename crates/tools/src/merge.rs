//! `ai-merge`.
