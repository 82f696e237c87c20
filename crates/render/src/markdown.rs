//! Markdown for a ticket or a pull request: the tables first, and then each profile.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use aiprof_core::{profile::Profile, record::Record, text::printable};

use crate::{
    Options, Renderer, text,
    view::{
        lists::Lists,
        profile as words, status, summary,
        table::{Block, Content, Table},
    },
};

/// About what a code block on GitHub or Azure DevOps shows without scrolling.
const WIDTH: usize = 110;

pub struct Markdown {
    options: Options,
    lists: Lists,
    /// The profiles' rows, which are shown only when there are several.
    overview: Lists,
    profiles: usize,
    body: String,
}

impl Markdown {
    pub fn new(options: Options) -> Markdown {
        let options = Options { width: Some(WIDTH), color: false, ..options };
        Markdown { options, lists: Lists::default(), overview: Lists::default(), profiles: 0, body: String::new() }
    }

    fn profile(&mut self, profile: &Profile) {
        let out = &mut self.body;
        _ = writeln!(out, "## {} · {}\n", escaped(&words::title(profile)), words::length(profile));
        _ = writeln!(out, "**{}**\n", words::verdict(profile, code));
        blocks(out, profile.partial.as_deref().map(Block::partial).as_slice());
        for finding in &profile.findings {
            let evidence = words::evidence(finding, profile, code);
            _ = writeln!(out, "- {} {evidence}. {}", code(&finding.rule), with_code(&finding.advice));
        }
        let kinds: Vec<String> = words::kinds_of_time(profile).map(|(_, time)| time).collect();
        if !kinds.is_empty() {
            _ = writeln!(out, "- Time: {}", kinds.join(", "));
        }
        _ = writeln!(out, "- Origin: {}\n", escaped(&words::origin(profile).join(", ")));
        fenced(out, &text::call_tree(profile, self.options.clone()));
    }
}

impl Renderer for Markdown {
    fn add(&mut self, record: Record, _: &mut dyn Write) -> io::Result<()> {
        match &record {
            Record::Profile(profile) => {
                self.profiles += 1;
                self.overview.add(&record);
                self.profile(profile);
            }
            Record::Summary(summary) => blocks(&mut self.body, &summary::blocks(summary, WIDTH)),
            Record::Status(status) => blocks(&mut self.body, &status::blocks(status)),
            _ => self.lists.add(&record),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut head = String::new();
        blocks(&mut head, self.options.filters.take().map(Block::Warning).as_slice());
        let overview = self.overview.take().into_iter().filter(|_| self.profiles > 1);
        for list in self.lists.take().into_iter().chain(overview) {
            table(&mut head, &list.table);
            blocks(&mut head, &list.details);
        }
        write!(out, "{head}{}", self.body)
    }
}

fn blocks(out: &mut String, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Title(text) => _ = writeln!(out, "## {}\n", escaped(text)),
            Block::Heading(text) => _ = writeln!(out, "### {}\n", escaped(text)),
            Block::Paragraph(text) => _ = writeln!(out, "{}\n", escaped(text)),
            Block::Warning(text) => _ = writeln!(out, "> {}\n", escaped(text)),
            Block::Table(rows) => table(out, rows),
            Block::Drawing(lines) => fenced(out, &(lines.join("\n") + "\n")),
            Block::Facts(facts) => {
                facts.iter().for_each(|(label, value)| _ = writeln!(out, "- **{label}** {}", escaped(value)));
                out.push('\n');
            }
        }
    }
}

fn table(out: &mut String, table: &Table) {
    if table.is_empty() {
        return;
    }
    let (columns, rows) = table.filled();
    let mut line = |cells: Vec<String>| _ = writeln!(out, "| {} |", cells.join(" | "));
    line(columns.iter().map(|column| escaped(&column.title)).collect());
    line(columns.iter().map(|column| if column.content == Content::Number { "--:" } else { "---" }.into()).collect());
    for row in rows {
        let cells = row.iter().zip(&columns).map(|(cell, column)| match column.content {
            Content::Name => code(cell),
            _ => escaped(cell),
        });
        line(cells.collect());
    }
    out.push('\n');
}

/// The fence is longer than any run of backticks inside it.
fn fenced(out: &mut String, lines: &str) {
    let longest = if lines.contains('`') { lines.split(|c| c != '`').map(str::len).max() } else { None };
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    _ = writeln!(out, "{fence}text\n{lines}{fence}\n");
}

/// A name as code, unless it holds something that would end a code span or a table's cell in some dialect.
fn code(name: &str) -> String {
    match name.is_empty() || name.contains(['`', '|', '<', '\\']) {
        true => escaped(name),
        false => format!("`{}`", printable(name)),
    }
}

/// Advice has commands between backticks.
fn with_code(advice: &str) -> String {
    advice.split('`').enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { escaped(part) }).collect()
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
