//! `ai-profiler now`. "Profile now" has no published API, so a person presses it and this waits for the trace.

use std::{
    thread,
    time::{Duration, Instant},
};

use aiprof_azure::{AppId, AppName, ErrorKind, Resolver, Window, same_session};
use aiprof_core::{record::Trace, text::counted};
use anyhow::bail;
use jiff::{SignedDuration, Timestamp};

use crate::{
    azure::{Context, progress::Board},
    shell::messages,
};

/// The button may have been pressed just before the command, and clocks differ.
const HEAD_START: SignedDuration = SignedDuration::from_mins(3);

pub fn wait_for_traces(
    context: &Context,
    name: &AppName,
    role: Option<&str>,
    timeout: Duration,
) -> anyhow::Result<Vec<Trace>> {
    let (app, started, since) = (context.app_id(name)?, Instant::now(), Timestamp::now() - HEAD_START);
    let recent = || context.azure.traces(&app, Window { since, until: Timestamp::now() + HEAD_START });
    let old = recent()?;
    show_steps(context, name);

    let board = Board::new(|stages: &[&&str]| stages[0].to_string());
    let entry = board.enter("waiting for the trace");
    let mut unresolved = 0;
    while let Some(left) = timeout.checked_sub(started.elapsed()) {
        thread::sleep((started.elapsed() / 4).clamp(Duration::from_secs(1), Duration::from_secs(15)).min(left));
        let mut new = match recent() {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                messages::note(format!("still waiting, though {error}"));
                continue;
            }
            listed => listed?,
        };
        new.retain(|trace| !old.iter().any(|old| same_session(old, trace)));
        new.retain(|trace| {
            role.is_none_or(|role| trace.role_name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(role)))
        });
        unresolved = fill_ids(context, &app, &mut new)?;
        if unresolved > 0 {
            entry.set("the trace is listed; waiting for its IDs");
        }
        // One instance's events may never come, which must not cost the others' traces.
        if !new.is_empty() && (unresolved == 0 || started.elapsed() >= timeout) {
            new.sort_by_key(|trace| std::cmp::Reverse(trace.trigger_time));
            let trigger = new[0].trigger.as_deref().unwrap_or("unknown");
            messages::note(format!(
                "{} came (trigger: {trigger}); other instances' may follow in ai-list",
                counted(new.len(), "new trace")
            ));
            if unresolved > 0 {
                messages::left_out(format!("{unresolved} more had no IDs in time; try `ai-list | ai-fetch` later"));
            }
            return Ok(new);
        }
    }
    let what = if unresolved > 0 { "a new trace is listed, but its IDs did not come" } else { "no new trace came" };
    bail!("{what} in {timeout:?}; look with ai-list later, or check the profiler with `ai-profiler status`")
}

/// Keeps the traces that can be downloaded, and counts those that cannot be yet.
fn fill_ids(context: &Context, app: &AppId, traces: &mut Vec<Trace>) -> anyhow::Result<usize> {
    // A resolver remembers what it has loaded, so each look needs a new one.
    let resolver = Resolver::new(context.azure.clone());
    for trace in traces.iter_mut().filter(|trace| trace.artifact_id.is_none()) {
        match resolver.fill_ids(app, trace) {
            Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Unavailable) => {
                return Err(error.into());
            }
            _ => {}
        }
    }
    Ok(traces.extract_if(.., |trace| trace.artifact_id.is_none() && trace.trace_location_id.is_none()).count())
}

/// Nothing happens unless these are followed, so `-q` does not hide them.
fn show_steps(context: &Context, name: &AppName) {
    let portal = context.azure.cloud.portal();
    let page = match context.component(name) {
        Ok(app) => {
            let tenant = app.tenant.map(|tenant| format!("@{tenant}/")).unwrap_or_default();
            format!("{portal}/#{tenant}resource{}/performance", app.id.to_string().replace(' ', "%20"))
        }
        Err(_) => format!("{portal}, find the app's Application Insights resource, and choose Performance"),
    };
    messages::left_out(format!("1. open {page}"));
    messages::left_out("2. choose Profiler, then Profile now");
    messages::left_out("3. send the app traffic for the next two minutes; the trace comes 5 to 10 minutes later");
}
