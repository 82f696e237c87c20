//! `ai-list requests`.

use aiprof_azure::{Window, guid, query::RequestFilter};
use aiprof_core::{
    operation::keep_best_fits,
    record::{Request, Trace},
    text::counted,
    time::parse_duration,
};
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser, TypedValueParser};
use jiff::SignedDuration;

use super::{Search, passes, some_of};
use crate::shell::messages;

const NEARBY: SignedDuration = SignedDuration::from_hours(12);
const MOST_NEARBY: usize = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Requests")]
pub struct RequestFlags {
    /// Only this operation: `GET /checkout`, `/checkout` or any part of a name, in any case
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// Only those that took longer than this, such as 500ms or 3s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    slower_than: Option<SignedDuration>,
    /// Only those that succeeded, or with `false` only those that failed
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    success: Option<bool>,
    /// Only this request ID, operation ID or traceparent; looks back 30 days
    #[arg(long, value_parser = NonEmptyStringValueParser::new().try_map(|text| bare_id(&text).ok_or("it is blank")))]
    id: Option<String>,
}

impl RequestFlags {
    pub fn has_id(&self) -> bool {
        self.id.is_some()
    }

    pub fn is_set(&self) -> bool {
        self.values().iter().any(|(_, value)| value.is_some())
    }

    pub fn values(&self) -> [(&'static str, Option<String>); 4] {
        [
            ("operation", self.operation.clone()),
            ("slower-than", self.slower_than.map(|duration| format!("{duration:#}"))),
            ("success", self.success.map(|success| success.to_string())),
            ("id", self.id.clone()),
        ]
    }
}

impl Search<'_> {
    pub(super) fn requests(&self) -> anyhow::Result<Vec<Request>> {
        let flags = &self.flags.requests;
        let (role, instance) =
            (self.flags.role.as_deref().map(str::trim), self.flags.instance.as_deref().map(str::trim));
        let mut requests = self.profiled(self.window, RequestFilter { role, instance, id: flags.id.as_deref() })?;
        if let (Some(id), []) = (&flags.id, &requests[..])
            && self.explain_unprofiled(id)?
        {
            return Ok(requests);
        }
        let mut advice = match flags.id {
            Some(_) => "no request with that ID was logged either, so check the app, or try a longer --since".into(),
            None => {
                "try a longer --since or fewer filters; `ai-profiler status` says whether the profiler is on".to_owned()
            }
        };
        if let Some(wanted) = flags.operation.as_ref().filter(|_| !requests.is_empty()) {
            advice = format!("try one of its operations: {}", some_of(requests.iter().map(|it| &it.operation)));
            keep_best_fits(&mut requests, wanted, |request| request.operation.as_deref());
        }
        if let Some(slowest) = requests.iter().filter_map(|request| request.duration_ms).reduce(f64::max) {
            advice = format!(
                "try fewer filters: of {}, the slowest took {slowest:.0} ms",
                counted(requests.len(), "profiled request")
            );
        }
        requests.retain(|it| flags.slower_than.is_none_or(|least| it.duration_ms > Some(least.as_millis_f64())));
        if let Some(wanted) = flags.success {
            let unknown = requests.extract_if(.., |request| request.success.is_none()).count();
            if unknown > 0 {
                messages::left_out(format!(
                    "--success leaves out {} with no logged outcome",
                    counted(unknown, "request")
                ));
            }
            requests.retain(|request| request.success == Some(wanted));
        }
        if self.flags.trigger.is_some() {
            requests =
                requests.into_iter().filter_map(|it| self.if_triggered(it).transpose()).collect::<Result<_, _>>()?;
        }
        if requests.is_empty() {
            self.say_none("profiled requests", &advice);
        }
        Ok(requests)
    }

    fn profiled(&self, window: Window, filter: RequestFilter) -> anyhow::Result<Vec<Request>> {
        let (requests, unreadable) = self.context.azure.requests(&self.app, window, filter)?;
        if unreadable > 0 {
            messages::left_out(format!(
                "left out {} with no location ID that can be read",
                counted(unreadable, "sample")
            ));
        }
        Ok(requests)
    }

    /// Only the listing of sessions knows their triggers.
    fn if_triggered(&self, request: Request) -> aiprof_azure::Result<Option<Request>> {
        let mut session = Trace { trace_location_id: request.trace_location_id.clone(), ..Trace::default() };
        self.context.resolver.describe(&self.app, &mut session, request.timestamp)?;
        Ok(passes(&self.flags.trigger, &session.trigger).then_some(request))
    }

    /// Says that a request was never profiled, and which like it were. False if that is not why it was not found.
    fn explain_unprofiled(&self, id: &str) -> anyhow::Result<bool> {
        let Some(logged) = self.context.azure.logged_request(&self.app, self.window, id)? else { return Ok(false) };
        let (Some(time), Some(operation)) = (logged.timestamp, &logged.operation) else { return Ok(false) };
        let mut nearby = self.profiled(Window::around(time, NEARBY), RequestFilter::default())?;
        if nearby.iter().any(|request| request.request_id == logged.request_id) {
            return Ok(false);
        }
        nearby.retain(|request| request.operation == logged.operation);
        nearby.sort_by_key(|request| request.timestamp.map(|other| other.duration_since(time).abs()));
        // The nearest session's slowest are the best stand-ins for a slow request.
        let nearest = nearby.first().and_then(|request| request.timestamp).unwrap_or(time);
        let together = Window::around(nearest, SignedDuration::from_mins(6));
        let session = nearby.iter().take_while(|it| it.timestamp.is_some_and(|time| together.contains(time))).count();
        nearby[..session].sort_by(|a, b| b.duration_ms.unwrap_or(0.0).total_cmp(&a.duration_ms.unwrap_or(0.0)));

        let what = format!(
            "{id} ({operation}, {}) was never profiled, since the profiler samples only now and then",
            brief(&logged)
        );
        if nearby.is_empty() {
            messages::left_out(format!(
                "{what}, nor was that operation within 12 hours; try --operation, or `ai-profiler now`"
            ));
        } else {
            messages::left_out(format!("{what}; these requests to {operation} nearby were:"));
        }
        for request in nearby.iter().take(MOST_NEARBY) {
            let id = request.request_id.as_ref().or(request.operation_id.as_ref());
            messages::left_out(format!("  --id {}  {}", id.map_or("?", String::as_str), brief(request)));
        }
        Ok(true)
    }
}

fn brief(request: &Request) -> String {
    let parts = [
        request.duration_ms.map(|ms| format!("{ms:.0} ms")),
        request.timestamp.map(|time| format!("at {time:.0}")),
        request.role_instance.as_ref().map(|instance| format!("on {instance}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The ID as telemetry has it, from the forms that tickets and error pages have it in.
fn bare_id(text: &str) -> Option<String> {
    let text = text.trim().trim_matches(['"', '\'', '`']);
    let id = match text.split(['-', '|', '.']).collect::<Vec<_>>()[..] {
        ["", operation, request, ""] if guid(operation).is_some() => request,
        [_version, operation, _span, _flags] if guid(operation).is_some() => operation,
        _ => text,
    };
    (!id.is_empty()).then(|| id.into())
}
