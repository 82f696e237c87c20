//! `ai-profiler enable`.

use std::{
    io::{self, IsTerminal, Write},
    thread,
    time::Duration,
};

use aiprof_azure::{
    AppName, Azure, ResourceId,
    arm::{Component, Destination, SiteSettings},
};
use anyhow::{Context as _, bail, ensure};

use crate::{
    azure::{Context, prompt::Terminal, usage},
    shell::messages,
};

pub const PROFILER_SETTINGS: [(&str, &str); 2] =
    [("APPINSIGHTS_PROFILERFEATURE_VERSION", "1.0.0"), ("DiagnosticServices_EXTENSION_VERSION", "~3")];

/// Tiers that lack Always On, or are no App Service plan.
const UNFIT_TIERS: [&str; 5] = ["Free", "Shared", "Dynamic", "FlexConsumption", "ElasticPremium"];
/// Seconds between looks at a write that the service has only promised.
const READ_BACK_WAITS: [u64; 8] = [1, 1, 2, 4, 8, 15, 15, 15];

const PACKAGE_STEPS: &str = "
With the Azure Monitor OpenTelemetry distro:

    dotnet add package Azure.Monitor.OpenTelemetry.Profiler --prerelease

    using Azure.Monitor.OpenTelemetry.Profiler;
    builder.Services.AddOpenTelemetry().UseAzureMonitor().AddAzureMonitorProfiler();

With the classic Application Insights SDK:

    dotnet add package Microsoft.ApplicationInsights.Profiler.AspNetCore

    builder.Services.AddApplicationInsightsTelemetry();
    builder.Services.AddServiceProfiler();

";

pub fn tier_problem(tier: &str) -> Option<String> {
    let unfit = UNFIT_TIERS.iter().any(|unfit| unfit.eq_ignore_ascii_case(tier));
    unfit.then(|| format!("the plan is {tier}, and the profiler needs an App Service plan of Basic or above"))
}

pub fn enable(context: &Context, app: &AppName, id: &ResourceId, yes: bool) -> anyhow::Result<()> {
    let (azure, name) = (&*context.azure, id.name());
    let site = azure.site(id).with_context(|| format!("site {name}"))?;
    if site.needs_package {
        io::stderr().write_all(PACKAGE_STEPS.as_bytes())?;
        bail!(
            "{name} runs on Linux or in a container, where no setting starts the profiler; \
             add the package and code above, and deploy"
        );
    }
    if let Some(problem) = site.tier.as_deref().and_then(tier_problem) {
        bail!("{name}: {problem}; scale the plan up, and run this again");
    }
    let (component, current) = (context.component(app)?, azure.site_settings(id)?);
    let (changes, needs_always_on) = (changes(&current, &component)?, !azure.always_on(id)?);
    if let Destination::Unknown(key) = current.destination(&component) {
        messages::left_out(format!("{key} is left as it is; it cannot be read here, so check that it names this app"));
    }
    if changes.is_empty() && !needs_always_on {
        messages::note(format!("{name} already has all that the profiler needs, so nothing was changed"));
        return Ok(());
    }

    messages::left_out(format!("these changes to {name} will restart the app:"));
    for (key, value) in &changes {
        let value =
            if *key == SiteSettings::CONNECTION_STRING { &format!("that of {}", component.id.name()) } else { value };
        messages::left_out(format!("  set {key} to {value}"));
    }
    if needs_always_on {
        messages::left_out("  turn Always On on");
    }
    if !yes {
        confirm()?;
    }
    if !changes.is_empty() {
        write_settings(azure, id, &component, &changes)?;
    }
    if needs_always_on {
        azure.set_always_on(id)?;
        ensure!(azure.always_on(id)?, "Always On is still off when read back; turn it on in the portal");
    }
    messages::note(
        "the profiler is enabled; its WebJob takes some minutes to start, and then `ai-profiler now` gets a trace",
    );
    Ok(())
}

fn changes(settings: &SiteSettings, app: &Component) -> anyhow::Result<Vec<(&'static str, String)>> {
    let differing = PROFILER_SETTINGS.into_iter().filter(|(key, value)| settings.get(key).as_deref() != Some(value));
    let mut changes: Vec<_> = differing.map(|(key, value)| (key, value.to_owned())).collect();
    match settings.destination(app) {
        Destination::AnotherApp(key) => bail!(
            "the site reports to another app, by its setting {key}, so nothing was changed; \
             name that app with --app, or repoint the site yourself"
        ),
        Destination::Unset | Destination::ThisApp if settings.get(SiteSettings::CONNECTION_STRING).is_none() => {
            let value =
                app.connection_string.clone().context("the app has no connection string; check it in the portal")?;
            changes.insert(0, (SiteSettings::CONNECTION_STRING, value));
        }
        _ => {}
    }
    Ok(changes)
}

fn confirm() -> anyhow::Result<()> {
    // The plan went to stderr, so if that is no terminal then nobody has seen what they would agree to.
    let terminal = Terminal::open().filter(|_| io::stderr().is_terminal());
    let mut terminal =
        terminal.ok_or_else(|| usage("nothing was changed; pass --yes to go ahead without a terminal"))?;
    ensure!(["y", "yes"].contains(&terminal.ask("Go ahead? [y/N]")?.as_str()), "nothing was changed");
    Ok(())
}

/// A write replaces every setting and takes no ETag, so they are read again at the last moment, and after.
fn write_settings(azure: &Azure, id: &ResourceId, app: &Component, agreed: &[(&str, String)]) -> anyhow::Result<()> {
    let mut wanted = azure.site_settings(id)?;
    ensure!(
        changes(&wanted, app)? == agreed,
        "somebody changed the settings meanwhile, so this changed nothing; run it again"
    );
    agreed.iter().for_each(|(key, value)| wanted.set(key, value));
    let promised = azure.replace_site_settings(id, &wanted)?;
    let mut waits = READ_BACK_WAITS.iter().take(if promised { READ_BACK_WAITS.len() } else { 1 });
    loop {
        let written = azure.site_settings(id).context("the settings were written, but cannot be read back")?;
        match (&wanted.not_in(&written)[..], waits.next()) {
            ([], _) => return Ok(()),
            (_, Some(&seconds)) => thread::sleep(Duration::from_secs(seconds)),
            (keys, None) => {
                bail!("read back, these settings are not as written: {}; check them in the portal", keys.join(", "))
            }
        }
    }
}
