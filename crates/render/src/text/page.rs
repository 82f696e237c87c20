//! Lines of styled text that fit a width. All text goes through here, so none of it can steer the terminal.

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, Write},
    iter,
};

use aiprof_core::{profile::Cause, text::printable};
use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::table;
use crate::{Options, view::table::Block};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Narrower than this, nothing is left of the names.
const NARROWEST: usize = 40;

pub fn cause_style(cause: Cause) -> Style {
    match cause {
        Cause::Cpu => AnsiColor::Yellow.on_default(),
        Cause::Await => AnsiColor::Cyan.on_default(),
        Cause::Blocked => AnsiColor::Magenta.on_default(),
    }
}

pub struct Page {
    pub options: Options,
    text: String,
    column: usize,
    started: bool,
}

impl Page {
    pub fn new(options: Options) -> Page {
        Page { options, text: String::new(), column: 0, started: false }
    }

    pub fn width(&self) -> usize {
        self.options.width.map_or(usize::MAX, |width| width.max(NARROWEST))
    }

    /// The columns left on this line.
    pub fn room(&self) -> usize {
        self.width().saturating_sub(self.column)
    }

    /// Leaves a blank line after the part before.
    pub fn start_part(&mut self) {
        if std::mem::replace(&mut self.started, true) {
            self.end_line();
        }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Page {
        let (text, width) = measured(text);
        self.column += width;
        if self.options.color && !text.is_empty() {
            _ = write!(self.text, "{style}{text}{style:#}");
        } else {
            self.text.push_str(&text);
        }
        self
    }

    pub fn pad(&mut self, columns: usize) -> &mut Page {
        self.text.extend(iter::repeat_n(' ', columns));
        self.column += columns;
        self
    }

    pub fn end_line(&mut self) -> &mut Page {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
        self.column = 0;
        self
    }

    /// Adds a piece after `gap` spaces, or on the next line at `indent` if it does not fit.
    pub fn piece(&mut self, style: Style, text: &str, gap: usize, indent: usize) -> &mut Page {
        if self.column > indent && gap + shown_width(text) > self.room() {
            self.end_line();
        }
        self.pad(if self.column > indent { gap } else { indent - self.column });
        let room = self.room();
        self.put(style, &shortened(text, room))
    }

    /// Adds words, and goes on at `indent` when the line is full.
    pub fn flow(&mut self, style: Style, text: &str, indent: usize) -> &mut Page {
        if self.options.width.is_none() {
            return self.piece(style, text, 1, indent);
        }
        // A number keeps its unit.
        let breaks = text.match_indices(' ').map(|(at, _)| at).filter(|&at| !text[at..].starts_with(" ms"));
        let mut start = 0;
        for end in breaks.chain([text.len()]) {
            self.piece(style, text[start..end].trim_start(), 1, indent);
            start = end;
        }
        self
    }

    pub fn blocks(&mut self, blocks: &[Block]) {
        const INDENT: usize = 2;
        for block in blocks {
            match block {
                Block::Title(text) => _ = self.flow(BOLD, text, 0).end_line(),
                Block::Heading(text) => _ = self.end_line().flow(BOLD, text, 0).end_line(),
                Block::Paragraph(text) => _ = self.flow(PLAIN, text, INDENT).end_line(),
                Block::Warning(text) => _ = self.flow(WARNING, text, INDENT).end_line(),
                Block::Table(rows) => table::draw(self, rows, INDENT),
                Block::Drawing(lines) => lines.iter().for_each(|line| _ = self.pad(INDENT).put(PLAIN, line).end_line()),
                Block::Facts(facts) => {
                    let labels = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
                    for (label, value) in facts {
                        self.pad(INDENT).put(DIM, label).flow(PLAIN, value, INDENT + labels + 2).end_line();
                    }
                }
            }
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// Writes what has been drawn so far.
    pub fn send(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}

pub fn shown_width(text: &str) -> usize {
    measured(text).1
}

/// Text as it is shown, and its width. Nearly all is plain ASCII, which needs no look-ups.
fn measured(text: &str) -> (Cow<'_, str>, usize) {
    if text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
        return (text.into(), text.len());
    }
    let text = printable(text);
    let width = text.width();
    (text, width)
}

/// Cuts the middle out of text that is too wide. The first word stays, and as much as fits of the end, which says most.
pub fn shortened(text: &str, columns: usize) -> Cow<'_, str> {
    const BREAKS: [char; 5] = ['.', ' ', '/', '\\', '-'];
    let (text, width) = measured(text);
    if width <= columns {
        return text;
    }
    let head = text.split_once(BREAKS).map(|(word, _)| word).filter(|word| word.width() < columns / 3).unwrap_or("");
    let mut room = columns.saturating_sub(head.width() + 1);
    let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
    let tail = &text[text.len() - text.chars().rev().take_while(fits).map(char::len_utf8).sum::<usize>()..];
    let whole_words = tail.split_once(BREAKS).map(|(_, rest)| rest).filter(|rest| rest.len() > tail.len() * 2 / 3);
    format!("{head}…{}", whole_words.unwrap_or(tail)).into()
}
