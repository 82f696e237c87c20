//! `ai-merge`: many profiles into one for each operation, role or instance.

use aiprof_core::{
    profile::{GroupBy, Merger, Profile},
    record::Record,
    text::counted,
};
use anyhow::anyhow;

use crate::shell::{AppCodeFlags, CommonFlags, Inputs, Output, Tool, messages};

const EXAMPLES: &str = "\
Examples:
  ai-hotpath --all trace.nettrace.zip | ai-merge --by operation | ai-render --format top
  ai-hotpath --all traces/*.zip | ai-merge --by instance | ai-render --format table
  ai-merge monday.ndjson tuesday.ndjson > week.ndjson";

/// Fold profiles into one for each operation, role or instance
#[derive(clap::Parser)]
#[command(name = "ai-merge", version, after_help = EXAMPLES)]
pub struct Merge {
    /// Files of profiles, plain or merged [default: stdin]
    files: Vec<String>,
    /// What the profiles of a group have in common
    #[arg(long, value_enum, ignore_case = true, default_value = "operation")]
    by: By,
    #[command(flatten)]
    app_code: AppCodeFlags,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Operation,
    Role,
    Instance,
    All,
}

impl Tool for Merge {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let mut merger = Merger::new(match self.by {
            By::Operation => GroupBy::Operation,
            By::Role => GroupBy::Role,
            By::Instance => GroupBy::Instance,
            By::All => GroupBy::All,
        });
        let inputs = Inputs::files(&self.files, "profiles from ai-hotpath, on stdin or in files")?;
        read_profiles(inputs, &self.app_code, |profile| {
            merger.add(profile);
            Ok(())
        })?;
        let merged = merger.finish();
        if merged.iter().any(|profile| profile.cut) {
            messages::left_out("these stand for the ten slowest requests only; make the profiles with --all");
        }
        if merged.iter().any(|profile| profile.sources().len() > 1) {
            messages::note("service and local profiles are measured differently, so ai-diff will refuse this mix");
        }
        let mut output = Output::new(&self.common);
        merged.into_iter().try_for_each(|profile| output.write(profile))?;
        Ok(output.finish()?)
    }
}

/// Hands on each profile, with the user's choice of app code. Other kinds of record are one error between them.
pub(crate) fn read_profiles(
    inputs: Inputs,
    app_code: &AppCodeFlags,
    mut take: impl FnMut(Profile) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (app_code, mut others, mut first_kind) = (app_code.rule(), 0, None);
    for record in inputs.records() {
        if let Record::Profile(mut profile) = record {
            profile.choose_app_code(&app_code);
            take(*profile)?;
        } else {
            others += 1;
            first_kind.get_or_insert_with(|| record.kind().to_owned());
        }
    }
    if let Some(kind) = first_kind {
        let records = counted(others, "record");
        messages::fail(&anyhow!("left out {records} of another kind, such as {kind}; ai-hotpath makes profiles"));
    }
    Ok(())
}
