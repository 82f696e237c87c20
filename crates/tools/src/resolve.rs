//! `ai-resolve`: filling in the IDs of apps and traces.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use aiprof_azure::{AppId, AppName, ErrorKind, ResourceId};
use aiprof_core::{
    location::Location,
    ndjson::Item,
    record::{App, Record},
};
use anyhow::{Context as _, bail};

use crate::{
    azure::{AzureFlags, Context, Failures, Subject, Wanted, name_of, notes},
    shell::{CommonFlags, Input, Inputs, Output, Tool, in_order, messages},
};

const EXAMPLES: &str = "\
Examples:
  ai-list --app shop-insights | ai-resolve | ai-fetch -o traces
  ai-resolve --app shop-insights --save-notes    # later commands in this folder need no --app";

/// Fill in the IDs of an app, or of traces
///
/// The service lists most traces without an artifact ID. This finds it, and the location of the slowest request,
/// in the profiler's events.
#[derive(clap::Parser)]
#[command(name = "ai-resolve", version, after_help = EXAMPLES)]
pub struct Resolve {
    /// Location IDs or apps [default: records on stdin, or else --app]
    #[arg(value_name = "ID")]
    operands: Vec<String>,
    /// Record the app in investigation-notes.md
    #[arg(long)]
    save_notes: bool,
    /// How many records to work on at once
    #[arg(short, long, default_value = "8", value_name = "N", value_parser = crate::azure::jobs)]
    jobs: usize,
    #[command(flatten)]
    azure: AzureFlags,
    #[command(flatten)]
    common: CommonFlags,
}

enum Task {
    App(AppName, Box<App>),
    Trace(Subject),
}

/// A record that can be downloaded as it is goes on even if looking up the rest of it failed.
struct Resolved {
    record: Option<Record>,
    failure: Option<anyhow::Error>,
}

impl Tool for Resolve {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let context = Arc::new(Context::new(&self.azure)?);
        let (mut output, mut failures) = (Output::new(&self.common), Failures::default());
        let (mut apps, mut had_input) = (Vec::<AppId>::new(), false);
        let mut send = |Resolved { record, failure }| -> anyhow::Result<()> {
            failure.map_or(Ok(()), |error| failures.report(error))?;
            let Some(record) = record else { return Ok(()) };
            let app_id = serde_json::to_value(&record)?["app_id"].as_str().and_then(|id| id.parse().ok());
            apps.extend(app_id.filter(|id| !apps.contains(id)));
            Ok(output.write(record)?)
        };
        let at_terminal = self.operands.is_empty() && io::stdin().is_terminal();
        if !at_terminal {
            let (reader, worker) = (context.clone(), context.clone());
            let tasks = Inputs::words(&self.operands, "")?.filter_map(move |input| task(input, &reader).transpose());
            for resolved in in_order(tasks, self.jobs, move |task| resolve(task, &worker)) {
                had_input = true;
                send(resolved)?;
            }
        }
        if !had_input && (at_terminal || self.save_notes || context.has_app_flag() || context.piped_app().is_some()) {
            send(resolve(context.app(None).map(|app| Task::App(app, Box::default())), &context))?;
        }
        output.finish()?;
        if self.save_notes { save_notes(&apps, &context) } else { Ok(()) }
    }
}

fn task(Input { item, origin }: Input, context: &Context) -> anyhow::Result<Option<Task>> {
    let task = match item {
        Item::Record(record @ Record::Token(_)) => {
            context.accept(&record);
            return Ok(None);
        }
        Item::Record(Record::App(app)) => name_of(&app).map(|name| {
            context.accept(&Record::App(app.clone()));
            Task::App(name, app)
        }),
        Item::Word(word) if !Location::looks_like(&word) => {
            word.parse().map(|name| Task::App(name, Box::default())).map_err(anyhow::Error::from)
        }
        item => Subject::of(item, context).map(Task::Trace),
    };
    task.map(Some).context(origin)
}

fn resolve(task: anyhow::Result<Task>, context: &Context) -> Resolved {
    let outcome = task.and_then(|task| match task {
        Task::App(name, app) => Ok((describe_app(&name, *app, context)?.into(), None)),
        Task::Trace(mut subject) => {
            let label = subject.wanted.label();
            let filled = fill_ids(&mut subject, context).context(label);
            let usable = matches!(&subject.wanted, Wanted::Trace(trace) if trace.artifact_id.is_some());
            match filled {
                Err(error) if !usable && subject.wanted.location().is_none() => Err(error),
                filled => Ok((subject.wanted.into(), filled.err())),
            }
        }
    });
    match outcome {
        Ok((record, failure)) => Resolved { record: Some(record), failure },
        Err(error) => Resolved { record: None, failure: Some(error) },
    }
}

fn fill_ids(subject: &mut Subject, context: &Context) -> aiprof_azure::Result<()> {
    let app = subject.settle_app(context)?;
    let Wanted::Trace(trace) = &mut subject.wanted else { return Ok(()) };
    if trace.trigger_time.is_none() {
        context.resolver.describe(&app, trace, None)?;
    }
    if trace.artifact_id.is_none() || trace.trace_location_id.is_none() {
        context.resolver.fill_ids(&app, trace)?;
    }
    Ok(())
}

fn describe_app(name: &AppName, given: App, context: &Context) -> anyhow::Result<App> {
    if given.app_id.is_some() && given.resource_id.is_some() && given.name.is_some() {
        return Ok(given);
    }
    match (context.component(name), name) {
        (Ok(component), _) => Ok(App { cut: given.cut, extra: given.extra, ..component.record() }),
        // An app ID serves even someone who may not read the resource.
        (Err(error), AppName::Id(id)) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Denied) => {
            messages::left_out(format!("the app's name and resource ID are unknown: {error}"));
            Ok(App { app_id: Some(id.to_string()), ..given })
        }
        (Err(error), _) => Err(error.into()),
    }
}

fn save_notes(apps: &[AppId], context: &Context) -> anyhow::Result<()> {
    let [app_id] = apps else {
        bail!("{} holds one app and {} were resolved, so it is left as it was", notes::FILE, apps.len())
    };
    let resource: Option<ResourceId> =
        context.component(&AppName::Id(app_id.clone())).ok().map(|component| component.id);
    notes::save(app_id, resource.as_ref())?;
    messages::note(format!("saved the app in {}", notes::FILE));
    Ok(())
}
