//! Rendering, merging and comparing profiles.
