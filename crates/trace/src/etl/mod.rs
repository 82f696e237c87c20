//! Windows ETW traces, read without Windows.
//!
//! `log` finds a file's buffers and `merge` puts their `record`s in order of time. `kernel` and `stacks` turn the
//! kernel's events into samples and waits. All others go to `providers`, as those of EventPipe do.

mod kernel;
mod log;
mod merge;
mod pdbs;
mod record;
mod schemas;
mod stacks;
mod xpress;

use rustc_hash::FxHashMap;

pub use self::log::is_etl;
use self::{
    kernel::{KERNEL_PID, Kernel},
    log::Log,
    pdbs::Pdbs,
    record::{Kind, Record},
    stacks::{Awaiting, Claim, Half, Side, Target},
};
use crate::{
    Error, Window,
    bytes::Cursor,
    container::Member,
    providers::{self, Event, Meaning},
    recording::{Clock, Format, Recording, StackId, Time, Weight},
};

/// The runtime's event that brings the stack of the thread's previous one.
const CLR_STACK_WALK: u32 = 82;
const USER_STACK_WALK: u32 = 18;
const PDB_IDENTITY: u32 = 36;

/// Reads `logs` as one trace. `others` are the files beside them.
pub fn read(members: &[Member], others: &[Member], window: &Window) -> Result<Recording, Error> {
    let mut logs = members.iter().map(Log::open).collect::<Result<Vec<_>, _>>()?;
    let first = logs.iter().map(|log| log.header).min_by_key(|header| header.start_ticks);
    let Some((first, clock)) =
        first.and_then(|first| Some((first, Clock::new(first.start_ticks, first.ticks_per_second)?)))
    else {
        return Err(Error::NotATrace("it holds no ETL file".into()));
    };
    if logs.iter().any(|log| log.header.ticks_per_second != first.ticks_per_second) {
        return Err(Error::Unsupported(
            "its ETL files have different clocks; unzip it and name the one you want".into(),
        ));
    }

    let recording = Recording {
        format: Format::Etl,
        pointer_size: first.pointer_size,
        start: first.start,
        events_lost: logs.iter().map(|log| u64::from(log.header.events_lost)).sum(),
        ..Recording::default()
    };
    let (kernel_counts, types, pdbs, held) = Default::default();
    let mut decoder =
        Decoder { recording, clock, kernel: Kernel::new(window.range(first.start)), kernel_counts, types, pdbs, held };
    merge::for_each(&mut logs, |record| decoder.record(record))?;

    let mut recording = decoder.finish(others);
    for (log, member) in logs.into_iter().zip(members) {
        recording
            .flaws
            .extend(log.flaw.map(|flaw| if members.len() > 1 { format!("{flaw} of {}", member.name) } else { flaw }));
    }
    Ok(recording)
}

struct EventType {
    /// That of a self-describing event, whose ID says nothing.
    description: Option<Box<[u8]>>,
    provider: String,
    id: u32,
    handling: Handling,
    count: u64,
}

enum Handling {
    PdbIdentity,
    ClrStack,
    UserStack,
    Provider(Meaning),
}

/// A runtime event that is kept until it is known whether a stack follows it.
struct HeldEvent {
    id: u32,
    time: Time,
    pointer_size: usize,
    payload: Vec<u8>,
}

struct Decoder {
    recording: Recording,
    clock: Clock,
    kernel: Kernel,
    kernel_counts: FxHashMap<(u8, u8), u64>,
    types: FxHashMap<Kind, Vec<EventType>>,
    pdbs: Pdbs,
    /// By process and thread.
    held: FxHashMap<(u32, u32), HeldEvent>,
}

impl Decoder {
    fn record(&mut self, record: &Record) {
        let (time, recording) = (self.clock.time(record.ticks), &mut self.recording);
        if let Kind::Kernel { group, opcode } = record.kind {
            *self.kernel_counts.entry((group, opcode)).or_default() += 1;
            if kernel::is_activity(group, opcode) {
                recording.end = recording.end.max(time);
            }
            self.kernel.record(group, opcode, record, time, recording);
            return;
        }
        let Record { pid, tid, ticks, activity, pointer_size, payload, .. } = *record;
        let kind = type_of(&mut self.types, record);
        kind.count += 1;
        let mut own_stack =
            || record.stack.and_then(|(addresses, size)| self.kernel.intern(addresses, size, recording));
        match &kind.handling {
            Handling::Provider(Meaning::Nothing) => {}
            Handling::PdbIdentity => _ = self.pdbs.identify(record),
            Handling::UserStack => {
                if let Some((_, stack)) = own_stack() {
                    self.kernel.joiner.piece(pid, tid, ticks, Side::User, Half::Stack(stack), recording);
                }
            }
            Handling::ClrStack => {
                let addresses = Cursor::at(payload.0, 8);
                let stack = addresses.and_then(|addresses| self.kernel.intern(addresses, pointer_size, recording));
                release(
                    self.held.remove(&(pid, tid)),
                    (pid, tid),
                    stack.map_or(StackId::EMPTY, |(_, stack)| stack),
                    recording,
                );
            }
            Handling::Provider(meaning) => {
                let stack = own_stack().map_or(StackId::EMPTY, |(_, stack)| stack);
                if !matches!(meaning, Meaning::Rundown(_)) {
                    recording.end = recording.end.max(time);
                }
                match *meaning {
                    Meaning::Task(_) if recording.process(pid).open_requests.is_empty() => return,
                    Meaning::Runtime(id) => {
                        release(self.held.remove(&(pid, tid)), (pid, tid), StackId::EMPTY, recording);
                        if stack == StackId::EMPTY && providers::uses_stack(id) {
                            self.held
                                .insert((pid, tid), HeldEvent { id, time, pointer_size, payload: payload.0.into() });
                            return;
                        }
                    }
                    _ => {}
                }
                let (process, thread) = recording.place(pid, tid.into());
                let process = &mut recording.processes[process];
                let index = process.threads[thread].marks.len();
                meaning.record(&Event { time, thread, stack, activity, pointer_size, payload }, process);
                if stack == StackId::EMPTY && process.threads[thread].marks.len() > index {
                    let claim = Claim::new(pid, tid, Target::Mark(index));
                    self.kernel
                        .joiner
                        .expect(Awaiting { claim, ticks, weight: Weight::default(), address: None }, recording);
                }
            }
        }
    }

    fn finish(self, others: &[Member]) -> Recording {
        let Decoder { mut recording, kernel, kernel_counts, types, pdbs, held, .. } = self;
        for (thread, event) in held {
            release(Some(event), thread, StackId::EMPTY, &mut recording);
        }
        if kernel.has_batched_switches {
            recording
                .flaws
                .push("its context switches are batched, which is not read, so blocked time is missing".into());
        }
        kernel.finish(&mut recording);
        for ((group, opcode), count) in kernel_counts {
            recording.count("Windows Kernel".into(), format!("{group}/{opcode}"), count);
        }
        for kind in types.into_values().flatten() {
            recording.count(kind.provider, kind.id.to_string(), kind.count);
        }
        pdbs.attach(others, &mut recording);
        let kernel_images = recording.process(KERNEL_PID).symbols.images.clone();
        for process in recording.processes.values_mut().filter(|process| !process.threads.is_empty()) {
            process.symbols.images.extend(kernel_images.clone());
        }
        recording
    }
}

fn type_of<'a>(types: &'a mut FxHashMap<Kind, Vec<EventType>>, record: &Record) -> &'a mut EventType {
    /// Far more than any provider has. Past it, looking through them would take quadratic time.
    const MAX_DESCRIPTIONS: usize = 1024;

    let types = types.entry(record.kind).or_default();
    let known = types.iter().position(|kind| kind.description.as_deref() == record.schema);
    let index = known.unwrap_or(types.len().min(MAX_DESCRIPTIONS));
    if index == types.len() {
        let schema = schemas::of(record);
        let handling = match (&*schema.provider, schema.id) {
            _ if index == MAX_DESCRIPTIONS => Handling::Provider(Meaning::Nothing),
            (schemas::IMAGE_IDS, PDB_IDENTITY) => Handling::PdbIdentity,
            (schemas::EVENT_TRACING, USER_STACK_WALK) => Handling::UserStack,
            (providers::RUNTIME, CLR_STACK_WALK) => Handling::ClrStack,
            _ => Handling::Provider(Meaning::of(&schema)),
        };
        types.push(EventType {
            description: record.schema.map(Box::from),
            provider: schema.provider,
            id: schema.id,
            handling,
            count: 0,
        });
    }
    &mut types[index]
}

fn release(held: Option<HeldEvent>, (pid, tid): (u32, u32), stack: StackId, recording: &mut Recording) {
    if let Some(HeldEvent { id, time, pointer_size, payload }) = held {
        let (process, thread) = recording.place(pid, tid.into());
        let event = Event { time, thread, stack, activity: &[0; 16], pointer_size, payload: Cursor(&payload) };
        Meaning::Runtime(id).record(&event, &mut recording.processes[process]);
    }
}
