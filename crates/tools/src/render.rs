//! `ai-render`: records, for people and for other programs.

use std::io::Write;

use aiprof_render::{Options, Renderer, Text};

use crate::shell::{CommonFlags, Inputs, Output, Tool};

/// Show records as trees and tables
#[derive(clap::Parser)]
#[command(name = "ai-render", version)]
pub struct Render {
    /// Files of records [default: stdin]
    files: Vec<String>,
    /// Show every framework frame
    #[arg(long)]
    framework: bool,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Render {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let mut text = Text::new(Options { framework: self.framework, ..Output::text_options() });
        let mut out = anstream::stdout();
        for record in Inputs::files(&self.files, "records from another ai-* tool")?.records() {
            text.add(&record, &mut out)?;
        }
        text.finish(&mut out)?;
        Ok(out.flush()?)
    }
}
