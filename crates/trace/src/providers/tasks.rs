//! The task library's events, which link the pieces of a request across threads.

use crate::{bytes::Cursor, recording::MarkKind};

const SCHEDULED: u32 = 7;
const STARTED: u32 = 8;
const COMPLETED: u32 = 9;
const WAIT_BEGIN: u32 = 10;
const WAIT_END: u32 = 11;
const YIELD_SCHEDULED: u32 = 12;
const CONTINUATION_COMPLETE: u32 = 13;
const YIELD_STARTED: u32 = 19;

const SYNCHRONOUS: u32 = 1;
/// The option of a task from `ContinueWith`, which is reported when it is created.
const CONTINUATION_TASK: u32 = 0x200;

pub fn decode(id: u32, mut payload: Cursor) -> Option<MarkKind> {
    if !matches!(id, CONTINUATION_COMPLETE | YIELD_STARTED) {
        payload.skip(8)?; // the scheduler, and the task that was running
    }
    let task = payload.u32()?;
    Some(match id {
        SCHEDULED => MarkKind::Schedule { task, ready: payload.skip(4)?.u32()? & CONTINUATION_TASK == 0 },
        YIELD_SCHEDULED => MarkKind::Schedule { task, ready: true },
        STARTED | YIELD_STARTED => MarkKind::Start(task),
        COMPLETED | CONTINUATION_COMPLETE => MarkKind::Finish(task),
        WAIT_END => MarkKind::Resume(task),
        WAIT_BEGIN if payload.u32()? == SYNCHRONOUS => MarkKind::Block(task),
        // Before .NET Framework 4.6 the event does not say who waits.
        WAIT_BEGIN => MarkKind::Await { task, waiter: payload.u32().unwrap_or(0) },
        _ => return None,
    })
}
