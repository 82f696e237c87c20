//! The events that start and stop requests. Each agent, server and SDK has its own.

use super::{CLASSIC_AGENT, Event, FieldType, OPEN_TELEMETRY_AGENT, Schema, mark};
use crate::{
    bytes::{Cursor, Utf16},
    recording::{ActivityId, MarkKind, Process, Time},
};

/// What ASP.NET Core calls every request until it has been routed.
const UNNAMED: &str = "Microsoft.AspNetCore.Hosting.HttpRequestIn";

/// Who reported a request, best first. Several often report the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestSource {
    /// The profiler agent, or the SDK whose requests it indexes.
    Agent,
    OpenTelemetry,
    DiagnosticSource,
    AspNetCore,
    AspNet,
    ClassicAspNet,
    Iis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Start,
    /// Between the two, a thread says that it works for the request.
    Step,
    Stop,
}

#[derive(Clone, Debug)]
pub struct RequestEvent {
    pub source: RequestSource,
    pub phase: Phase,
    pub time: Time,
    pub activity: Option<ActivityId>,
    pub request_id: Option<String>,
    pub operation_id: Option<String>,
    pub name: Option<String>,
}

/// How to read one kind of request event.
pub struct RequestLayout {
    source: RequestSource,
    phase: Phase,
    fields: Vec<(FieldType, Use)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Nothing,
    RequestId,
    OperationId,
    /// A W3C `traceparent`, which holds both IDs.
    TraceParent,
    /// Joined to the other parts, as a method is to its path.
    NamePart,
    /// A GUID that stands in for the event's activity.
    Context,
}

impl RequestLayout {
    pub fn of(schema: &Schema) -> Option<RequestLayout> {
        use {FieldType::*, RequestSource::*, Use::*};

        let phase = match schema.opcode {
            _ if schema.name.ends_with("Start") || schema.name.ends_with("Started") => Phase::Start,
            _ if schema.name.ends_with("Stop") || schema.name.ends_with("Stopped") => Phase::Stop,
            1 => Phase::Start,
            2 => Phase::Stop,
            _ => Phase::Step,
        };
        let named = |uses: &[(&str, Use)]| -> Vec<_> {
            let use_of =
                |field: &str| uses.iter().find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, to)| *to);
            schema.fields.iter().map(|(field, kind)| (*kind, use_of(field).unwrap_or(Nothing))).collect()
        };
        let (starts, is_request) = (phase == Phase::Start, schema.name.starts_with("Request"));
        let ids = [("requestId", RequestId), ("operationId", OperationId)];
        let (source, fields) = match &*schema.provider {
            "ASP.NET Events" => match phase {
                Phase::Start => (
                    ClassicAspNet,
                    vec![(Fixed(8), Nothing), (Fixed(16), Context), (NarrowText, NamePart), (NarrowText, NamePart)],
                ),
                _ => (ClassicAspNet, vec![(Fixed(8), Nothing), (Fixed(16), Context)]),
            },
            _ if phase == Phase::Step => return None,
            OPEN_TELEMETRY_AGENT if is_request => (Agent, named(&[ids[0], ids[1], ("name", NamePart)])),
            CLASSIC_AGENT if is_request => (Agent, named(&[ids[0], ids[1], ("operationName", NamePart)])),
            "Microsoft-ApplicationInsights-Data" if is_request => {
                (Agent, named(&[("Id", RequestId), ("RootId", OperationId), ("Name", NamePart)]))
            }
            "OpenTelemetry-Sdk" if schema.name.starts_with("Activity") => {
                (OpenTelemetry, vec![(Text, NamePart), (Text, TraceParent)])
            }
            "Microsoft-Diagnostics-DiagnosticSource" => (DiagnosticSource, Vec::new()),
            "Microsoft.AspNetCore.Hosting" | "Microsoft-AspNetCore-Hosting" if is_request => {
                (AspNetCore, named(&[("method", NamePart), ("path", NamePart)]))
            }
            "Microsoft-Windows-ASPNET" if starts => (AspNet, vec![(Text, NamePart), (Text, NamePart)]),
            "Microsoft-Windows-ASPNET" => (AspNet, Vec::new()),
            "Microsoft-Windows-IIS" if starts => (
                Iis,
                [(Fixed(16), Nothing), (Fixed(4), Nothing), (Text, Nothing), (Fixed(16), Nothing), (Text, NamePart)]
                    .into(),
            ),
            // Events with only the 16 bytes of a context are nested ones, and fail to fit this.
            "Microsoft-Windows-IIS" => (Iis, vec![(Fixed(17), Nothing)]),
            _ => return None,
        };
        Some(RequestLayout { source, phase, fields })
    }

    pub fn record(&self, event: &Event, process: &mut Process) -> Option<()> {
        let RequestLayout { source, phase, .. } = *self;
        let mut request = RequestEvent {
            source,
            phase,
            time: event.time,
            activity: None,
            request_id: None,
            operation_id: None,
            name: None,
        };
        let mut activity = event.activity;
        if source == RequestSource::DiagnosticSource {
            request.read_bridge(event.payload)?;
        }
        let mut payload = event.payload;
        for &(kind, purpose) in &self.fields {
            match kind {
                FieldType::Fixed(_) if purpose == Use::Context => activity = payload.array()?,
                FieldType::Fixed(size) => _ = payload.skip(size.into())?,
                FieldType::NarrowText => request.set(purpose, payload.c_string()?),
                FieldType::Text => request.set(purpose, payload.utf16()?.decode()),
                FieldType::CountedText => request.set(purpose, Utf16(payload.sized_u16()?.0).decode()),
                FieldType::Opaque => break,
            }
        }

        let kind = match phase {
            Phase::Step => MarkKind::Serve,
            _ => MarkKind::Request(process.requests.len() as u32),
        };
        mark(kind, &Event { activity, ..*event }, process);
        if phase != Phase::Step {
            request.activity = process.activity(activity);
            process.requests.push(request);
        }
        Some(())
    }
}

impl RequestEvent {
    fn set(&mut self, purpose: Use, text: String) {
        match purpose {
            _ if text.is_empty() => {}
            Use::RequestId => self.request_id = Some(text),
            Use::OperationId => self.operation_id = Some(text),
            Use::TraceParent => {
                let mut ids = text.split('-').skip(1).map(String::from);
                (self.operation_id, self.request_id) = (ids.next(), ids.next());
            }
            Use::NamePart if text != UNNAMED => {
                // A query string would split one operation into many, and may hold secrets.
                let part = if text.contains('{') { &text } else { text.split('?').next().unwrap_or_default() };
                self.name = Some(self.name.take().map_or(part.into(), |first| format!("{first} {part}")));
            }
            _ => {}
        }
    }

    /// Reads an event of the DiagnosticSource bridge, which is `None` unless it is about an incoming request.
    fn read_bridge(&mut self, mut payload: Cursor) -> Option<()> {
        let (_, event) = (payload.utf16()?, payload.utf16()?.decode());
        let mut incoming = event.starts_with(UNNAMED)
            || ["BeginRequest", "EndRequest"]
                .iter()
                .any(|end| event.strip_suffix(end) == Some("Microsoft.AspNetCore.Hosting."));
        let (mut method, mut path, mut display_name) = (None, None, None);
        for _ in 0..payload.u16()? {
            match (payload.utf16()?, payload.utf16()?) {
                (key, kind) if key.is("Kind") => incoming |= kind.is("Server") || kind.is("Consumer"),
                (key, name) if key.is("DisplayName") => display_name = Some(name),
                (key, verb) if key.is("Method") => method = Some(verb),
                (key, url) if key.is("Path") => path = Some(url),
                (key, id) if key.is("Id") || key.is("ActivityId") => self.set(Use::TraceParent, id.decode()),
                _ => {}
            }
            if incoming && display_name.is_some() && self.request_id.is_some() {
                break;
            }
        }
        let parts = if display_name.is_some() { [display_name, None] } else { [method, path] };
        for part in parts.into_iter().flatten() {
            self.set(Use::NamePart, part.decode());
        }
        incoming.then_some(())
    }
}
