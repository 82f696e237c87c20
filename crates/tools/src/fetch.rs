//! `ai-fetch`.
