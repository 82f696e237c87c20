//! The meaning of events, whichever format they came in.

mod requests;
mod runtime;
mod tasks;

pub use self::{
    requests::{Phase, RequestEvent, RequestLayout, RequestSource},
    runtime::uses_stack,
};
use crate::{
    bytes::Cursor,
    recording::{Mark, MarkKind, Process, StackId, Time, module_name},
};

pub const RUNTIME: &str = "Microsoft-Windows-DotNETRuntime";
pub const RUNDOWN: &str = "Microsoft-Windows-DotNETRuntimeRundown";
pub const TASKS: &str = "System.Threading.Tasks.TplEventSource";
pub const INSIGHTS_SDK: &str = "Microsoft-ApplicationInsights-Data";
pub const OPEN_TELEMETRY_SDK: &str = "OpenTelemetry-Sdk";
pub const DIAGNOSTIC_SOURCE: &str = "Microsoft-Diagnostics-DiagnosticSource";
pub const ASP_NET: &str = "Microsoft-Windows-ASPNET";
pub const CLASSIC_ASP_NET: &str = "ASP.NET Events";
pub const IIS: &str = "Microsoft-Windows-IIS";
const OPEN_TELEMETRY_AGENT: &str = "AzureMonitor-OpenTelemetry-Profiler-DataAdapter";
const CLASSIC_AGENT: &str = "Microsoft-ApplicationInsights-DataRelay";
/// The providers through which the profiler's agents relay requests.
pub const AGENTS: [&str; 2] = [OPEN_TELEMETRY_AGENT, CLASSIC_AGENT];
const SAMPLER: &str = "Microsoft-DotNETCore-SampleProfiler";
const EVENT_PIPE: &str = "Microsoft-DotNETCore-EventPipe";

/// A type of event, as far as the trace describes it.
#[derive(Default)]
pub struct Schema {
    pub provider: String,
    pub id: u32,
    pub name: String,
    pub opcode: u8,
    /// With the members of structs in place of the structs.
    pub fields: Vec<(String, FieldType)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldType {
    /// That many bytes.
    Fixed(u8),
    /// UTF-16 with a terminator.
    Text,
    /// UTF-16 after its 16-bit length in bytes.
    CountedText,
    /// Single bytes with a terminator.
    NarrowText,
    /// Nothing from here on can be read.
    Opaque,
}

/// One event, borrowed from the decoder.
pub struct Event<'a> {
    pub time: Time,
    /// An index into its process's threads.
    pub thread: usize,
    pub stack: StackId,
    pub activity: &'a [u8; 16],
    pub pointer_size: usize,
    pub payload: Cursor<'a>,
}

/// What to do with events of one [`Schema`]. It is worked out once, so that most events cost only a count.
pub enum Meaning {
    Nothing,
    Sample,
    Runtime(u32),
    Rundown(u32),
    Task(u32),
    Request(RequestLayout),
    ProcessInfo,
}

impl Meaning {
    pub fn of(schema: &Schema) -> Meaning {
        match (&*schema.provider, schema.id) {
            (SAMPLER, 0) => Meaning::Sample,
            (RUNTIME, id) if runtime::is_used(id) => Meaning::Runtime(id),
            (RUNDOWN, id) => Meaning::Rundown(id),
            (TASKS, id) => Meaning::Task(id),
            (EVENT_PIPE, 1) => Meaning::ProcessInfo,
            _ => RequestLayout::of(schema).map_or(Meaning::Nothing, Meaning::Request),
        }
    }

    /// Records what the event says. Samples are left to the decoders, since each format has its own.
    ///
    /// A payload that is too short for its kind is passed over: the events around it are still sound.
    pub fn record(&self, event: &Event, process: &mut Process) {
        _ = match self {
            Meaning::Nothing | Meaning::Sample => None,
            Meaning::Runtime(id) => runtime::record(*id, event, process),
            Meaning::Rundown(id) => runtime::record_rundown(*id, event.payload, process),
            Meaning::Task(id) => tasks::decode(*id, event.payload).map(|kind| mark(kind, event, process)),
            Meaning::Request(layout) => layout.record(event, process),
            Meaning::ProcessInfo => program(event.payload).map(|name| process.name = Some(name)),
        };
    }
}

fn mark(kind: MarkKind, event: &Event, process: &mut Process) {
    let activity = process.activity(event.activity);
    process.threads[event.thread].marks.push(Mark { time: event.time, kind, stack: event.stack, activity });
}

/// The entry assembly in a command line. The arguments are dropped, since they may hold secrets.
fn program(mut payload: Cursor) -> Option<String> {
    let command = payload.utf16()?.decode();
    let lower = command.to_ascii_lowercase();
    let end = lower.find(".dll").or_else(|| lower.find(".exe")).or_else(|| lower.find(' ')).unwrap_or(lower.len());
    Some(module_name(&command[..end]).rsplit([' ', '"']).next()?.to_owned()).filter(|name| !name.is_empty())
}
