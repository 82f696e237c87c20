//! Work that no event announces.
//!
//! A method that loops over a channel or a socket resumes and yields again without any event. Its samples go to the
//! request that was awaiting that method at the time, provided that only one was.

use std::ops::Range;

use aiprof_core::profile::FrameId;
use rustc_hash::FxHashMap;

use super::{
    names::Names,
    work::{Segment, WaitId, Work},
};
use crate::recording::{Process, Time, overlap};

/// With more waits than this begun since, the one that is still open is not looked for.
const LOOK_BACK: usize = 64;

struct Awaited {
    range: Range<Time>,
    request: usize,
    wait: WaitId,
}

pub fn claim(process: &Process, work: &mut [Work], names: &mut Names) {
    let mut awaited: FxHashMap<FrameId, Vec<Awaited>> = FxHashMap::default();
    let mut owned: Vec<Vec<Range<Time>>> = vec![Vec::new(); process.threads.len()];
    for (request, work) in work.iter().enumerate() {
        for (wait, details) in (0..).zip(&work.waits).filter(|(_, wait)| wait.ended_on.1) {
            if let Some(method) = names.stack(details.ended_on.0).completers().last().filter(|method| method.is_app) {
                awaited.entry(method.id).or_default().push(Awaited {
                    range: details.begin..details.end,
                    request,
                    wait,
                });
            }
        }
        work.segments.iter().for_each(|segment| owned[segment.thread as usize].push(segment.range.clone()));
    }
    if awaited.is_empty() {
        return;
    }
    awaited.values_mut().for_each(|waits| waits.sort_by_key(|wait| wait.range.start));

    for (thread, (log, mut owned)) in (0..).zip(process.threads.values().zip(owned)) {
        owned.sort_by_key(|range| range.start);
        for run in &log.runs {
            let next_owned = owned.get(owned.partition_point(|range| range.end <= run.start));
            if next_owned.is_some_and(|range| range.start < run.end) {
                continue;
            }
            let Some(waits) = names.stack(run.stack).entry().and_then(|method| awaited.get(&method.id)) else {
                continue;
            };
            let begun = &waits[..waits.partition_point(|wait| wait.range.start < run.end)];
            let mut open =
                begun.iter().rev().take(LOOK_BACK).filter_map(|wait| Some((wait, overlap(run.range(), &wait.range)?)));
            if let (Some((wait, range)), None) = (open.next(), open.next()) {
                work[wait.request].segments.push(Segment { thread, range, context: Some(wait.wait) });
            }
        }
    }
}
