//! The profiles that one input asks of a trace file.

use std::{fmt, path::PathBuf};

use aiprof_core::{
    location::Location,
    ndjson::Item,
    profile::Profile,
    record::{self, Record},
};
use aiprof_trace::{Format, Process, Request, Trace};
use anyhow::{Context, bail};

use super::choice::{FileFlags, describe, describe_span};
use crate::shell::{LimitFlags, messages};

/// The agent's clock and the trace's agree to far better than this.
const CLOCK_SLACK_MS: u128 = 2000;

pub struct Job {
    pub path: PathBuf,
    /// What the input said. It names no request when it was a trace record or a bare path.
    known: record::Request,
    one_request: bool,
}

impl Job {
    /// The job for an input that has a file, or the input back.
    pub fn of(item: Item) -> Result<Job, Item> {
        let (path, known, one_request) = match item {
            Item::Word(word) if !Location::looks_like(&word) => (word.into(), record::Request::default(), false),
            Item::Record(Record::Request(mut request)) if request.path.is_some() => {
                (request.path.take().unwrap_or_default(), *request, true)
            }
            Item::Record(Record::Trace(trace)) if trace.path.is_some() => {
                let record::Trace { path, app_id, role_name, role_instance, trace_location_id, cut, .. } = *trace;
                let known =
                    record::Request { app_id, role_name, role_instance, trace_location_id, cut, ..Default::default() };
                (path.unwrap_or_default(), known, false)
            }
            other => return Err(other),
        };
        Ok(Job { path, known, one_request })
    }

    pub fn wants_one(&self) -> bool {
        self.one_request
    }

    /// Gives each profile to `emit`, until that returns false.
    pub fn run(
        &self,
        trace: &mut Trace,
        flags: &FileFlags,
        limit: &LimitFlags,
        mut emit: impl FnMut(Profile) -> bool,
    ) -> anyhow::Result<()> {
        let mut processes = self.processes(trace, flags.pid)?;
        let is_chosen = |request: &&Request| processes.iter().any(|process| process.pid == request.pid);
        let requests: Vec<&Request> = trace.requests().filter(is_chosen).collect();
        let file = self.path.display();

        if self.one_request && !flags.whole_process {
            let request = self.find(trace, &requests)?.clone();
            emit(self.label_request(trace.request_profile(&request).context("the request has no profile")?));
        } else if flags.whole_process || requests.is_empty() {
            if flags.names_requests() {
                bail!("the trace holds no requests to choose from; drop the filter to profile the whole process");
            }
            if !flags.whole_process {
                messages::note(format!("{file}: the trace holds no requests, so each profile is of a whole process"));
            }
            let mut profiles = Vec::new();
            if self.one_request {
                processes.truncate(1);
            }
            for process in processes {
                profiles.extend(trace.process_profile(process.pid).filter(|profile| profile.nodes.len() > 1));
            }
            if profiles.is_empty() {
                bail!("no thread was at work in the time asked for; {}", describe_span(trace));
            }
            let cut = limit.apply(&mut profiles, &format!("busiest processes in {file}"));
            profiles.into_iter().all(|profile| emit(self.label(profile, cut)));
        } else {
            let mut chosen = flags.choose(trace, requests)?;
            let cut = limit.apply(&mut chosen, &format!("slowest requests in {file}"));
            chosen
                .iter()
                .filter_map(|request| trace.request_profile(request))
                .all(|profile| emit(self.label(profile, cut)));
        }
        Ok(())
    }

    /// The processes that have samples: the one asked for, or the location's, or all.
    fn processes(&self, trace: &Trace, asked: Option<u32>) -> anyhow::Result<Vec<Process>> {
        let mut sampled = trace.processes();
        sampled.retain(|process| process.samples > 0);
        if sampled.is_empty() {
            let providers = trace.providers().collect::<Vec<_>>().join(", ");
            let remedy = match trace.format() {
                Format::Etl => "record with CPU sampling on",
                _ => "record with Microsoft-DotNETCore-SampleProfiler on",
            };
            bail!(
                "the trace has no samples, only events of: {providers}. ai-inspect shows them; for a profile, {remedy}"
            );
        }
        let has = |pid: &u32| sampled.iter().any(|process| process.pid == *pid);
        // A location has process ID 1 when the real one is unknown.
        let located = self.known.trace_location_id.as_ref().and_then(|location| location.pid);
        match asked.or(located.filter(|pid| has(pid) || *pid != 1 && trace.format() == Format::Etl)) {
            Some(pid) if !has(&pid) => {
                let name =
                    |process: &Process| format!("{} ({})", process.pid, process.name.as_deref().unwrap_or("no name"));
                let busiest: Vec<String> = sampled.iter().take(10).map(name).collect();
                bail!("process {pid} has no samples in this trace; give --pid one of: {}", busiest.join(", "))
            }
            Some(pid) => sampled.retain(|process| process.pid == pid),
            None => {}
        }
        Ok(sampled)
    }

    /// The request that the record names: by its ID, or else by its activity path and time.
    fn find<'a>(&self, trace: &Trace, requests: &[&'a Request]) -> anyhow::Result<&'a Request> {
        let same =
            |a: &Option<String>, b: &Option<String>| a.as_ref().zip(b.as_ref()).map(|(a, b)| a.eq_ignore_ascii_case(b));
        let span = self.known.trace_location_id.as_ref().and_then(|location| location.request.as_ref());
        // Activity paths start afresh in each process, so the time has to agree as well.
        let at_location = |request: &Request| {
            span.zip(request.activity.as_deref()).is_some_and(|(span, activity)| {
                let numbers = |path: &'_ str| path.splitn(3, '/').last().map(String::from);
                let apart =
                    trace.started_at(request).map(|start| start.duration_since(span.start).as_millis().unsigned_abs());
                numbers(activity) == numbers(&span.activity) && apart.is_none_or(|apart| apart < CLOCK_SLACK_MS)
            })
        };
        let only_operation_id = self.known.request_id.is_none() && span.is_none();
        let mut found: Vec<&Request> = requests.to_vec();
        found.retain(|request| {
            same(&request.request_id, &self.known.request_id) == Some(true)
                || only_operation_id && same(&request.operation_id, &self.known.operation_id) == Some(true)
        });
        if found.len() != 1 && span.is_some() {
            found = if found.is_empty() { requests.to_vec() } else { found };
            found.retain(|request| at_location(request));
        }
        let service = "To ask the service instead, leave ai-fetch out of the pipeline";
        match found[..] {
            [request] => Ok(request),
            [] if requests.is_empty() => bail!("the trace has no request events. {service}; or use --whole-process"),
            [] => bail!("it is not in this trace; {}. {service}", describe(trace, requests)),
            _ => bail!("{} requests in the trace fit it; choose one with `ai-hotpath --id` on the file", found.len()),
        }
    }

    fn label(&self, profile: Profile, cut: bool) -> Profile {
        let record::Request { app_id, role_name, role_instance, .. } = &self.known;
        let (app_id, role_name, role_instance) = (app_id.clone(), role_name.clone(), role_instance.clone());
        Profile { app_id, role_name, role_instance, cut: cut || self.known.cut, ..profile }
    }

    /// Telemetry knows a request by a better name than the trace, which may have none.
    fn label_request(&self, profile: Profile) -> Profile {
        let (known, mut profile) = (self.known.clone(), self.label(profile, false));
        profile.operation = known.operation.or(profile.operation);
        profile.request_id = profile.request_id.or(known.request_id);
        profile.operation_id = profile.operation_id.or(known.operation_id);
        profile.trace_location_id = known.trace_location_id;
        if let (Some(root), Some(operation)) = (profile.nodes.first_mut(), &profile.operation) {
            root.name = operation.as_str().into();
        }
        profile
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        match self.known.request_id.as_ref().or(self.known.operation_id.as_ref()) {
            Some(id) => write!(f, ", request {id}"),
            None => Ok(()),
        }
    }
}
