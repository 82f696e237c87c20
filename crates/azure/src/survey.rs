//! Trying each read-only call on a real subscription, to find where the service is not as this crate assumes.
//!
//! A finding is made of counts, statuses and our own words. Nothing that the service or the user wrote is in one.

use std::{sync::Arc, time::Duration};

use aiprof_core::{
    location::Session,
    profile::AppCode,
    record::{Request, Trace},
};
use jiff::{SignedDuration, Timestamp};
use ureq::http::Method;

use crate::{
    AppId, AppName, Audience, Azure, ErrorKind, Resolver, ResourceId, Result, Window,
    blob::DOWNLOAD,
    dataplane::AnalysisOptions,
    http::{self, header},
    query::RequestFilter,
};

const LOOK_BACK: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Finding {
    pub check: &'static str,
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Ok,
    /// It worked, but not as assumed.
    Differs,
    Failed,
    Skipped,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        ["ok", "DIFFERS", "FAILED", "skipped"][self as usize]
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Verdict::Differs | Verdict::Failed)
    }
}

/// What was seen, and which assumptions it breaks.
#[derive(Default)]
struct Seen {
    facts: Vec<String>,
    differs: bool,
}

impl Seen {
    fn fact(mut self, fact: String) -> Seen {
        self.facts.push(fact);
        self
    }

    fn expect(mut self, holds: bool, otherwise: &str) -> Seen {
        self.differs |= !holds;
        if holds { self } else { self.fact(otherwise.into()) }
    }

    /// Expects that some of `items`, if there are any, have a field.
    fn some_have<T>(self, items: &[T], field: &str, has: impl Fn(&T) -> bool) -> Seen {
        self.expect(items.is_empty() || items.iter().any(has), &format!("none has {field}"))
    }
}

struct Survey<'a> {
    azure: &'a Arc<Azure>,
    findings: Vec<Finding>,
}

pub fn survey(azure: &Arc<Azure>, app: &AppName, site: Option<&ResourceId>) -> Vec<Finding> {
    let mut survey = Survey { azure, findings: Vec::new() };
    for (check, audience) in ["sign-in: dataplane", "sign-in: query", "sign-in: arm"].into_iter().zip(Audience::ALL) {
        survey.run(check, azure.token(audience), |_| Seen::default());
    }
    survey.run("apps", azure.components(), |apps| Seen::default().fact(format!("{} listed", apps.len())));
    let component = survey.run("the app", azure.component(app), |app| {
        Seen::default().expect(app.connection_string.is_some(), "no ConnectionString")
    });
    if let Some(component) = &component {
        let by_id = azure.component(&AppName::Resource(component.id.clone()));
        survey.run("the app by resource ID", by_id, |app| {
            Seen::default().expect(app.app_id == component.app_id, "another AppId")
        });
    }
    match (component, app) {
        (Some(component), _) => survey.telemetry(&component.app_id),
        (None, AppName::Id(id)) => survey.telemetry(id),
        (None, _) => survey.skip("traces, requests and hot paths", "the app was not found; give its app ID"),
    }
    match site {
        Some(site) => survey.site(site),
        None => survey.skip("site", "no --site was given"),
    }
    survey.findings
}

impl Survey<'_> {
    fn run<T>(&mut self, check: &'static str, outcome: Result<T>, judge: impl FnOnce(&T) -> Seen) -> Option<T> {
        let (verdict, detail) = match outcome.as_ref().map(judge) {
            Ok(seen) => (if seen.differs { Verdict::Differs } else { Verdict::Ok }, seen.facts.join("; ")),
            Err(error) => {
                (self.azure.http.policy.note)(format!("{check}: {error}"));
                (Verdict::Failed, error.impersonal())
            }
        };
        self.findings.push(Finding { check, verdict, detail });
        outcome.ok()
    }

    fn skip(&mut self, check: &'static str, why: &str) {
        self.findings.push(Finding { check, verdict: Verdict::Skipped, detail: why.into() });
    }

    fn telemetry(&mut self, app: &AppId) {
        let (azure, now) = (self.azure, Timestamp::now());
        let window = Window { since: now - LOOK_BACK, until: now };
        let traces = self.run("traces", azure.traces(app, window), |traces| {
            let with_id = traces.iter().filter(|trace| trace.artifact_id.is_some()).count();
            let known = |trace: &Trace| matches!(trace.format.as_deref(), Some("etl" | "nettrace" | "netperf"));
            (Seen::default().fact(format!("{} in 7 days, {with_id} with an artifactId", traces.len())))
                .expect(traces.iter().all(known), "some have an unknown format")
                .some_have(traces, "triggerTime", |trace| trace.trigger_time.is_some())
                .some_have(traces, "roleName", |trace| trace.role_name.is_some())
                .some_have(traces, "roleInstance", |trace| trace.role_instance.is_some())
                .some_have(traces, "blobUri", |trace| trace.zipped.is_some())
                .some_have(traces, "trigger", |trace| trace.trigger.is_some())
        });
        self.run("insights", azure.insights(app, window), |insights| {
            (Seen::default().fact(format!("{} listed", insights.len())))
                .some_have(insights, "function", |insight| insight.function.is_some())
                .some_have(insights, "value", |insight| insight.value.is_some())
        });
        self.run("activity", azure.activity(app, window, None), |activity| {
            Seen::default().fact(format!("{} sessions, {} samples", activity.sessions, activity.samples))
        });
        let requests =
            self.run("requests", azure.requests(app, window, RequestFilter::default()), |(requests, unreadable)| {
                let is_v1 =
                    |it: &&Request| it.trace_location_id.iter().any(|it| matches!(it.session, Session::Machine { .. }));
                (Seen::default().fact(format!(
                    "{} sampled, {} with a v1 location",
                    requests.len(),
                    requests.iter().filter(is_v1).count()
                )))
                .expect(*unreadable == 0, "some locations have an unknown form")
                .some_have(requests, "a row in `requests`", |request| request.result_code.is_some())
            });
        self.sessions(app, traces.unwrap_or_default());

        let recent = requests.into_iter().flat_map(|(requests, _)| requests);
        let latest = recent.max_by_key(|request| {
            (request.timestamp.map(|time| time.as_second() / 3600), request.duration_ms.map(|ms| ms as u64))
        });
        let Some(Request { trace_location_id: Some(location), request_id, .. }) = latest else {
            return self.skip("hot path", "no sampled request in 7 days");
        };
        if let Some(id) = request_id {
            self.run("a request by ID", azure.logged_request(app, window, &id), |_| Seen::default());
        }
        self.download(
            "download by location",
            app,
            &Trace { trace_location_id: Some(location.clone()), ..Trace::default() },
        );
        let options = AnalysisOptions { framework: false, full: false, timeout: Duration::from_secs(300) };
        self.run("hot path", azure.analyse(&location, options, &|_| {}), |analysis| {
            let profile = analysis.tree.profile("", &AppCode::default());
            (Seen::default().fact(format!("{} nodes, {} deep", profile.nodes.len(), profile.hot_path.len())))
                .expect(!analysis.framework, "it failed without framework frames")
                .expect(profile.partial.is_none(), "nodes are missing")
                .expect(profile.cpu_ms.and(profile.await_ms).and(profile.blocked_ms).is_some(), "a total is missing")
                .some_have(&profile.nodes, "a label like Module!Method", |node| node.module.is_some())
                .some_have(&profile.nodes, "a label like CPU_TIME", |node| node.category.cause().is_some())
        });
    }

    fn sessions(&mut self, app: &AppId, mut traces: Vec<Trace>) {
        traces.sort_by_key(|trace| trace.trigger_time);
        let resolver = Resolver::new(self.azure.clone());
        // The listed ID is held back, to see whether instance and start alone lead to it.
        let matched = traces.iter_mut().map(|trace| {
            let listed = trace.artifact_id.take();
            let found = match resolver.fill_ids(app, trace) {
                Err(error)
                    if error.status.is_none() && matches!(error.kind, ErrorKind::NotFound | ErrorKind::Ambiguous) =>
                {
                    false
                }
                outcome => outcome.map(|_| true)?,
            };
            let ids = listed.as_deref().zip(trace.artifact_id.as_deref());
            let wrong = ids.is_some_and(|(listed, found)| crate::guid(listed) != crate::guid(found));
            trace.artifact_id = listed.or(trace.artifact_id.take());
            Ok((found, wrong))
        });
        self.run("traces to events", matched.collect::<Result<Vec<_>>>(), |matches| {
            let found = matches.iter().filter(|(found, _)| *found).count();
            (Seen::default().fact(format!("{found} of {} match by instance and start", matches.len())))
                .expect(found * 10 >= matches.len() * 9, "too few")
                .expect(!matches.iter().any(|(_, wrong)| *wrong), "some lead to another artifact")
        });
        match traces.into_iter().rfind(|trace| trace.artifact_id.is_some()) {
            Some(trace) => self.download("download by artifact ID", app, &Trace { trace_location_id: None, ..trace }),
            None => self.skip("download by artifact ID", "no trace has one"),
        }
    }

    /// Reads only the first bytes.
    fn download(&mut self, check: &'static str, app: &AppId, trace: &Trace) {
        let http = &self.azure.http;
        let request = |url| http::Request::new(DOWNLOAD, Method::GET, url).header("range", "bytes=0-7");
        let head = self.azure.signed_url(app, trace).and_then(|url| http.send(&request(url)));
        self.run(check, head, |reply| {
            (Seen::default().expect(reply.status == 206, &format!("a range got {}", reply.status)))
                .expect(header(&reply.headers, "etag").is_some(), "no ETag")
                .expect(
                    trace.zipped.is_none_or(|zipped| zipped == reply.body.starts_with(b"PK")),
                    "blobUri misleads about the zip",
                )
        });
    }

    fn site(&mut self, id: &ResourceId) {
        let azure = self.azure;
        self.run("site", azure.site(id), |site| Seen::default().expect(site.tier.is_some(), "no properties.sku"));
        self.run("site: configuration", azure.always_on(id), |_| Seen::default());
        self.run("site: settings", azure.site_settings(id), |_| Seen::default());
        self.run("site: WebJob", azure.profiler_web_job(id), |job| {
            Seen::default().fact(if job.is_some() { "installed" } else { "not installed" }.into())
        });
    }
}
