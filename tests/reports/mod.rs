//! Rendering, merging and comparing profiles.

mod made;
mod text;
