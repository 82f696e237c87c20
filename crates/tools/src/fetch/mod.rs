//! `ai-fetch`: downloading traces.

mod archive;
mod name;
mod part;

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::Arc,
};

use aiprof_azure::{AppId, Memo};
use aiprof_core::{
    ndjson::Item,
    record::{Record, Trace},
    text::counted,
};
use anyhow::{Context as _, anyhow};
use indicatif::HumanBytes;

use self::archive::Archive;
use crate::{
    azure::{AzureFlags, Context, Failures, Subject, Wanted, progress::Board},
    shell::{CommonFlags, Input, Inputs, Output, Tool, in_order, messages},
};

const EXAMPLES: &str = "\
Examples:
  ai-list --app shop-insights --all | ai-fetch -o traces
  ai-list requests --slower-than 3s | ai-fetch | ai-hotpath | ai-render -o report.html";

/// Download traces
///
/// Each is saved as trace-ROLE-INSTANCE-TIME.FORMAT[.zip], with its record beside it. A file gets that name only
/// when it is whole, and one that is there is not fetched again.
#[derive(clap::Parser)]
#[command(name = "ai-fetch", version, after_help = EXAMPLES)]
pub struct Fetch {
    /// Location or artifact IDs [default: trace or request records on stdin]
    #[arg(value_name = "ID")]
    operands: Vec<String>,
    /// The folder to save them in
    #[arg(short, long, default_value = ".", value_name = "DIR")]
    output: PathBuf,
    /// How many to download at once
    #[arg(short, long, default_value = "16", value_name = "N", value_parser = crate::azure::jobs)]
    jobs: usize,
    #[command(flatten)]
    azure: AzureFlags,
    #[command(flatten)]
    common: CommonFlags,
}

struct Fetcher {
    context: Context,
    archive: Archive,
    /// Requests that share a trace share its download, or the reason why there is none.
    outcomes: Memo<[Option<String>; 5], Trace, String>,
    board: Board<(u64, Option<u64>)>,
}

impl Tool for Fetch {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let inputs = Inputs::words(&self.operands, "IDs, or records from ai-list")?;
        let (context, archive) = (Context::new(&self.azure)?, Archive::open(&self.output)?);
        let fetcher = Arc::new(Fetcher { context, archive, outcomes: Memo::default(), board: Board::new(sum_up) });
        let reader = fetcher.clone();
        let subjects = inputs.filter_map(move |Input { item, origin }| match item {
            Item::Record(record) if reader.context.accept(&record) => None,
            item => Some(Subject::of(item, &reader.context).context(origin)),
        });
        let work = move |subject: anyhow::Result<Subject>| {
            let subject = subject?;
            let label = subject.wanted.label();
            fetcher.fetch(subject).context(label)
        };
        let (mut output, mut failures, mut first) = (Output::new(&self.common), Failures::default(), None);
        for fetched in in_order(subjects, self.jobs, work) {
            first = first.or_else(|| fetched.as_ref().ok()?.1.clone());
            failures.write(&mut output, fetched.map(|(record, _)| record))?;
        }
        output.finish()?;
        first.filter(|_| io::stdout().is_terminal()).inspect(|path| say_how_to_open(path));
        Ok(())
    }
}

impl Fetcher {
    fn fetch(&self, mut subject: Subject) -> anyhow::Result<(Record, Option<PathBuf>)> {
        let app = subject.settle_app(&self.context)?;
        let saved = match &mut subject.wanted {
            Wanted::Trace(trace) => {
                if trace.trigger_time.is_none() || trace.role_instance.is_none() || trace.format.is_none() {
                    self.context.resolver.describe(&app, trace, None)?;
                }
                let saved = self.save(&app, trace)?;
                trace.artifact_id = trace.artifact_id.take().or(saved.artifact_id);
                if trace.trace_location_id.is_none() {
                    (trace.trace_location_id, trace.slowest_request) = (saved.trace_location_id, saved.slowest_request);
                }
                (trace.path, trace.size_bytes) = (saved.path.clone(), saved.size_bytes);
                saved.path
            }
            Wanted::Request(request) => {
                let location = request.trace_location_id.clone();
                let mut trace = Trace {
                    app_id: request.app_id.clone(),
                    role_name: request.role_name.clone(),
                    role_instance: request.role_instance.clone(),
                    trace_location_id: Some(
                        location.context("it has no trace_location_id; take it from `ai-list requests`")?,
                    ),
                    ..Trace::default()
                };
                self.context.resolver.describe(&app, &mut trace, request.timestamp)?;
                let saved = self.save(&app, &trace)?;
                (request.path, request.size_bytes) = (saved.path.clone(), saved.size_bytes);
                saved.path
            }
        };
        Ok((subject.wanted.into(), saved))
    }

    fn save(&self, app: &AppId, trace: &Trace) -> anyhow::Result<Trace> {
        let Trace { app_id, role_name, role_instance, artifact_id, .. } = trace.clone();
        let key = [app_id, role_name, role_instance, artifact_id, trace.trigger_time.map(|time| time.to_string())];
        let saved = self.outcomes.get(key, || {
            let saved = self.archive.save(trace, |trace, file| {
                let entry = self.board.enter((0, None));
                if trace.artifact_id.is_none() && trace.trace_location_id.is_none() {
                    self.context.resolver.fill_ids(app, trace)?;
                }
                Ok(self.context.azure.download(app, trace, file, &|saved, total| entry.set((saved, total)))?)
            });
            saved.map_err(|error| format!("{error:#}"))
        });
        saved.map_err(|message| anyhow!(message))
    }
}

fn sum_up(downloads: &[&(u64, Option<u64>)]) -> String {
    let saved = downloads.iter().map(|(saved, _)| saved).sum();
    let total = downloads.iter().map(|(saved, total)| total.unwrap_or(*saved)).sum();
    format!("downloading {}: {} of {}", counted(downloads.len(), "trace"), HumanBytes(saved), HumanBytes(total))
}

fn say_how_to_open(path: &Path) {
    let here = std::env::current_dir().unwrap_or_default();
    let zipped = path.extension().is_some_and(|extension| extension == "zip");
    messages::note(format!("to read one here: ai-hotpath {}", path.strip_prefix(here).unwrap_or(path).display()));
    messages::note(format!(
        "PerfView and Visual Studio open it too{}",
        if zipped { ", once you extract the zip" } else { "" }
    ));
}
