//! Hot paths that the service computes.

use std::{
    sync::{Once, OnceLock},
    time::Duration,
};

use aiprof_azure::dataplane::{AnalysisOptions, Stage};
use aiprof_core::{
    ndjson::Item,
    profile::{AppCode, Profile},
    record::{Record, Request, SlowestRequest, Trace},
    text::counted,
};
use anyhow::{Context as _, anyhow, bail, ensure};

use crate::{
    azure::{AzureFlags, Context, Subject, Wanted, duration, jobs, progress::Board},
    shell::messages,
};

/// Below this the service has too few samples for its tree to be trusted.
const SHORT_REQUEST_MS: f64 = 100.0;
/// An analysis is mostly waiting, so many can be in hand at once.
const DEFAULT_JOBS: usize = 32;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "From the service")]
pub struct ServiceFlags {
    /// How long to wait for each analysis
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = duration)]
    timeout: Duration,
    /// Load every node, not only the hot path and those worth 1% or more
    #[arg(long)]
    full: bool,
    /// How many analyses to wait for at once
    #[arg(short, long, default_value_t = DEFAULT_JOBS, value_name = "N", value_parser = jobs)]
    jobs: usize,
    #[command(flatten)]
    azure: AzureFlags,
}

impl ServiceFlags {
    pub fn jobs(&self) -> usize {
        self.jobs
    }
}

/// Asks the service for profiles. It does no I/O until it is asked for one.
pub struct Service {
    azure: AzureFlags,
    /// Made when it is first needed, so that nothing wrong with the sign-in or the proxy can stop a local analysis.
    context: OnceLock<Result<Context, String>>,
    options: AnalysisOptions,
    app_code: AppCode,
    board: Board<Stage>,
    short_note: Once,
}

impl Service {
    pub fn new(flags: &ServiceFlags, framework: bool, app_code: AppCode) -> anyhow::Result<Service> {
        let options = AnalysisOptions { framework, full: flags.full, timeout: flags.timeout };
        let (azure, context) = (flags.azure.clone(), OnceLock::new());
        Ok(Service {
            azure,
            context,
            options,
            app_code,
            board: Board::new(sum_up).making_way(),
            short_note: Once::new(),
        })
    }

    /// Takes in a token or app record, in input order. False for any other kind.
    pub fn accept(&self, record: &Record) -> bool {
        matches!(record, Record::Token(_) | Record::App(_))
            && self.context().is_ok_and(|context| context.accept(record))
    }

    /// The profile of a request, or of a trace's slowest one. An error names the record.
    pub fn profile(&self, item: Item) -> anyhow::Result<Profile> {
        let subject = Subject::of(item, self.context()?)?;
        let label = subject.wanted.label();
        let entry = self.board.enter(Stage::Starting);
        let request = self.request_of(subject).with_context(|| label.clone())?;
        self.analyse(request, &label, &|stage| entry.set(stage)).context(label)
    }

    fn context(&self) -> anyhow::Result<&Context> {
        let context = self.context.get_or_init(|| Context::new(&self.azure).map_err(|error| format!("{error:#}")));
        context.as_ref().map_err(|message| anyhow!("{message}"))
    }

    fn request_of(&self, mut subject: Subject) -> anyhow::Result<Request> {
        let app = subject.settle_app(self.context()?)?;
        let mut trace = match subject.wanted {
            Wanted::Request(request) => return Ok(*request),
            Wanted::Trace(trace) => *trace,
        };
        if trace.trace_location_id.as_ref().is_none_or(|location| location.request.is_none()) {
            self.context()?.resolver.fill_ids(&app, &mut trace)?;
            ensure!(
                trace.slowest_request.is_some(),
                "no sampled request is known in it, and the service analyses only requests; \
                 `ai-fetch | ai-hotpath` analyses the whole trace on this machine"
            );
        }
        let SlowestRequest { timestamp, operation, request_id, operation_id, .. } =
            trace.slowest_request.unwrap_or_default();
        let Trace { app_id, role_name, role_instance, trace_location_id, cut, .. } = trace;
        Ok(Request {
            app_id,
            timestamp,
            operation,
            request_id,
            operation_id,
            role_name,
            role_instance,
            trace_location_id,
            cut,
            ..Request::default()
        })
    }

    fn analyse(&self, request: Request, label: &str, tell: &dyn Fn(Stage)) -> anyhow::Result<Profile> {
        let location = request.trace_location_id.as_ref();
        let Some((location, span)) = location.and_then(|location| Some((location, location.request.clone()?))) else {
            bail!("it has no trace_location_id that names a request; take it from `ai-list requests`");
        };
        let analysis = self.context()?.azure.analyse(location, self.options, tell)?;
        if analysis.framework != self.options.framework {
            let (failed, worked) = if analysis.framework { ("without", "with") } else { ("with", "without") };
            messages::left_out(format!(
                "{label}: the analysis {failed} framework frames failed, so this one is {worked} them"
            ));
        }
        let profile = analysis.tree.profile(request.operation.as_deref().unwrap_or("request"), &self.app_code);
        if profile.wall_ms < SHORT_REQUEST_MS {
            self.short_note.call_once(|| {
                messages::note(
                    "a request under 100 ms may be too short to have enough samples; --slower-than picks longer ones",
                );
            });
        }
        Ok(Profile {
            app_id: request.app_id,
            role_name: request.role_name,
            role_instance: request.role_instance.or(profile.role_instance),
            timestamp: request.timestamp.or(Some(span.start)),
            operation: request.operation,
            request_id: request.request_id,
            operation_id: request.operation_id,
            activity: Some(span.activity),
            cut: request.cut,
            trace_location_id: request.trace_location_id,
            ..profile
        })
    }
}

fn sum_up(stages: &[&Stage]) -> String {
    let (mut counts, mut loaded) = ([0; 3], 0);
    for stage in stages {
        match stage {
            Stage::Starting => counts[0] += 1,
            Stage::Analysing => counts[1] += 1,
            Stage::Loading { nodes } => (counts[2], loaded) = (counts[2] + 1, loaded + nodes),
        }
    }
    let phrases = [
        format!("sending {}", counted(counts[0], "request")),
        format!("the service is analysing {}, which can take two minutes", counted(counts[1], "request")),
        format!("loading {} ({loaded} nodes so far)", counted(counts[2], "tree")),
    ];
    counts
        .into_iter()
        .zip(phrases)
        .filter(|(count, _)| *count > 0)
        .map(|(_, phrase)| phrase)
        .collect::<Vec<_>>()
        .join("; ")
}
