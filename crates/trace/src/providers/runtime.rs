//! The CLR's own events. They carry no field lists, so their layouts are those of its manifest, ClrEtwAll.man.

use aiprof_core::profile::Marker;

use super::Event;
use crate::{
    bytes::Cursor,
    recording::{Method, Process, Span, Suspension, Weight},
};

const GC_START: u32 = 1;
const RESTART_END: u32 = 3;
const SUSPEND_END: u32 = 8;
const SUSPEND_BEGIN: u32 = 9;
const ALLOCATION_TICK: u32 = 10;
const EXCEPTION_THROWN: u32 = 80;
const CONTENTION_START: u32 = 81;
const CONTENTION_STOP: u32 = 91;
const METHOD_LOAD: u32 = 143;
const METHOD_UNLOAD: u32 = 144;
const JIT_START: u32 = 145;
const MODULE_LOAD: u32 = 152;
const MODULE_UNLOAD: u32 = 153;
const RUNTIME_INFORMATION: u32 = 187;
const CATCH_START: u32 = 250;

const RUNDOWN_METHODS: [u32; 2] = [143, 144];
const RUNDOWN_MODULES: [u32; 2] = [153, 154];

/// The reasons for suspending the runtime.
const GC_REASONS: [u32; 2] = [1, 6];
const SAMPLER_REASON: u32 = 0;

pub fn is_used(id: u32) -> bool {
    matches!(
        id,
        GC_START | RESTART_END | SUSPEND_END | SUSPEND_BEGIN | ALLOCATION_TICK | EXCEPTION_THROWN | CATCH_START
    ) || matches!(id, CONTENTION_START | CONTENTION_STOP | METHOD_LOAD | METHOD_UNLOAD | JIT_START)
        || matches!(id, MODULE_LOAD | MODULE_UNLOAD | RUNTIME_INFORMATION)
}

/// Whether it matters who raised the event.
pub fn uses_stack(id: u32) -> bool {
    matches!(id, ALLOCATION_TICK | EXCEPTION_THROWN | CONTENTION_START)
}

pub fn record(id: u32, event: &Event, process: &mut Process) -> Option<()> {
    let &Event { time, thread, stack, mut payload, .. } = event;
    let log = &mut process.runtime;
    match id {
        GC_START => *log.collections.get_mut(payload.skip(4)?.u32()? as usize)? += 1,
        SUSPEND_BEGIN => {
            log.has_gc_events = true;
            log.suspending.retain(|(other, _)| *other != thread);
            match payload.u32()? {
                SAMPLER_REASON => log.sampling = Some((thread, time)),
                reason if GC_REASONS.contains(&reason) && log.suspending.len() < 1024 => {
                    log.suspending.push((thread, time))
                }
                _ => {}
            }
        }
        SUSPEND_END => {
            let (_, start) = log.sampling.take_if(|(sampler, _)| *sampler == thread)?;
            log.sampler_suspensions.push(Suspension { end: time, nanoseconds: time - start });
        }
        RESTART_END => {
            let index = log.suspending.iter().position(|(other, _)| *other == thread)?;
            let (_, start) = log.suspending.swap_remove(index);
            log.pause(start, time);
        }
        ALLOCATION_TICK => {
            let bytes = payload.skip(10)?.u64()?;
            log.allocations.add(payload.skip(event.pointer_size)?.utf16()?.0, stack, bytes);
        }
        EXCEPTION_THROWN => {
            log.exceptions.add(payload.utf16()?.0, stack, 1);
            process.threads[thread].open_span(Marker::Exception, time, stack);
        }
        CATCH_START => _ = process.threads[thread].close_span(Marker::Exception, time),
        CONTENTION_START => process.threads[thread].open_span(Marker::LockContention, time, stack),
        CONTENTION_STOP => {
            let span = process.threads[thread].close_span(Marker::LockContention, time)?;
            *process.runtime.contention.entry(span.stack).or_default() += once(span);
        }
        JIT_START => process.threads[thread].open_span(Marker::Jit, time, stack),
        METHOD_LOAD => {
            if let Some(span) = process.threads[thread].close_span(Marker::Jit, time) {
                *process.runtime.jit.entry(span.stack).or_default() += once(span);
            }
            method(payload, process)?;
        }
        METHOD_UNLOAD => method(payload, process)?,
        MODULE_LOAD | MODULE_UNLOAD => module(payload, process)?,
        RUNTIME_INFORMATION => log.version = Some(version(payload)?),
        _ => {}
    }
    Some(())
}

/// The rundown lists all that is loaded when the trace ends.
pub fn record_rundown(id: u32, payload: Cursor, process: &mut Process) -> Option<()> {
    if RUNDOWN_METHODS.contains(&id) {
        process.runtime.has_rundown = true;
        method(payload, process)?;
    } else if RUNDOWN_MODULES.contains(&id) {
        module(payload, process)?;
    } else if id == RUNTIME_INFORMATION {
        process.runtime.version = Some(version(payload)?);
    }
    Some(())
}

fn once(span: Span) -> Weight {
    Weight { nanoseconds: span.end - span.start, samples: 1 }
}

fn method(mut payload: Cursor, process: &mut Process) -> Option<()> {
    const DYNAMIC_OR_JITTED: u32 = 0x1 | 0x8;

    let (module, start, size) = (payload.skip(8)?.u64()?, payload.u64()?, payload.u32()?);
    let jitted = payload.skip(4)?.u32()? & DYNAMIC_OR_JITTED != 0;
    process.symbols.add_method(start, Method { size, module, jitted, names: payload.0.into() });
    Some(())
}

fn module(mut payload: Cursor, process: &mut Process) -> Option<()> {
    let id = payload.u64()?;
    process.symbols.add_module(id, &payload.skip(16)?.utf16()?.decode());
    Some(())
}

fn version(mut payload: Cursor) -> Option<String> {
    const DESKTOP: u16 = 1;

    let sku = payload.skip(2)?.u16()?;
    let (major, minor) = (payload.skip(8)?.u16()?, payload.u16()?);
    payload.skip(9)?.utf16()?; // the build, flags and command line
    let library = payload.skip(16)?.utf16()?.decode();
    // Before .NET 5 every runtime calls itself 4.0, and only its folder knows better.
    let folder = library.split(['/', '\\']).skip_while(|part| *part != "Microsoft.NETCore.App").nth(1);
    Some(match folder {
        Some(folder) => format!(".NET {folder}"),
        None if sku == DESKTOP => format!(".NET Framework (CLR {major}.{minor})"),
        None if major < 5 => ".NET Core".into(),
        None => format!(".NET {major}.{minor}"),
    })
}
