//! `ai-hotpath`: where a request's time went.

mod choice;
mod file;
mod local;
mod service;

use std::{
    iter,
    sync::{Arc, mpsc},
    thread,
};

use aiprof_core::{ndjson::Item, profile::Profile};
use anyhow::anyhow;

use self::{
    choice::FileFlags,
    file::Job,
    local::Local,
    service::{Service, ServiceFlags},
};
use crate::shell::{AppCodeFlags, CommonFlags, Input, Inputs, LimitFlags, Output, Tool, in_order, messages};

const EXAMPLES: &str = "Examples:
  ai-hotpath trace.nettrace.zip
  ai-list requests --slower-than 3s | ai-hotpath               # ask the service
  ai-list requests --slower-than 3s | ai-fetch | ai-hotpath    # analyse on this machine
  ai-hotpath --whole-process --from 40s --to 55s trace.etl.zip | ai-render -o cpu.html";

type Profiles = Box<dyn Iterator<Item = anyhow::Result<Profile>> + Send>;

enum Route {
    Started(Profiles),
    Service(Item),
}

/// Find where requests spent their time, from a trace file or from the service
#[derive(clap::Parser)]
#[command(name = "ai-hotpath", version, after_help = EXAMPLES)]
pub struct Hotpath {
    /// Trace files or trace location IDs [default: records on stdin]
    #[arg(value_name = "FILE|LOCATION")]
    operands: Vec<String>,
    /// Show framework frames, here and in ai-render, and ask the service for them
    #[arg(long)]
    framework: bool,
    #[command(flatten)]
    app_code: AppCodeFlags,
    #[command(flatten)]
    limit: LimitFlags,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Hotpath {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let inputs = Inputs::words(&self.operands, "a trace file, a location ID, or records from ai-list or ai-fetch")?;
        let mut output = Output::new(&self.common);
        let service = Arc::new(Service::new(&self.service, self.framework, self.app_code.rule())?);
        let needs_file = self.file.any();
        let local = Local::start(self.file, self.limit, self.app_code.rule());

        // The input is read as fast as it comes, so that all the records of one file are known before it is closed.
        let (send, routes) = mpsc::channel();
        let router = Arc::clone(&service);
        thread::spawn(move || {
            let inputs = inputs.filter(|input| !matches!(&input.item, Item::Record(record) if router.accept(record)));
            inputs.map(|input| route(input, &local, needs_file)).try_for_each(|route| send.send(route)).ok()
        });
        let work = move |route| match route {
            Route::Started(profiles) => profiles,
            Route::Service(item) => Box::new(iter::once(service.profile(item))),
        };
        for profile in in_order(routes.into_iter(), self.service.jobs(), work).flatten() {
            match profile {
                Ok(profile) => output.write(Profile { unfolded: self.framework, ..profile })?,
                Err(error) => messages::fail(&error),
            }
        }
        Ok(output.finish()?)
    }
}

fn route(Input { item, origin }: Input, local: &Local, needs_file: bool) -> Route {
    match Job::of(item) {
        Ok(job) => Route::Started(Box::new(local.submit(job))),
        Err(_) if needs_file => Route::Started(Box::new(iter::once(Err(anyhow!(
            "{origin}: the flags that choose within a trace need its file; put ai-fetch before ai-hotpath"
        ))))),
        Err(item) => Route::Service(item),
    }
}
