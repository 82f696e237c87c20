//! `ai-profiler check`.

use std::io::{self, Write};

use aiprof_azure::{AppName, ResourceId, survey::survey};
use anyhow::ensure;

use crate::azure::{Context, progress::Board};

/// The report is Markdown whether or not it is piped, since it is for pasting into a bug report.
pub fn check(context: &Context, app: &AppName, site: Option<&ResourceId>) -> anyhow::Result<()> {
    let board = Board::new(|_: &[&()]| "trying each call; the analysis can take two minutes".into());
    let entry = board.enter(());
    let findings = survey(&context.azure, app, site);
    drop(entry);

    let mut out = io::stdout().lock();
    let (version, os, cloud) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, context.azure.cloud.name());
    writeln!(out, "aiprof {version} on {os}, {cloud} cloud. This holds no name, ID, address or secret.\n")?;
    writeln!(out, "| {:30} | {:7} | Detail |\n|{:-<32}|{:-<9}|--------|", "Check", "Result", "", "")?;
    for finding in &findings {
        writeln!(out, "| {:30} | {:7} | {} |", finding.check, finding.verdict.word(), finding.detail)?;
    }
    let bad = findings.iter().filter(|finding| finding.verdict.is_bad()).count();
    ensure!(
        bad == 0,
        "{bad} of the checks failed or found a difference; the table is safe to send in with a bug report"
    );
    Ok(())
}
