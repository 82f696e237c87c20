//! Stdout: NDJSON for a pipe, and on a terminal what `ai-render` would show.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use aiprof_core::{ndjson, record::Record};
use aiprof_render::{Format, Options, Renderer};
use anstream::{AutoStream, ColorChoice};

use super::{CommonFlags, messages::BARS};

/// Where a tool's records go.
pub struct Output {
    /// None when they go out as NDJSON.
    view: Option<Box<dyn Renderer>>,
    pending: Vec<u8>,
}

impl Output {
    pub fn new(flags: &CommonFlags) -> Output {
        let view = (!flags.json && io::stdout().is_terminal()).then(|| Format::Tree.renderer(Self::text_options()));
        Output { view, pending: Vec::new() }
    }

    /// The width and colour that suit stdout. `COLUMNS` gives a width to a pipe, which has none.
    pub fn text_options() -> Options {
        let terminal = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let width = terminal.or_else(|| env::var("COLUMNS").ok()?.parse().ok());
        Options { width, color: AutoStream::choice(&io::stdout()) != ColorChoice::Never, ..Options::default() }
    }

    /// Sends a record on at once, so that the next tool can start on it. Only a table waits, for its last row.
    pub fn write(&mut self, record: impl Into<Record>) -> io::Result<()> {
        match &mut self.view {
            Some(view) => view.add(record.into(), &mut self.pending)?,
            None => ndjson::write(&mut self.pending, &record.into())?,
        }
        self.send()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end()
    }

    fn end(&mut self) -> io::Result<()> {
        if let Some(view) = &mut self.view {
            view.finish(&mut self.pending)?;
        }
        self.send()?;
        io::stdout().flush()
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = match self.view {
            _ if self.pending.is_empty() => Ok(()),
            Some(_) => BARS.suspend(|| anstream::stdout().write_all(&self.pending)),
            None if io::stdout().is_terminal() => BARS.suspend(|| io::stdout().write_all(&self.pending)),
            None => io::stdout().write_all(&self.pending),
        };
        self.pending.clear();
        sent
    }
}

impl Drop for Output {
    /// A tool that ends with an error still shows the rows that it had.
    fn drop(&mut self) {
        _ = self.end();
    }
}
