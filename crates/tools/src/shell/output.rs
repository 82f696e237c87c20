//! Stdout: NDJSON for a pipe.

use std::io::{self, Write};

use aiprof_core::{ndjson, record::Record};

use super::CommonFlags;

/// Where a tool's records go.
pub struct Output {
    line: Vec<u8>,
}

impl Output {
    pub fn new(_flags: &CommonFlags) -> Output {
        Output { line: Vec::new() }
    }

    /// Sends a record on at once, so that the next tool can start on it.
    pub fn write(&mut self, record: impl Into<Record>) -> io::Result<()> {
        self.line.clear();
        ndjson::write(&mut self.line, &record.into())?;
        io::stdout().write_all(&self.line)
    }

    pub fn finish(self) -> io::Result<()> {
        io::stdout().flush()
    }
}
