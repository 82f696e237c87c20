//! Having the service analyse one request: trigger, poll, then load as much of the tree as is wanted.

use std::{
    thread,
    time::{Duration, Instant},
};

use aiprof_core::location::Location;
use serde_json::{Value, json, value::RawValue};
use ureq::http::Method;

use super::{Tree, as_expired};
use crate::{
    AppId, Audience, Azure, Error, ErrorKind, Result,
    http::{Reply, Request},
    json::Lenient,
};

const METADATA: &str = "the call for the cache region";
const TRIGGER: &str = "the call that starts an analysis";
const STATUS: &str = "the call for the analysis's status";
const TREE: &str = "the call for the tree";
const CHILDREN: &str = "the call for the tree's nodes";

/// The service publishes no limit. IIS allows a query string 2,048 bytes.
const LONGEST_QUERY: usize = 2000;
const CHILD_CALLS_AT_ONCE: usize = 6;
/// A new analysis may not be known at once to the server that answers the poll.
const POLLS_THAT_MAY_MISS: u32 = 3;

#[derive(Clone, Copy)]
pub struct AnalysisOptions {
    /// Whether to ask for framework frames.
    pub framework: bool,
    /// Whether to load even the smallest nodes.
    pub full: bool,
    pub timeout: Duration,
}

/// What the wait is for.
#[derive(Clone, Copy)]
pub enum Stage {
    Starting,
    Analysing,
    Loading { nodes: usize },
}

pub struct Analysis {
    pub tree: Tree,
    /// Not what was asked for, if that analysis failed.
    pub framework: bool,
}

/// One request, under one setting for framework frames.
struct Job<'a> {
    azure: &'a Azure,
    app: &'a AppId,
    location: &'a str,
    region: &'a str,
    framework: bool,
}

enum Outcome {
    Ready(Box<Tree>),
    Failed,
    TimedOut,
}

impl From<Tree> for Outcome {
    fn from(tree: Tree) -> Outcome {
        Outcome::Ready(tree.into())
    }
}

impl Azure {
    pub fn analyse(&self, location: &Location, options: AnalysisOptions, tell: &dyn Fn(Stage)) -> Result<Analysis> {
        tell(Stage::Starting);
        let app = &location.app_id.parse()?;
        let region = &self.cache_region(app)?;
        let deadline = Instant::now() + options.timeout;
        for framework in [options.framework, !options.framework] {
            let job = Job { azure: self, app, location: location.as_str(), region, framework };
            match job.run(deadline, tell).map_err(as_expired)? {
                Outcome::Ready(mut tree) => {
                    job.load(&mut tree, options.full, tell).map_err(as_expired)?;
                    return Ok(Analysis { tree: *tree, framework });
                }
                Outcome::Failed => {}
                Outcome::TimedOut => {
                    return Err(ErrorKind::Unavailable.error(format!(
                        "the analysis timed out after {:?}; the service carries on with it, \
                         so running this again picks the result up (--timeout waits longer)",
                        options.timeout
                    )));
                }
            }
        }
        Err(ErrorKind::Rejected.error(
            "the service's analysis failed, with framework frames and without, so the trace is damaged or has expired; \
             `ai-fetch | ai-hotpath` tries it on this machine",
        ))
    }

    fn cache_region(&self, app: &AppId) -> Result<String> {
        self.cache_regions.get(app.clone(), || {
            let reply = self.call(Audience::Dataplane, self.get(METADATA, app, &["profileTreeMetadata"], &[]))?;
            reply.json::<Value>()?["redisCacheRegion"]
                .text()
                .ok_or_else(|| Error::missing(METADATA, "redisCacheRegion"))
        })
    }
}

/// When the next poll is due, after one at `last`. A result waits at most a quarter of what it took, and 3 s.
fn next_poll(last: Duration) -> Duration {
    last + (last / 4).clamp(Duration::from_millis(750), Duration::from_secs(3))
}

impl Job<'_> {
    fn run(&self, deadline: Instant, tell: &dyn Fn(Stage)) -> Result<Outcome> {
        let body = json!({
            "traceLocationId": self.location,
            "showFrameworkDependencies": self.framework,
            "redisCacheRegion": self.region,
        });
        let trigger = self.azure.get(TRIGGER, self.app, &["profileTreeDefinitions"], &[]).json(&body);
        let reply = self.call(Request { method: Method::POST, ..trigger })?;
        if Tree::is_in(&reply) {
            return Tree::read(&reply).map(Outcome::from);
        }
        let (started, mut due, mut misses) = (Instant::now(), Duration::ZERO, 0);
        loop {
            tell(Stage::Analysing);
            // After a slow poll, those that it overran are not made up for.
            due = next_poll(due.max(started.elapsed().saturating_sub(Duration::from_millis(500))));
            thread::sleep((started + due).min(deadline).saturating_duration_since(Instant::now()));
            if Instant::now() >= deadline {
                let last_try =
                    Request { deadline: Some(deadline + self.azure.http.policy.patience / 4), ..self.tree() };
                return Ok(self
                    .call(last_try)
                    .and_then(|reply| Tree::read(&reply))
                    .map_or(Outcome::TimedOut, Outcome::from));
            }
            let reply =
                match self.call(Request { deadline: Some(deadline), ..self.get(STATUS, "profileTreeComputeStatus") }) {
                    Err(error) if error.kind == ErrorKind::NotFound && misses < POLLS_THAT_MAY_MISS => {
                        misses += 1;
                        continue;
                    }
                    Err(error) if error.kind == ErrorKind::Unavailable && Instant::now() >= deadline => continue,
                    reply => reply?,
                };
            if Tree::is_in(&reply) {
                return Tree::read(&reply).map(Outcome::from);
            }
            if reply.status != 200 {
                continue;
            }
            let status = reply.json::<Value>()?["status"].text().ok_or_else(|| Error::missing(STATUS, "status"))?;
            match status.to_lowercase().as_str() {
                "complete" | "completed" => return Tree::read(&self.call(self.tree())?).map(Outcome::from),
                "failed" => return Ok(Outcome::Failed),
                _ => {}
            }
        }
    }

    /// Loads nodes a level at a time, but for the hot path, which comes all at once.
    fn load(&self, tree: &mut Tree, full: bool, tell: &dyn Fn(Stage)) -> Result<()> {
        loop {
            let requests = self.requests_for(&tree.take_wanted(full));
            if requests.is_empty() {
                return Ok(());
            }
            for together in requests.chunks(CHILD_CALLS_AT_ONCE) {
                tell(Stage::Loading { nodes: tree.node_count() });
                let replies: Vec<Result<Reply>> = thread::scope(|scope| {
                    let calls: Vec<_> =
                        together.iter().map(|request| scope.spawn(|| self.call(request.clone()))).collect();
                    calls.into_iter().map(|call| call.join().expect("a call panicked")).collect()
                });
                for reply in replies {
                    tree.add(CHILDREN, reply?.json::<Vec<Box<RawValue>>>()?)?;
                }
            }
        }
    }

    fn requests_for(&self, indices: &[String]) -> Vec<Request<'static>> {
        let mut requests: Vec<Request> = Vec::new();
        for index in indices {
            let has_room =
                |request: &Request| request.url.query().unwrap_or_default().len() + index.len() < LONGEST_QUERY;
            if !requests.last().is_some_and(has_room) {
                requests.push(self.get(CHILDREN, "profileTreeChildren"));
            }
            requests.last_mut().expect("one was just added").url.query_pairs_mut().append_pair("c", index);
        }
        requests
    }

    fn tree(&self) -> Request<'static> {
        self.get(TREE, "profileTreeDefinitions")
    }

    fn get(&self, name: &'static str, route: &str) -> Request<'static> {
        let parameters = [("t", self.location), ("f", &self.framework.to_string()), ("r", self.region)];
        self.azure.get(name, self.app, &[route], &parameters)
    }

    fn call(&self, request: Request) -> Result<Reply> {
        self.azure.call(Audience::Dataplane, request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_costs_at_most_a_few_calls_more_than_one_every_two_seconds() {
        let mut due = Duration::ZERO;
        for calls in 1..200 {
            let missed = due.as_secs();
            due = next_poll(due);
            assert!(calls <= missed / 2 + 6, "{calls} calls for an analysis of {missed} s");
        }
    }
}
