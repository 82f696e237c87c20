//! Choosing among the requests of a trace file.

use std::collections::BTreeMap;

use aiprof_core::{operation::keep_best_fits, text::counted};
use aiprof_trace::{Moment, Request, Trace, Window};
use anyhow::bail;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Within a trace file")]
#[group(skip)]
pub struct FileFlags {
    /// Only requests to the operation that best fits this name, route, path or part of a name
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// Only the request with this request ID, operation ID or activity path
    #[arg(long)]
    id: Option<String>,
    /// Only requests whose duration ranks in this band, such as 45-55 or 95-100
    #[arg(long, value_name = "LOW-HIGH", value_parser = parse_band)]
    percentile: Option<(f64, f64)>,
    /// Profile all the threads that are not idle, instead of requests
    #[arg(long, conflicts_with_all = ["operation", "id", "percentile"])]
    pub whole_process: bool,
    /// Only this process
    #[arg(long)]
    pub pid: Option<u32>,
    /// Start at this offset into the trace, such as 2.5s, or at this time
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,
    /// Stop at this offset or time
    #[arg(long, value_name = "TIME")]
    to: Option<Moment>,
}

fn parse_band(text: &str) -> Result<(f64, f64), String> {
    let percent = |part: &str| part.trim().trim_start_matches(['p', 'P']).trim_end_matches('%').parse::<f64>().ok();
    let band = text.split_once(['-', '–']).and_then(|(low, high)| percent(low).zip(percent(high)));
    band.filter(|&(low, high)| 0.0 <= low && low < high && high <= 100.0)
        .ok_or_else(|| "give a band from 0 to 100, such as 45-55 or 95-100".into())
}

impl FileFlags {
    pub fn window(&self) -> Window {
        Window { from: self.from, to: self.to }
    }

    pub fn names_requests(&self) -> bool {
        self.operation.is_some() || self.id.is_some() || self.percentile.is_some()
    }

    /// Whether any of these flags was given.
    pub fn any(&self) -> bool {
        self.names_requests() || self.whole_process || self.pid.is_some() || self.from.is_some() || self.to.is_some()
    }

    /// The chosen ones of `all`, slowest first. Choosing none is an error that says what there is.
    pub fn choose(&self, trace: &Trace, all: Vec<&Request>) -> anyhow::Result<Vec<Request>> {
        let mut chosen: Vec<&Request> = all.iter().copied().filter(|request| trace.in_window(request)).collect();
        if chosen.is_empty() {
            bail!("no request lies between --from and --to; {}", describe_span(trace));
        }
        if let Some(id) = self.id.as_deref().map(str::trim) {
            chosen.retain(|request| {
                let ids = [&request.request_id, &request.operation_id, &request.activity];
                ids.into_iter().flatten().any(|known| known.eq_ignore_ascii_case(id))
            });
            if chosen.is_empty() {
                bail!("no request has the ID {id}; {}", describe(trace, &all));
            }
        }
        if let Some(operation) = &self.operation {
            keep_best_fits(&mut chosen, operation, |request| request.operation.as_deref());
            if chosen.is_empty() {
                bail!("no request is to an operation like `{operation}`; {}", describe(trace, &all));
            }
        }
        chosen.sort_by(|a, b| b.wall_ms().total_cmp(&a.wall_ms()));
        if let Some((low, high)) = self.percentile {
            chosen.retain(|request| request.lacks.is_none());
            let rank = |percent: f64| chosen.len() as f64 * (100.0 - percent) / 100.0;
            chosen = chosen[rank(high).floor() as usize..rank(low).ceil() as usize].to_vec();
            if chosen.is_empty() {
                bail!("the chosen requests are all cut off by the trace's start or end, so they have no percentiles");
            }
        }
        Ok(chosen.into_iter().cloned().collect())
    }
}

pub fn describe_span(trace: &Trace) -> String {
    let start = trace.start_time().map(|start| format!(" from {start}")).unwrap_or_default();
    format!("the trace lasts {:.1}s{start}", trace.duration_ms() / 1000.0)
}

/// What a trace holds, for someone who asked for something else.
pub fn describe(trace: &Trace, requests: &[&Request]) -> String {
    const SHOWN: usize = 8;

    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for request in requests {
        *counts.entry(request.operation.as_deref().unwrap_or("no name")).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut parts: Vec<String> = counts.iter().take(SHOWN).map(|(name, count)| format!("{name} ({count})")).collect();
    parts.extend((counts.len() > SHOWN).then(|| format!("{} more operations", counts.len() - SHOWN)));
    let (span, held) = (describe_span(trace), counted(requests.len(), "request"));
    format!("{span} and holds {held}: {}. `ai-hotpath --all` gives each with its IDs", parts.join(", "))
}
