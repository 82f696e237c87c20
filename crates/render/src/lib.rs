//! Records as text, HTML, SVG and exports.
//!
//! `view` decides what there is to say about each kind of record, and each format decides how it looks.

mod csv;
mod folded;
mod html;
mod markdown;
mod numbering;
mod pprof;
mod speedscope;
mod svg;
mod text;
mod view;

use std::io::{self, Write};

use aiprof_core::{
    ndjson,
    profile::{Node, Pattern, kept_when_folded},
    record::Record,
};

use self::text::{Detail, Text};

/// Turns a stream of records into one format. What can be written at once is, and the rest at the end.
pub trait Renderer: Send {
    fn add(&mut self, record: Record, out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Tree,
    Top,
    Table,
    Markdown,
    Html,
    Svg,
    Csv,
    Folded,
    Speedscope,
    Pprof,
    Ndjson,
}

impl Format {
    pub fn renderer(self, options: Options) -> Box<dyn Renderer> {
        match self {
            Format::Tree => Box::new(Text::new(Detail::Tree, options)),
            Format::Top => Box::new(Text::new(Detail::Methods, options)),
            Format::Table => Box::new(Text::new(Detail::Row, options)),
            Format::Markdown => Box::new(markdown::Markdown::new(options)),
            Format::Html => Box::new(html::Html::new(options)),
            Format::Svg => Box::new(svg::Svg::new(options)),
            Format::Csv => Box::<csv::Csv>::default(),
            Format::Folded => Box::<folded::Folded>::default(),
            Format::Speedscope => Box::<speedscope::Speedscope>::default(),
            Format::Pprof => Box::<pprof::Pprof>::default(),
            Format::Ndjson => Box::new(Ndjson),
        }
    }

    /// Whether it has a way to show this kind of record. Only text shows a token, and never its secret.
    pub fn shows(self, record: &Record) -> bool {
        match (self, record) {
            (_, Record::Token(_)) => self.is_text(),
            (_, Record::Profile(_)) | (Format::Svg, Record::Change(_)) => true,
            (Format::Svg | Format::Folded | Format::Speedscope | Format::Pprof, _) => false,
            _ => true,
        }
    }

    /// Whether it is for a terminal.
    pub fn is_text(self) -> bool {
        matches!(self, Format::Tree | Format::Top | Format::Table)
    }

    /// Whether it follows [`Options::min_percent`], by leaving rows out.
    pub fn has_rows(self) -> bool {
        self.is_text() || self == Format::Markdown
    }
}

/// How to draw.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The columns that text has to fit in.
    pub width: Option<usize>,
    pub color: bool,
    /// Whether to show every framework frame.
    pub framework: bool,
    /// Frames that the user asked about, which are never folded.
    pub wanted: Vec<Pattern>,
    /// Says how the profiles were filtered, for a report that is read far from its command line.
    pub filters: Option<String>,
    /// The share of wall time below which a row is left out.
    pub min_percent: Option<f64>,
}

impl Options {
    /// For each node, whether it is drawn.
    fn shown(&self, nodes: &[Node], unfolded: bool) -> Vec<bool> {
        if self.framework || unfolded { vec![true; nodes.len()] } else { self.shown_when_folded(nodes) }
    }

    fn shown_when_folded(&self, nodes: &[Node]) -> Vec<bool> {
        let is_wanted = |node: &Node| self.wanted.iter().any(|pattern| pattern.matches(&node.name));
        kept_when_folded(nodes).into_iter().zip(nodes).map(|(kept, node)| kept || is_wanted(node)).collect()
    }
}

struct Ndjson;

impl Renderer for Ndjson {
    fn add(&mut self, record: Record, out: &mut dyn Write) -> io::Result<()> {
        ndjson::write(out, &record)
    }

    fn finish(&mut self, _: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }
}
