//! The events that start and stop requests. Each agent, server and SDK has its own.

use super::{
    ASP_NET, CLASSIC_AGENT, CLASSIC_ASP_NET, DIAGNOSTIC_SOURCE, Event, FieldType, IIS, INSIGHTS_SDK,
    OPEN_TELEMETRY_AGENT, OPEN_TELEMETRY_SDK, Schema, mark,
};
use crate::{
    bytes::{Cursor, Utf16},
    recording::{ActivityId, MarkKind, Process, Time},
};

/// What ASP.NET Core calls every request until it has been routed.
const UNNAMED: &str = "Microsoft.AspNetCore.Hosting.HttpRequestIn";

/// Who reported a request, best first. Several often report the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

        // EventPipe has names for events, and ETW has opcodes, except where a provider keeps to neither convention.
        let phase = match (&*schema.provider, schema.id, schema.opcode) {
            (IIS, 1, _) | (OPEN_TELEMETRY_SDK, 24, _) => Phase::Start,
            (IIS, 2, _) | (OPEN_TELEMETRY_SDK, 25, _) => Phase::Stop,
            (IIS | OPEN_TELEMETRY_SDK, ..) => return None,
            (_, _, opcode) if opcode == 1 || schema.name.ends_with("Start") => Phase::Start,
            (_, _, opcode) if opcode == 2 || schema.name.ends_with("Stop") => Phase::Stop,
            _ => Phase::Step,
        };
        let named = |uses: &[(&str, Use)]| -> Vec<_> {
            let use_of =
                |field: &str| uses.iter().find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, to)| *to);
            schema.fields.iter().map(|(field, kind)| (*kind, use_of(field).unwrap_or(Nothing))).collect()
        };
        let (starts, is_request) = (phase == Phase::Start, schema.name.starts_with("Request"));
        let ids = [("requestId", RequestId), ("operationId", OperationId)];
        let context = [(Fixed(8), Nothing), (Fixed(16), Context)];
        let (source, fields) = match &*schema.provider {
            CLASSIC_ASP_NET if starts => (ClassicAspNet, [context, [(NarrowText, NamePart); 2]].concat()),
            CLASSIC_ASP_NET => (ClassicAspNet, context.into()),
            _ if phase == Phase::Step => return None,
            OPEN_TELEMETRY_AGENT if is_request => (Agent, named(&[ids[0], ids[1], ("name", NamePart)])),
            CLASSIC_AGENT if is_request => (Agent, named(&[ids[0], ids[1], ("operationName", NamePart)])),
            INSIGHTS_SDK if is_request => {
                (Agent, named(&[("Id", RequestId), ("RootId", OperationId), ("Name", NamePart)]))
            }
            OPEN_TELEMETRY_SDK => (OpenTelemetry, vec![(Text, NamePart), (Text, TraceParent)]),
            DIAGNOSTIC_SOURCE => (DiagnosticSource, Vec::new()),
            "Microsoft.AspNetCore.Hosting" | "Microsoft-AspNetCore-Hosting" if is_request => {
                (AspNetCore, named(&[("method", NamePart), ("path", NamePart)]))
            }
            ASP_NET => (AspNet, if starts { vec![(Text, NamePart); 2] } else { Vec::new() }),
            // The context and site, the pool, two connection IDs, and the URL.
            IIS if starts => (Iis, vec![(Fixed(20), Nothing), (Text, Nothing), (Fixed(16), Nothing), (Text, NamePart)]),
            IIS => (Iis, Vec::new()),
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
        _ = self.read_fields(event.payload, &mut request, &mut activity);
        match source {
            RequestSource::DiagnosticSource => request.read_bridge(event.payload)?,
            // The SDK reports outgoing calls too, and those have their names from the start.
            RequestSource::OpenTelemetry if phase == Phase::Start && request.name.is_some() => return None,
            // Events with nothing but a context are nested ones.
            RequestSource::Iis if event.payload.0.len() <= 16 => return None,
            _ => {}
        }

        let kind = match phase {
            Phase::Step => MarkKind::Serve,
            _ => MarkKind::Request(process.requests.len() as u32),
        };
        mark(kind, &Event { activity, ..*event }, process);
        if phase != Phase::Step {
            request.activity = process.activity(activity);
            match phase {
                Phase::Start => process.open_requests.insert((source, request.activity)),
                _ => process.open_requests.remove(&(source, request.activity)),
            };
            process.requests.push(request);
        }
        Some(())
    }

    /// Reads as many of the fields as are there.
    fn read_fields<'a>(
        &self,
        mut payload: Cursor<'a>,
        request: &mut RequestEvent,
        activity: &mut &'a [u8; 16],
    ) -> Option<()> {
        for &(kind, purpose) in &self.fields {
            match kind {
                FieldType::Fixed(_) if purpose == Use::Context => *activity = payload.array()?,
                FieldType::Fixed(size) => _ = payload.skip(size.into())?,
                FieldType::NarrowText => request.set(purpose, payload.c_string()?),
                FieldType::Text => request.set(purpose, payload.utf16()?.decode()),
                FieldType::CountedText => request.set(purpose, Utf16(payload.sized_u16()?.0).decode()),
                FieldType::Opaque => break,
            }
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
                let after_host = part.split_once("://").and_then(|(_, rest)| rest.get(rest.find('/')?..));
                let part = after_host.filter(|_| part.starts_with("http")).unwrap_or(part);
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
