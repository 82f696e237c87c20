//! `ai-list`: what the service holds.

mod pick;
mod requests;

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use aiprof_azure::{AppId, AppName, Window};
use aiprof_core::{
    record::{Insight, Record, Trace},
    text::counted,
};
use anyhow::Context as _;

use self::requests::RequestFlags;
use crate::{
    azure::{AzureFlags, Context, Failures, WindowFlags, prompt::Terminal, usage},
    shell::{CommonFlags, LimitFlags, Output, Tool, in_order, messages},
};

const DEFAULT_DAYS: i32 = 7;
/// An ID from a ticket is worth finding even when it is old.
const DAYS_FOR_AN_ID: i32 = 30;
const MOST_NAMED: usize = 20;

const EXAMPLES: &str = "\
Examples:
  ai-list --app shop-insights | ai-fetch -o traces
  ai-list requests --slower-than 3s | ai-hotpath | ai-render
  ai-list requests --operation checkout --around 02:10 | ai-fetch | ai-hotpath
  ai-list requests --id 16cc50baf7736285f5f23e6bf1d1e87f | ai-hotpath";

/// List an app's traces, profiled requests or findings, or your apps
#[derive(clap::Parser)]
#[command(name = "ai-list", version, after_help = EXAMPLES)]
pub struct List {
    #[arg(value_enum, default_value_t = What::Traces, ignore_case = true)]
    what: What,
    #[command(flatten)]
    window: WindowFlags,
    /// Only this cloud role
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// Only this instance
    #[arg(long, value_name = "NAME")]
    instance: Option<String>,
    /// Only sessions with this trigger
    #[arg(long, value_name = "NAME")]
    trigger: Option<String>,
    #[command(flatten)]
    limit: LimitFlags,
    /// Choose from the list at a prompt
    #[arg(long)]
    pick: bool,
    /// How many apps to list at once
    #[arg(short, long, default_value = "4", value_name = "N", value_parser = crate::azure::jobs)]
    jobs: usize,
    #[command(flatten)]
    requests: RequestFlags,
    #[command(flatten)]
    azure: AzureFlags,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    /// Profiling sessions, newest first
    Traces,
    /// Requests that have a trace, slowest first
    Requests,
    /// The service's own Code Optimizations findings, largest first
    Insights,
    /// The Application Insights resources that you can see
    Apps,
}

/// One app's listing.
struct Search<'a> {
    flags: &'a List,
    context: &'a Context,
    name: &'a AppName,
    app: AppId,
    window: Window,
}

impl Tool for List {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        self.refuse_idle_filters()?;
        let window = self.window.window(if self.requests.has_id() { DAYS_FOR_AN_ID } else { DEFAULT_DAYS })?;
        let no_terminal = || usage("--pick needs a terminal to ask at; choose with filters and --limit instead");
        let terminal = self.pick.then(|| Terminal::open().ok_or_else(no_terminal)).transpose()?;
        let (context, flags) = (Context::new(&self.azure)?, Arc::new(self));
        let mut records =
            if flags.what == What::Apps { apps(&context)? } else { flags.search_apps(context, window)? };

        sort(&mut records);
        let order = ["newest traces", "slowest requests", "largest findings", "first apps"][flags.what as usize];
        let cut = flags.limit.apply(&mut records, order);
        match terminal {
            Some(terminal) if !records.is_empty() => records = pick::choose(terminal, records)?,
            _ if cut => records.iter_mut().for_each(mark_cut),
            _ => {}
        }
        let mut output = Output::new(&flags.common);
        records.into_iter().try_for_each(|record| output.write(record))?;
        Ok(output.finish()?)
    }
}

impl List {
    /// A filter that did nothing would pass for one that matched everything.
    fn refuse_idle_filters(&self) -> anyhow::Result<()> {
        let of_sessions = self.instance.is_some() || self.trigger.is_some();
        Err(usage(match self.what {
            What::Requests => return Ok(()),
            _ if self.requests.is_set() => "--operation, --slower-than, --success and --id are for `ai-list requests`",
            What::Insights | What::Apps if of_sessions => "--instance and --trigger are for traces and requests",
            What::Apps if self.role.is_some() || self.window.is_set() => "apps have no role and no time to filter by",
            _ => return Ok(()),
        }))
    }

    fn search_apps(self: &Arc<List>, context: Context, window: Window) -> anyhow::Result<Vec<Record>> {
        let (apps, flags) = (context.apps()?, self.clone());
        let search = move |name: AppName| {
            let search = Search { app: context.app_id(&name)?, flags: &flags, context: &context, name: &name, window };
            search.run().with_context(|| format!("app {name}"))
        };
        let (mut records, mut failures) = (Vec::new(), Failures::default());
        for found in in_order(apps.into_iter(), self.jobs, search) {
            found.map(|found| records.extend(found)).or_else(|error| failures.report(error))?;
        }
        Ok(records)
    }
}

impl Search<'_> {
    fn run(&self) -> anyhow::Result<Vec<Record>> {
        Ok(match self.flags.what {
            What::Requests => self.requests()?.into_iter().map(Record::from).collect(),
            What::Insights => self.insights()?.into_iter().map(Record::from).collect(),
            _ => self.traces()?.into_iter().map(Record::from).collect(),
        })
    }

    /// The service's own role filter minds case, and could not say which roles there are.
    fn traces(&self) -> anyhow::Result<Vec<Trace>> {
        let List { role, instance, trigger, .. } = self.flags;
        let (mut traces, others): (Vec<_>, Vec<_>) =
            self.context.azure.traces(&self.app, self.window)?.into_iter().partition(|it| {
                passes(role, &it.role_name) && passes(instance, &it.role_instance) && passes(trigger, &it.trigger)
            });
        // The service was asked for whole seconds.
        traces.retain(|trace| trace.trigger_time.is_none_or(|time| self.window.contains(time)));
        if traces.is_empty() && others.is_empty() {
            self.say_none("traces", "try a longer --since; `ai-profiler status` says whether the profiler is on");
        } else if traces.is_empty() {
            let roles = some_of(others.iter().map(|it| &it.role_name));
            let instances = some_of(others.iter().map(|it| &it.role_instance));
            let triggers = some_of(others.iter().map(|it| &it.trigger));
            let there = counted(others.len(), "trace");
            self.say_none(
                "traces",
                &format!(
                    "try other filters on its {there} (roles: {roles}; instances: {instances}; triggers: {triggers})"
                ),
            );
        }
        Ok(traces)
    }

    fn insights(&self) -> anyhow::Result<Vec<Insight>> {
        let mut insights = self.context.azure.insights(&self.app, self.window)?;
        insights.retain(|insight| passes(&self.flags.role, &insight.role_name));
        if insights.is_empty() {
            self.say_none("findings", "try a longer --since, or `ai-list requests | ai-hotpath`");
        }
        Ok(insights)
    }

    fn say_none(&self, what: &str, advice: &str) {
        let List { role, instance, trigger, requests, .. } = self.flags;
        let filters = [("role", role.clone()), ("instance", instance.clone()), ("trigger", trigger.clone())];
        let spell = |(flag, value): (&str, Option<String>)| Some(format!(" --{flag} {}", value?));
        let filters: String = filters.into_iter().chain(requests.values()).filter_map(spell).collect();
        let with = if filters.is_empty() { "" } else { " with" };
        messages::note(format!("no {what} in app {} {}{with}{filters}; {advice}", self.name, self.window));
    }
}

fn apps(context: &Context) -> anyhow::Result<Vec<Record>> {
    context.read_piped_apps()?;
    let components = match context.has_app_flag() {
        true => vec![context.component(&context.app(None)?)?],
        false => context.azure.components()?,
    };
    if components.is_empty() {
        messages::note(
            "you can see no Application Insights resource; try another --tenant, or ask for the Reader role",
        );
    }
    Ok(components.iter().map(|component| component.record().into()).collect())
}

fn passes(filter: &Option<String>, value: &Option<String>) -> bool {
    filter
        .as_ref()
        .is_none_or(|wanted| value.as_ref().is_some_and(|value| value.to_lowercase() == wanted.trim().to_lowercase()))
}

/// The first few of the distinct values, for a hint.
fn some_of<'a>(values: impl Iterator<Item = &'a Option<String>>) -> String {
    let distinct: BTreeSet<&str> = values.flatten().map(String::as_str).collect();
    let named = distinct.iter().take(MOST_NAMED).copied().collect::<Vec<_>>().join(", ");
    match distinct.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Ties are broken, since the services promise no order and a listing should not change between runs.
fn sort(records: &mut [Record]) {
    let thousandths = |value: Option<f64>| value.map(|value| (value * 1000.0) as i64);
    records.sort_by_cached_key(|record| match record {
        Record::Trace(it) => (Reverse((None, it.trigger_time)), it.role_instance.clone()),
        Record::Request(it) => (Reverse((thousandths(it.duration_ms), it.timestamp)), it.request_id.clone()),
        Record::Insight(it) => (Reverse((thousandths(it.value), it.timestamp)), it.function.clone()),
        Record::App(it) => (Reverse((None, None)), it.name.as_ref().map(|name| name.to_lowercase())),
        _ => Default::default(),
    });
}

fn mark_cut(record: &mut Record) {
    match record {
        Record::Trace(trace) => trace.cut = true,
        Record::Request(request) => request.cut = true,
        Record::Insight(insight) => insight.cut = true,
        Record::App(app) => app.cut = true,
        _ => {}
    }
}
