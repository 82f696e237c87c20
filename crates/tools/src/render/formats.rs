//! The names and file extensions of the formats.

use std::path::Path;

use aiprof_render::Format;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::shell::Exit;

/// Each format with its name, its extensions and what it is.
const FORMATS: [(Format, &str, &[&str], &str); 10] = [
    (Format::Tree, "tree", &["txt"], "Call trees for profiles, and tables for the rest"),
    (Format::Top, "top", &[], "Methods by self and total time"),
    (Format::Table, "table", &[], "One row for each record"),
    (Format::Markdown, "markdown", &["md", "markdown"], "For a ticket or a pull request"),
    (Format::Html, "html", &["html", "htm"], "An interactive report in one file"),
    (Format::Svg, "svg", &["svg"], "A flame graph"),
    (Format::Csv, "csv", &["csv"], "For a spreadsheet"),
    (Format::Folded, "folded", &["folded", "collapsed"], "Stacks and microseconds, for flamegraph.pl or inferno"),
    (Format::Speedscope, "speedscope", &["json", "speedscope"], "For speedscope"),
    (Format::Pprof, "pprof", &["pb.gz", "pprof", "pprof.gz", "pb"], "For pprof, Pyroscope or Parca"),
];

pub fn parser() -> impl TypedValueParser<Value = Format> {
    let names = PossibleValuesParser::new(FORMATS.map(|(_, name, _, help)| PossibleValue::new(name).help(help)));
    names.try_map(|typed| {
        let known = FORMATS.iter().find(|(_, name, ..)| name.eq_ignore_ascii_case(&typed));
        known.map(|(format, ..)| *format).ok_or("no such format")
    })
}

pub fn by_extension(path: &Path) -> Result<Format, Exit> {
    let name = path.to_string_lossy().to_lowercase();
    let ends_in = |extension: &&str| name.ends_with(&format!(".{extension}"));
    let known = FORMATS.iter().find(|(_, _, extensions, _)| extensions.iter().any(ends_in));
    known.map(|(format, ..)| *format).ok_or_else(|| {
        let usual: Vec<&str> = FORMATS.iter().filter_map(|(_, _, extensions, _)| extensions.first().copied()).collect();
        Exit::Usage(format!(
            "the name {} picks no format; add --format, or end it in .{}",
            path.display(),
            usual.join(", .")
        ))
    })
}
