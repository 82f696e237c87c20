//! `ai-inspect`: what a trace file is and holds.

use std::{collections::HashSet, path::PathBuf};

use aiprof_core::{ndjson::Item, record::Record};
use aiprof_trace::{Options, Trace};
use anyhow::{Context, anyhow};

use crate::shell::{AppCodeFlags, CommonFlags, Input, Inputs, Output, Tool, messages};

const EXAMPLES: &str = "Examples:
  ai-inspect trace.nettrace.zip
  ai-list --app shop-insights --limit 1 | ai-fetch | ai-inspect";

/// Say what a trace file is and holds: requests, GC, allocations, exceptions, JIT, contention and a timeline
#[derive(clap::Parser)]
#[command(name = "ai-inspect", version, after_help = EXAMPLES)]
pub struct Inspect {
    /// Trace files [default: records from ai-fetch on stdin]
    files: Vec<String>,
    #[command(flatten)]
    app_code: AppCodeFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Inspect {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let options = Options { app_code: self.app_code.rule(), ..Options::default() };
        let mut output = Output::new(&self.common);
        let mut seen = HashSet::new();
        for input in Inputs::words(&self.files, "a trace file, or records from ai-fetch")? {
            let trace = match path_of(input) {
                // Several requests often share a trace.
                Ok(path) if !seen.insert(path.clone()) => continue,
                Ok(path) => Trace::read(&path, &options).with_context(|| path.display().to_string()),
                Err(error) => Err(error),
            };
            match trace {
                Ok(mut trace) => output.write(trace.summary())?,
                Err(error) => messages::fail(&error),
            }
        }
        Ok(output.finish()?)
    }
}

fn path_of(Input { item, origin }: Input) -> anyhow::Result<PathBuf> {
    let path = match item {
        Item::Word(path) => Some(path.into()),
        Item::Record(Record::Trace(trace)) => trace.path,
        Item::Record(Record::Request(request)) => request.path,
        Item::Record(Record::Profile(profile)) => profile.path,
        Item::Record(_) => None,
    };
    path.ok_or_else(|| anyhow!("{origin}: the record has no `path`; pipe it through ai-fetch first"))
}
