//! `ai-hotpath`: where a request's time went.

mod choice;
mod file;
mod local;

use aiprof_core::ndjson::Item;

use self::{choice::FileFlags, file::Job, local::Local};
use crate::shell::{AppCodeFlags, CommonFlags, Inputs, LimitFlags, Output, Tool, messages};

/// Find where requests spent their time, from a trace file or from the service
#[derive(clap::Parser)]
#[command(name = "ai-hotpath", version)]
pub struct Hotpath {
    /// Trace files or trace location IDs [default: records on stdin]
    #[arg(value_name = "FILE|LOCATION")]
    operands: Vec<String>,
    /// Show framework frames
    #[arg(long)]
    framework: bool,
    #[command(flatten)]
    app_code: AppCodeFlags,
    #[command(flatten)]
    limit: LimitFlags,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Hotpath {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let inputs = Inputs::words(&self.operands, "a trace file, a location ID, or records from ai-list or ai-fetch")?;
        let mut output = Output::new(&self.common).with_framework(self.framework);
        let local = Local::start(self.file, self.limit, self.app_code.rule());
        for input in inputs {
            let item: Item = input.item;
            let Ok(job) = Job::of(item) else { anyhow::bail!("the service is not wired in yet") };
            for profile in local.submit(job) {
                match profile {
                    Ok(profile) => output.write(profile)?,
                    Err(error) => messages::fail(&error),
                }
            }
        }
        Ok(output.finish()?)
    }
}
