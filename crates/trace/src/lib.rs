//! Trace files to profiles, with no .NET, no Windows and no network.
//!
//! A decoder for each format (`nettrace`, `etl`) streams the file once. `providers` gives its events their meaning, and
//! leaves a `recording` of interned address stacks. `analysis` then names the frames and ties threads to requests, and
//! builds only the profiles that are asked for.

mod analysis;
mod bytes;
mod container;
mod error;
mod etl;
mod nettrace;
mod providers;
mod recording;
mod window;

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
    rc::Rc,
};

use aiprof_core::{
    profile::{AppCode, Marker, Profile},
    record::Summary,
    stats::round_ms,
};
use jiff::{SignedDuration, Timestamp};

pub use self::{
    analysis::Request,
    error::Error,
    recording::Format,
    window::{Moment, Window},
};
use self::{
    analysis::{Analysis, Sampling, summary},
    container::Contents,
    recording::{Recording, Time, ms, overlap},
};

/// How to read a trace.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub app_code: AppCode,
    pub window: Window,
}

/// A trace file that has been read.
pub struct Trace {
    path: PathBuf,
    /// What is left of the recording once its processes have been taken out.
    facts: Recording,
    window: Range<Time>,
    /// Busiest first.
    processes: Vec<Analysis>,
}

/// A process in a trace.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub name: Option<String>,
    pub samples: u64,
}

impl Trace {
    pub fn read(path: &Path, options: &Options) -> Result<Trace, Error> {
        let mut facts = match container::open(path)? {
            Contents::EventPipe(member) => nettrace::read(member.source()?)?,
            Contents::Etl { logs, others } => etl::read(&logs, &others, &options.window)?,
        };
        if let Some(flaw) = facts.flaws.pop_if(|_| facts.event_counts.is_empty()) {
            return Err(Error::Damaged(flaw));
        }
        let stacks = Rc::new(std::mem::take(&mut facts.stacks));
        let sampling = Rc::new(Sampling {
            ticks: std::mem::take(&mut facts.ticks),
            has_context_switches: facts.has_context_switches,
        });
        let analyse = |(pid, process)| {
            Analysis::new(pid, process, stacks.clone(), sampling.clone(), &options.app_code, facts.end)
        };
        let mut processes: Vec<Analysis> = std::mem::take(&mut facts.processes).into_iter().map(analyse).collect();
        processes.sort_by_cached_key(|analysis| (std::cmp::Reverse(analysis.samples), analysis.pid));

        if facts.events_lost > 0 {
            let lost = facts.events_lost;
            facts.flaws.push(format!("{lost} events were lost while recording, most likely to a full buffer"));
        }
        let mut trace = Trace { path: path.into(), window: options.window.range(facts.start), facts, processes };
        trace.explain_missing_names();
        Ok(trace)
    }

    pub fn format(&self) -> Format {
        self.facts.format
    }

    pub fn duration_ms(&self) -> f64 {
        round_ms(ms(self.facts.end))
    }

    pub fn start_time(&self) -> Option<Timestamp> {
        self.facts.start
    }

    /// Why the trace is incomplete.
    pub fn partial(&self) -> Option<String> {
        Some(self.facts.flaws.join("; ")).filter(|flaws| !flaws.is_empty())
    }

    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.facts.event_counts.keys().map(String::as_str)
    }

    /// Busiest first.
    pub fn processes(&self) -> Vec<Process> {
        let describe = |analysis: &Analysis| Process {
            pid: analysis.pid,
            name: analysis.process.name.clone(),
            samples: analysis.samples,
        };
        self.processes.iter().map(describe).collect()
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.processes.iter().flat_map(|analysis| &analysis.requests)
    }

    /// Whether any of the request lies in the window that was asked for.
    pub fn in_window(&self, request: &Request) -> bool {
        request.wall.start < self.window.end && request.wall.end >= self.window.start
    }

    pub fn started_at(&self, request: &Request) -> Option<Timestamp> {
        self.timestamp(request.wall.start)
    }

    /// `None` if the request is not one of this trace's.
    pub fn request_profile(&mut self, request: &Request) -> Option<Profile> {
        let profile = self.analysis(request.pid)?.request_profile(request);
        Some(self.complete(profile, request.wall.start))
    }

    /// `None` if there is no such process, or the window lies outside the trace.
    pub fn process_profile(&mut self, pid: u32) -> Option<Profile> {
        let window = overlap(0..self.facts.end, &self.window)?;
        let profile = self.analysis(pid)?.process_profile(&window);
        Some(self.complete(profile, window.start))
    }

    pub fn summary(&mut self) -> Summary {
        let Recording { format, version, pointer_size, event_counts, .. } = &self.facts;
        let mut summary = Summary {
            path: Some(self.path.clone()),
            format: format!("{format:?}").to_lowercase(),
            format_version: *version,
            pointer_size: Some(*pointer_size as u32),
            start_time: self.facts.start,
            duration_ms: Some(self.duration_ms()),
            total_events: event_counts.values().flat_map(BTreeMap::values).sum(),
            events_lost: Some(self.facts.events_lost),
            events_by_provider: event_counts.clone(),
            partial: self.partial(),
            ..Summary::default()
        };
        // A trace does not list what it was asked to record, but the agents always ask for all of the runtime's events.
        let from_agent = providers::AGENTS.iter().any(|agent| event_counts.contains_key(*agent));
        summary::add_processes(
            &mut summary,
            &mut self.processes,
            from_agent && event_counts.contains_key(providers::RUNTIME),
        );
        summary.timeline = summary::timeline(&summary, &mut self.processes, self.facts.end);
        summary
    }

    fn analysis(&mut self, pid: u32) -> Option<&mut Analysis> {
        self.processes.iter_mut().find(|analysis| analysis.pid == pid)
    }

    fn timestamp(&self, time: Time) -> Option<Timestamp> {
        self.facts.start?.checked_add(SignedDuration::from_micros(time / 1000)).ok()
    }

    fn complete(&self, mut profile: Profile, start: Time) -> Profile {
        (profile.path, profile.timestamp) = (Some(self.path.clone()), self.timestamp(start));
        self.facts.flaws.iter().for_each(|flaw| profile.mark_partial(flaw));
        profile
    }

    /// In an ETL file most code is native, and having no name is normal.
    fn explain_missing_names(&mut self) {
        /// Calls into native code leave a few percent of frames with no name in any trace.
        const USUAL_SHARE: f64 = 0.25;

        let Some(analysis) = self.processes.first_mut().filter(|_| self.facts.format.samples_all_threads()) else {
            return;
        };
        let has_rundown = analysis.process.runtime.has_rundown;
        let Some(share) = analysis.unnamed_share().filter(|&share| share > USUAL_SHARE || share > 0.0 && !has_rundown)
        else {
            return;
        };
        let why = match (has_rundown, self.facts.flaws.is_empty()) {
            (false, true) => {
                "it has no rundown, which names methods: the process died, or the rundown was switched off"
            }
            (false, false) => "the rundown, which names methods at the end of a trace, is missing",
            (true, true) => "its rundown leaves out precompiled code, or the code was unloaded",
            (true, false) => "part of the rundown, which names methods at the end of a trace, is missing",
        };
        let (percent, unknown) = (100.0 * share, Marker::UnknownCode.name());
        self.facts
            .flaws
            .push(format!("{percent:.0}% of frames are {unknown}, so CPU and blocked time are guesses: {why}"));
    }
}
