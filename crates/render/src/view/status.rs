//! Whether the profiler is working.

use aiprof_core::record::{ProfilerState, Status};

use super::{
    table::Block,
    units::{UNKNOWN, grouped},
};

pub fn state(state: ProfilerState) -> &'static str {
    match state {
        ProfilerState::Active => "active",
        ProfilerState::NoSamples => "running, but catching no requests",
        ProfilerState::Off => "off",
    }
}

pub fn blocks(status: &Status) -> Vec<Block> {
    let count = |count: Option<u64>| count.map_or(UNKNOWN.into(), grouped);
    let mut facts = vec![("Sessions", count(status.sessions)), ("Samples", count(status.samples))];
    facts.extend(status.app_id.clone().map(|app_id| ("App ID", app_id)));
    let mut blocks = vec![Block::Title(format!("The profiler is {}", state(status.state))), Block::Facts(facts)];
    if !status.checks.is_empty() {
        let checks = status.checks.iter().map(|check| {
            let outcome = check.ok.map_or("not checked", |ok| if ok { "ok" } else { "PROBLEM" });
            (outcome, format!("{}: {}", check.name, check.detail))
        });
        blocks.extend([Block::Heading("Site".into()), Block::Facts(checks.collect())]);
    }
    if let Some(advice) = &status.advice {
        blocks.extend([Block::Heading("Next".into()), Block::Paragraph(advice.clone())]);
    }
    blocks
}
