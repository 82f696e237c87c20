//! `ai-render`: records, for people and for other programs.

mod destination;
mod filters;
mod formats;

use std::{collections::BTreeMap, path::PathBuf};

use aiprof_core::{profile::Filtered, record::Record, text::counted};
use aiprof_render::{Format, Options};
use anyhow::bail;

pub(crate) use self::filters::percentage;
use self::{destination::Destination, filters::FilterFlags};
use crate::shell::{CommonFlags, Exit, Inputs, Output, Tool, messages};

const EXAMPLES: &str = "\
Examples:
  ai-list requests --slower-than 3s | ai-hotpath | ai-render
  ai-hotpath --all trace.nettrace.zip | ai-render -o report.html
  ai-hotpath --all trace.nettrace.zip | ai-merge --by all | ai-render --callers 'String.Concat'
  ai-diff before.ndjson after.ndjson | ai-render --format markdown";

/// Show records as trees, tables and flame graphs, or export them
#[derive(clap::Parser)]
#[command(name = "ai-render", version, after_help = EXAMPLES)]
pub struct Render {
    /// Files of records [default: stdin]
    files: Vec<String>,
    /// What to write [default: by the extension of -o, or tree]
    #[arg(short, long, value_parser = formats::parser(), ignore_case = true, conflicts_with = "json")]
    format: Option<Format>,
    /// Write to this file, which is replaced only once the new one is whole
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show every framework frame; exports always have them
    #[arg(long)]
    framework: bool,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Render {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let path = self.output.as_deref().filter(|path| path.as_os_str() != "-");
        let format = match (self.format, path) {
            (Some(format), _) => format,
            _ if self.common.json => Format::Ndjson,
            (None, Some(path)) => formats::by_extension(path)?,
            (None, None) => Format::Tree,
        };
        let inputs = Inputs::files(&self.files, "records from another ai-* tool, on stdin or in files")?;
        let mut destination = Destination::open(path, &self.files)?;
        if format == Format::Pprof && destination.is_terminal() {
            bail!(Exit::Usage("pprof is binary, so it is not written to a terminal; add -o profile.pb.gz".into()));
        }

        let mut filter = self.filters.filter();
        let mut renderer = format.renderer(Options {
            framework: self.framework,
            wanted: filter.focus.iter().chain(&filter.callers).cloned().collect(),
            filters: filters::caption(&filter),
            min_percent: filter.min_percent.take_if(|_| format.has_rows()),
            ..if path.is_none() { Output::text_options() } else { Options::default() }
        });
        let (mut shown, mut filtered, mut unshown) = (0, Filtered::default(), BTreeMap::<String, u64>::new());
        for mut record in inputs.records() {
            if !format.shows(&record) || path.is_some() && matches!(record, Record::Token(_)) {
                *unshown.entry(record.kind().into()).or_default() += 1;
                continue;
            }
            let is_left = match &mut record {
                Record::Profile(profile) => filter.apply(profile, &mut filtered),
                Record::Change(change) => filter.apply_to_change(change, &mut filtered),
                _ => true,
            };
            if is_left {
                shown += 1;
                destination.write(|out| renderer.add(record, out))?;
            }
        }
        if shown > 0 {
            destination.write(|out| renderer.finish(out))?;
        }
        if shown > 0 || filtered.dropped_records > 0 {
            filters::report(&filter, &filtered);
        }
        report_unshown(&unshown, shown)?;
        destination.close(shown > 0)
    }
}

/// It is an error when nothing at all could be shown.
fn report_unshown(unshown: &BTreeMap<String, u64>, shown: u64) -> anyhow::Result<()> {
    for (kind, &count) in unshown {
        let records = counted(count, &format!("{kind} record"));
        let message = match kind.as_str() {
            "token" => format!("left out {records}: a token is never written to a file or an export"),
            "trace" | "request" => format!("left out {records}: this format needs profiles, which ai-hotpath makes"),
            _ => format!("left out {records}, which this format cannot show; --format table can"),
        };
        if shown == 0 && kind != "token" {
            bail!(message);
        }
        messages::left_out(message);
    }
    Ok(())
}
