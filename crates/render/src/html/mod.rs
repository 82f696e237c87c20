//! One page that opens offline. The records go in as data, and the scripts in `assets` draw the chosen one.

mod data;

use std::io::{self, Write};

use aiprof_core::record::Record;

use self::data::Report;
use crate::{
    Options, Renderer,
    text::{Detail, Text},
};

macro_rules! assets {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../assets/", $file))),*) };
}

const PAGE: &str = assets!("page.html");
const STYLE: &str = assets!("colors.css", "page.css", "views.css");
/// Each module comes after those that it imports.
const MODULES: &str = assets!(
    "dom.js",
    "units.js",
    "tree.js",
    "table.js",
    "lists.js",
    "heading.js",
    "flame.js",
    "calls.js",
    "methods.js",
    "main.js"
);

/// Wide enough for a table of requests.
const TEXT_WIDTH: usize = 150;

pub struct Html {
    options: Options,
    report: Report,
    /// Records with no tree are shown as on a terminal.
    others: Text,
    others_text: Vec<u8>,
}

impl Html {
    pub fn new(options: Options) -> Html {
        let others = Text::new(Detail::Tree, Options { width: Some(TEXT_WIDTH), ..Options::default() });
        Html { report: Report::new(&options), options, others, others_text: Vec::new() }
    }
}

impl Renderer for Html {
    fn add(&mut self, record: Record, _: &mut dyn Write) -> io::Result<()> {
        match record {
            Record::Profile(profile) => self.report.add_profile(&profile, &self.options),
            Record::Change(change) => self.report.add_change(&change, &self.options),
            other => self.others.add(other, &mut self.others_text),
        }
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.others.finish(&mut self.others_text)?;
        self.report.others = String::from_utf8_lossy(&self.others_text).into();
        // With no `<` in it, nothing in the data can end its element or start a comment.
        let data = serde_json::to_string(&self.report)?.replace('<', "\\u003c");
        // The modules become one, so their imports of each other go.
        let script: String = MODULES.split_inclusive('\n').filter(|line| !line.starts_with("import ")).collect();
        let mut rest = PAGE;
        for (slot, content) in [("/* style */", STYLE), ("\"data\"", &data), ("/* script */", &script)] {
            let (before, after) = rest.split_once(slot).expect("the page has each slot, in this order");
            write!(out, "{before}{content}")?;
            rest = after;
        }
        out.write_all(rest.as_bytes())
    }
}
