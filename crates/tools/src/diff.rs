//! `ai-diff`: what became slower or faster between two sets of profiles.

use std::{slice, thread};

use aiprof_core::{
    profile::{Criteria, Side, Source, compare},
    record::Verdict,
    text::counted,
};
use anyhow::{Context, bail};

use crate::{
    merge::read_profiles,
    render::percentage,
    shell::{AppCodeFlags, CommonFlags, Exit, Inputs, Output, Tool, messages},
};

const EXAMPLES: &str = "\
Examples:
  ai-diff --check <(ai-hotpath --all before.zip) <(ai-hotpath --all after.zip)
  ai-diff before.ndjson after.ndjson | ai-render -o changes.html
  ai-hotpath --all after.zip | ai-diff baseline.ndjson - | ai-render --format markdown";

/// Compare two sets of profiles, operation by operation, and tell a change from noise
#[derive(clap::Parser)]
#[command(name = "ai-diff", version, after_help = EXAMPLES)]
pub struct Diff {
    /// A file of profiles, plain or merged; - is stdin
    before: String,
    /// Another such file
    after: String,
    /// End with status 3 when something is slower, and 1 when nothing could be compared
    #[arg(long)]
    check: bool,
    /// The median has to move by more than this percentage
    #[arg(long, value_name = "PERCENT", default_value_t = Criteria::default().threshold_percent, value_parser = percentage)]
    threshold: f64,
    /// And by more than this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = Criteria::default().min_ms, value_parser = milliseconds)]
    min_ms: f64,
    /// The fewest requests on each side
    #[arg(long, value_name = "N", default_value_t = Criteria::default().min_count)]
    min_count: usize,
    #[command(flatten)]
    app_code: AppCodeFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Diff {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        if self.before == "-" && self.after == "-" {
            bail!(Exit::Usage("only one side can be stdin; save the other to a file".into()));
        }
        // Both are read at once, since each is often a pipe from an analysis that is still running.
        let (before, after) = thread::scope(|scope| {
            let before = scope.spawn(|| self.read(&self.before));
            let after = self.read(&self.after);
            (before.join().expect("the reader panicked"), after)
        });
        let criteria = Criteria { threshold_percent: self.threshold, min_ms: self.min_ms, min_count: self.min_count };
        let changes = match (before?, after?) {
            (Some(before), Some(after)) => compare(before, after, &criteria),
            // Against a side that is missing, every operation would pass for new or gone.
            (Some(_), None) => {
                bail!("{} has no profiles of requests; make them with ai-hotpath --all", name(&self.after))
            }
            (None, Some(_)) => {
                bail!("{} has no profiles of requests; make them with ai-hotpath --all", name(&self.before))
            }
            (None, None) => Vec::new(),
        };

        let count = |verdict| changes.iter().filter(|change| change.verdict == verdict).count();
        let (slower, compared) = (count(Verdict::Slower), [Verdict::Slower, Verdict::Faster, Verdict::Same].map(count));
        let reason = changes.iter().find_map(|change| change.reason.clone());
        let mut output = Output::new(&self.common);
        let written = changes.into_iter().try_for_each(|change| output.write(change)).and_then(|()| output.finish());

        // The gate's answer comes before that of a reader who closed the pipe.
        if self.check && slower > 0 {
            bail!(Exit::Slower(format!("{} became slower", counted(slower, "operation"))));
        }
        if compared == [0; 3] {
            let reason = reason.as_deref().unwrap_or("no operation has requests on both sides");
            let message = format!("nothing could be compared: {reason}");
            if self.check {
                bail!(message);
            }
            messages::left_out(message);
        }
        Ok(written?)
    }
}

impl Diff {
    /// None when the file has no requests.
    fn read(&self, file: &String) -> anyhow::Result<Option<Side>> {
        let (mut side, mut processes, mut is_pooled) = (None::<Side>, 0, false);
        read_profiles(Inputs::files(slice::from_ref(file), "profiles")?, &self.app_code, |profile| {
            if profile.count == 0 {
                processes += 1;
                return Ok(());
            }
            is_pooled |= profile.source == Source::Merged && profile.operation.is_none() && profile.entry.is_none();
            side.get_or_insert_default().add(profile).with_context(|| name(file).to_owned())
        })?;
        if processes > 0 {
            let profiles = counted(processes, "whole-process profile");
            messages::left_out(format!("{}: left out {profiles}, with no requests to compare", name(file)));
        }
        if is_pooled {
            messages::left_out(format!(
                "{}: several operations are merged into one, so a new mix of traffic can pass for a change; \
                 use ai-merge --by operation",
                name(file)
            ));
        }
        Ok(side)
    }
}

fn name(file: &str) -> &str {
    if file == "-" { "stdin" } else { file }
}

fn milliseconds(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches("ms").parse().ok();
    number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("write milliseconds, such as 5 or 0.5")
}
