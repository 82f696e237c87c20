//! The flags of every tool that calls Azure.

use std::time::Duration;

use aiprof_azure::{Cloud, Credential, Policy, Settings, variable};
use aiprof_core::time::parse_duration;
use anyhow::{Context, ensure};

use crate::shell::messages;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Azure")]
pub struct AzureFlags {
    /// The app: its name, app ID, resource ID, connection string or portal URL [env: AIPROF_APP]
    #[arg(long, global = true)]
    pub(super) app: Option<String>,
    /// public, usgov or china
    #[arg(long, global = true, env = "AIPROF_CLOUD", default_value = "public")]
    cloud: Cloud,
    /// auto, cli, service-principal, workload-identity or managed-identity
    #[arg(long, global = true, env = "AIPROF_CREDENTIAL", default_value = "auto", value_name = "KIND")]
    credential: Credential,
    /// The tenant to sign in to [env: AZURE_TENANT_ID]
    #[arg(long, global = true, value_name = "ID")]
    tenant: Option<String>,
    /// How often to make a failed call again
    #[arg(long, global = true, env = "AIPROF_RETRIES", default_value_t = 7, value_name = "N")]
    retries: u32,
    /// How long a service may stay silent; queries and az get three times this
    #[arg(long, global = true, env = "AIPROF_CALL_TIMEOUT", default_value = "20s")]
    #[arg(value_name = "DURATION", value_parser = duration)]
    call_timeout: Duration,
}

impl AzureFlags {
    pub(super) fn settings(&self) -> Settings {
        Settings {
            cloud: self.cloud,
            credential: self.credential,
            tenant: self.tenant.clone().or_else(|| variable("AZURE_TENANT_ID")),
            policy: Policy {
                retries: self.retries,
                patience: self.call_timeout,
                log: messages::detail,
                note: messages::note,
            },
        }
    }
}

/// Reads `--jobs`. Each job is a thread and a connection, so there is a limit.
pub fn jobs(text: &str) -> anyhow::Result<usize> {
    text.parse().ok().filter(|jobs| (1..=256).contains(jobs)).context("it has to be a number from 1 to 256")
}

/// Reads a flag that says how long to wait.
pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = parse_duration(text)?.unsigned_abs();
    ensure!(!duration.is_zero() && duration <= Duration::from_hours(24), "it has to be over 0s, and 24h at most");
    Ok(duration)
}
