//! `ai-profiler`: seeing whether the profiler works, and getting traces flowing.

mod check;
mod enable;
mod now;
mod status;

use std::time::Duration;

use aiprof_azure::{AppName, ResourceId};

use crate::{
    azure::{AzureFlags, Context, Failures, duration, usage},
    shell::{CommonFlags, Output, Tool, messages},
};

const EXAMPLES: &str = "\
Examples:
  ai-profiler status --app shop-insights --site \"$SITE\"
  ai-profiler enable --app shop-insights --site \"$SITE\"
  ai-profiler now --app shop-insights | ai-fetch | ai-hotpath
  ai-list apps --all | ai-profiler status";

/// See whether the profiler works, switch it on, or wait for a new trace
#[derive(clap::Parser)]
#[command(name = "ai-profiler", version, after_help = EXAMPLES)]
pub struct Profiler {
    #[command(subcommand)]
    action: Action,
    /// The App Service site or slot: its resource ID or portal URL
    #[arg(long, global = true, value_name = "RESOURCE_ID", value_parser = ResourceId::site)]
    site: Option<ResourceId>,
    /// Only this cloud role
    #[arg(long, global = true, value_name = "NAME")]
    role: Option<String>,
    /// Change the site without asking
    #[arg(short, long, global = true)]
    yes: bool,
    #[command(flatten)]
    azure: AzureFlags,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say whether the profiler is active, catches no requests, or is off; with --site, check that too
    Status,
    /// Switch the profiler on for a --site, which restarts it
    Enable,
    /// Show the way to "Profile now" in the portal, then wait for the trace
    Now {
        /// How long to wait
        #[arg(long, default_value = "20m", value_name = "DURATION", value_parser = duration)]
        timeout: Duration,
    },
    /// Try each read-only call, and report what is not as these tools expect, with nothing private in it
    Check,
}

impl Tool for Profiler {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let context = Context::new(&self.azure)?;
        let (site, role) = (self.site.as_ref(), self.role.as_deref());
        let mut output = Output::new(&self.common);
        match self.action {
            Action::Status => {
                let mut failures = Failures::default();
                for app in context.apps()? {
                    failures.write(&mut output, status::status(&context, &app, site, role).map(Into::into))?;
                }
            }
            Action::Enable => {
                let site =
                    site.ok_or_else(|| usage("enable needs --site, with the resource ID of the site to change"))?;
                let app = only_app(&context)?;
                enable::enable(&context, &app, site, self.yes)?;
                match status::status(&context, &app, Some(site), role) {
                    Ok(status) => output.write(status)?,
                    Err(error) => {
                        messages::left_out(format!("the site is set up, but its status is unknown: {error:#}"))
                    }
                }
            }
            Action::Now { timeout } => {
                let traces = now::wait_for_traces(&context, &only_app(&context)?, role, timeout)?;
                traces.into_iter().try_for_each(|trace| output.write(trace))?;
            }
            Action::Check => check::check(&context, &only_app(&context)?, site)?,
        }
        Ok(output.finish()?)
    }
}

fn only_app(context: &Context) -> anyhow::Result<AppName> {
    match &context.apps()?[..] {
        [app] => Ok(app.clone()),
        apps => Err(usage(format!("{} apps were piped in, and this works on one; choose it with --app", apps.len()))),
    }
}
