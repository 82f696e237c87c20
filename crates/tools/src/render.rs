//! `ai-render`.
