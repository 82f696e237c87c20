//! The flags that narrow profiles, and the account of what they left out.

use aiprof_core::{
    profile::{Filter, Filtered, Pattern},
    text::counted,
};

use crate::shell::{AppCodeFlags, messages};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// Keep only the stacks with a frame that matches
    #[arg(long, value_name = "REGEX")]
    focus: Option<Pattern>,
    /// Drop the stacks with a frame that matches
    #[arg(long, value_name = "REGEX")]
    ignore: Option<Pattern>,
    /// Take the frames that match out of their stacks; their time goes to the caller
    #[arg(long, value_name = "REGEX")]
    hide: Option<Pattern>,
    /// Turn the tree over, to show who calls the methods that match
    #[arg(long, value_name = "METHOD")]
    callers: Option<Pattern>,
    /// Leave out frames under this share of wall time [default: 1 in text and Markdown, else 0]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_percent: Option<f64>,
    #[command(flatten)]
    app_code: AppCodeFlags,
}

impl FilterFlags {
    pub fn filter(self) -> Filter {
        let FilterFlags { focus, ignore, hide, callers, min_percent, app_code } = self;
        Filter { app_code: app_code.rule(), focus, ignore, hide, callers, min_percent }
    }
}

/// Reads `10` or `10%`.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("write a percentage, such as 10 or 0.5")
}

pub fn caption(filter: &Filter) -> Option<String> {
    let given = filter.patterns().map(|(flag, pattern)| pattern.as_ref().map(|pattern| format!(" --{flag} {pattern}")));
    Some(given.into_iter().flatten().collect::<String>())
        .filter(|flags| !flags.is_empty())
        .map(|flags| format!("Filtered with{flags}"))
}

pub fn report(filter: &Filter, done: &Filtered) {
    for ((flag, pattern), matched) in filter.patterns().into_iter().zip(done.matched) {
        if let Some(pattern) = pattern.as_ref().filter(|_| !matched) {
            messages::left_out(format!(
                "--{flag} `{pattern}` matches no frame; case matters, unless it starts with (?i)"
            ));
        }
    }
    if done.dropped_ms > 0.0 {
        let (dropped, share) = (done.dropped_ms, 100.0 * done.dropped_ms / done.total_ms);
        let whole =
            (done.dropped_records > 0).then(|| format!(", with all of {}", counted(done.dropped_records, "record")));
        let whole = whole.unwrap_or_default();
        messages::left_out(format!(
            "the filters left out {dropped:.1} of {:.1} ms ({share:.0}%){whole}",
            done.total_ms
        ));
    }
    if done.hidden_frames > 0 {
        messages::left_out(format!("--hide left out {}", counted(done.hidden_frames, "frame")));
    }
    if done.pooled_frames > 0 {
        messages::left_out(format!("--min-percent put {} into (smaller frames)", counted(done.pooled_frames, "frame")));
    }
}
