//! The thread that analyses files, so that records which share a file share one pass over it.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender, SyncSender},
    thread,
};

use aiprof_core::profile::{AppCode, Profile};
use aiprof_trace::{Options, Trace};
use anyhow::anyhow;

use super::{choice::FileFlags, file::Job};
use crate::shell::{LimitFlags, messages};

/// Records that trickle in from downloads often name a file again. Each kept trace takes some tens of MiB.
const KEPT_TRACES: usize = 4;
/// How many profiles may be built ahead of the one that is being written.
const PROFILES_AHEAD: usize = 32;

/// `None` ends a job's replies, so that a thread that died is not taken for one that finished.
type Reply = Option<anyhow::Result<Profile>>;
type Queued = (Job, SyncSender<Reply>);

pub struct Local(Sender<Queued>);

impl Local {
    pub fn start(flags: FileFlags, limit: LimitFlags, app_code: AppCode) -> Local {
        let (submit, submitted) = mpsc::channel();
        thread::spawn(move || {
            let options = Options { app_code, window: flags.window() };
            serve(&submitted, &options, &flags, &limit);
        });
        Local(submit)
    }

    /// Queues a job. The replies of jobs have to be read in the order in which they were queued.
    pub fn submit(&self, job: Job) -> impl Iterator<Item = anyhow::Result<Profile>> + Send + use<> {
        let (reply, replies) = mpsc::sync_channel(if job.wants_one() { 2 } else { PROFILES_AHEAD });
        _ = self.0.send((job, reply));
        std::iter::from_fn(move || replies.recv().expect("the analysis thread panicked"))
    }
}

fn serve(submitted: &Receiver<Queued>, options: &Options, flags: &FileFlags, limit: &LimitFlags) {
    let mut queue: VecDeque<Queued> = VecDeque::new();
    let mut kept: VecDeque<(PathBuf, Result<Trace, aiprof_trace::Error>)> = VecDeque::new();
    while let Some(first) = queue.pop_front().or_else(|| submitted.recv().ok()) {
        let path = first.0.path.clone();
        let known = kept.iter().position(|(kept, _)| *kept == path).and_then(|index| kept.remove(index));
        let mut trace = known.map_or_else(|| read(&path, options), |(_, trace)| trace);

        // Later jobs that want one profile from this file are done now, since their replies fit in their channels.
        queue.extend(submitted.try_iter());
        let (same_file, others): (VecDeque<_>, _) =
            queue.into_iter().partition(|(job, _)| job.path == path && job.wants_one());
        queue = others;
        let keep = first.0.wants_one();
        for (job, reply) in [first].into_iter().chain(same_file) {
            let outcome = match &mut trace {
                Ok(trace) => job.run(trace, flags, limit, |profile| reply.send(Some(Ok(profile))).is_ok()),
                Err(error) => Err(anyhow!("{error}")),
            };
            if let Err(error) = outcome {
                _ = reply.send(Some(Err(error.context(job.to_string()))));
            }
            _ = reply.send(None);
        }
        if keep {
            kept.push_front((path, trace));
            kept.truncate(KEPT_TRACES);
        }
    }
}

fn read(path: &std::path::Path, options: &Options) -> Result<Trace, aiprof_trace::Error> {
    let trace = Trace::read(path, options)?;
    if let Some(reason) = trace.partial() {
        messages::left_out(format!("{}: partial: {reason}", path.display()));
    }
    Ok(trace)
}
