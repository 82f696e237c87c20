//! `ai-profiler status`.

use std::thread;

use aiprof_azure::{
    AppName, ErrorKind, ResourceId, Window,
    arm::{Destination, Site, SiteSettings},
    query::Activity,
};
use aiprof_core::record::{ProfilerState, SiteCheck, Status};
use anyhow::Context as _;
use jiff::{SignedDuration, Timestamp};

use super::enable::{PROFILER_SETTINGS, tier_problem};
use crate::{azure::Context, shell::messages};

const LOOK_BACK: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A working profiler reports about once an hour.
const LONG_SILENCE: SignedDuration = SignedDuration::from_hours(24);

pub fn status(
    context: &Context,
    app: &AppName,
    site: Option<&ResourceId>,
    role: Option<&str>,
) -> anyhow::Result<Status> {
    let app_id = context.app_id(app)?;
    let now = Timestamp::now();
    let (activity, checks) = thread::scope(|scope| {
        let activity =
            scope.spawn(|| context.azure.activity(&app_id, Window { since: now - LOOK_BACK, until: now }, role));
        let checks = site.map_or_else(Vec::new, |site| check_site(context, app, site));
        (activity.join().expect("the query panicked"), checks)
    });
    let Activity { sessions, samples, latest } = activity.with_context(|| format!("app {app}"))?;
    let state = match (sessions, samples) {
        (0, 0) => ProfilerState::Off,
        (_, 0) => ProfilerState::NoSamples,
        _ => ProfilerState::Active,
    };
    let first_flaw = checks.iter().find(|check| check.ok == Some(false)).map(|check| check.name.as_str());
    let advice = match state {
        _ if checks.iter().any(|check| check.name == "tier" && check.ok == Some(false)) => {
            "Scale the site's plan up to Basic or above, and then run `ai-profiler enable --site`."
        }
        _ if first_flaw == Some("webjob") => {
            "The WebJob starts some minutes after the profiler is enabled. If it has had that long, restart the site."
        }
        _ if first_flaw == Some("connection") => {
            "If the site reports to another app, name that one with --app. Otherwise run `ai-profiler enable --site`."
        }
        _ if first_flaw.is_some() => "Run `ai-profiler enable --site`, which sets the settings and Always On.",
        ProfilerState::Off if site.is_some() => {
            "Nothing has been reported in 30 days, and nothing was found wrong with the site. \
             If the profiler was only just enabled, give it some traffic and try `ai-profiler now`."
        }
        ProfilerState::Off => {
            "Nothing has been reported in 30 days: the profiler is off, or it reports to another app. \
             Add --site to see why, or run `ai-profiler enable --site`."
        }
        _ if latest.is_some_and(|latest| now.duration_since(latest) > LONG_SILENCE) => {
            "The profiler has worked, but not for over a day. \
             Check that the app is running, and add --site to check it."
        }
        ProfilerState::NoSamples => {
            "The profiler runs but catches no requests, so enabling it again will not help. \
             Send the app traffic during `ai-profiler now`."
        }
        ProfilerState::Active => {
            "Run `ai-list requests | ai-hotpath` to see where the slowest requests spent their time."
        }
    };
    Ok(Status {
        app_id: Some(app_id.to_string()),
        state,
        sessions: Some(sessions),
        samples: Some(samples),
        last_seen: latest,
        advice: Some(advice.into()),
        checks,
        extra: Default::default(),
    })
}

fn check_site(context: &Context, app: &AppName, id: &ResourceId) -> Vec<SiteCheck> {
    let azure = &context.azure;
    let Site { needs_package, tier } = match azure.site(id) {
        Ok(site) => site,
        Err(error) => {
            messages::fail(&anyhow::anyhow!("site {}: {error}", id.name()));
            return vec![SiteCheck { name: "site".into(), ok: None, detail: error.to_string() }];
        }
    };
    let settings = azure.site_settings(id);
    let destination = settings.clone().and_then(|settings| Ok(settings.destination(&context.component(app)?)));
    let mut checks = vec![check("connection", destination, |destination| match destination {
        Destination::ThisApp => (Some(true), "the site reports to this app".into()),
        Destination::AnotherApp(key) => (Some(false), format!("the site reports to another app, by its setting {key}")),
        Destination::Unknown(key) => (None, format!("{key} cannot be compared here, as with a Key Vault reference")),
        Destination::Unset if needs_package => (None, "no setting names an app, though the site's code may".into()),
        Destination::Unset => (Some(false), format!("{} is not set", SiteSettings::CONNECTION_STRING)),
    })];
    if needs_package {
        let detail =
            "on Linux and in containers a package in the app starts the profiler; `ai-profiler enable` shows it";
        checks.push(SiteCheck { name: "settings".into(), ok: None, detail: detail.into() });
        return checks;
    }
    checks.push(check("settings", settings, |settings| {
        let wrong = PROFILER_SETTINGS.iter().filter(|(key, value)| settings.get(key).as_deref() != Some(value));
        let wrong: Vec<String> = wrong.map(|(key, value)| format!("{key} is not {value}")).collect();
        (
            Some(wrong.is_empty()),
            if wrong.is_empty() { "the profiler is switched on".into() } else { wrong.join(", and ") },
        )
    }));
    checks.push(check("always_on", azure.always_on(id), |on| {
        (Some(on), format!("Always On is {}", if on { "on" } else { "off" }))
    }));
    checks.push(check("tier", Ok(tier), |tier| match tier {
        Some(tier) => {
            tier_problem(&tier).map_or((Some(true), format!("the plan is {tier}")), |problem| (Some(false), problem))
        }
        None => (None, "the site does not say which tier its plan is".into()),
    }));
    checks.push(check("webjob", azure.profiler_web_job(id), |status| {
        let status = status.unwrap_or_else(|| "not installed".into());
        (Some(status.eq_ignore_ascii_case("running")), format!("the WebJob ApplicationInsightsProfiler3 is {status}"))
    }));
    checks
}

/// Lacking a right is a finding. Any other reason why something could not be checked is also a failure.
fn check<T>(name: &str, found: aiprof_azure::Result<T>, judge: impl FnOnce(T) -> (Option<bool>, String)) -> SiteCheck {
    let (ok, detail) = found.map(judge).unwrap_or_else(|error| {
        if error.kind != ErrorKind::Denied {
            messages::fail(&anyhow::anyhow!("cannot check {name}: {error}"));
        }
        (None, error.to_string())
    });
    SiteCheck { name: name.into(), ok, detail }
}
