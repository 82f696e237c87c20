//! Rendering, merging and comparing profiles.

mod diff;
mod filters;
mod formats;
mod input;
mod made;
mod merge;
mod text;
