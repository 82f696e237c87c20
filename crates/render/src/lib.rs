//! Records as text, HTML, SVG and exports.
//!
//! `view` decides what there is to say about each kind of record, and each format decides how it looks.

mod text;
mod view;

use std::io::{self, Write};

use aiprof_core::record::Record;

pub use self::text::Text;

/// Turns a stream of records into one format. What can be written at once is, and the rest at the end.
pub trait Renderer {
    fn add(&mut self, record: &Record, out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()>;
}

/// How to draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The columns that text has to fit in.
    pub width: Option<usize>,
    pub color: bool,
    /// Whether to show every framework frame.
    pub framework: bool,
    /// The share of wall time below which a row is left out, in place of the format's own.
    pub min_percent: Option<f64>,
}
