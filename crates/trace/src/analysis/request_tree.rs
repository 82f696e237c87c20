//! The call tree of one request.

use std::ops::Range;

use aiprof_core::profile::{CallTree, Cause, Frame, Marker, NodeId};
use rustc_hash::FxHashMap;

use super::{
    Analysis,
    names::{Names, without_event_writing},
    paths,
    work::{Wait, Work},
};
use crate::recording::{StackId, Time, ms};

impl Analysis {
    /// Fills the tree with the request's time.
    pub(super) fn add_request(&mut self, request: usize, wall: Range<Time>) {
        let Analysis { process, names, sampling, lost_callers, .. } = self;
        let work = &self.work[request];
        let awaiters = place_waits(work, names);
        let node_of = |wait: Option<u32>| wait.map_or(CallTree::ROOT, |wait| awaiters[wait as usize]);

        let mut placed: FxHashMap<(NodeId, StackId), NodeId> = FxHashMap::default();
        for segment in &work.segments {
            let (thread, context) = (&process.threads[segment.thread as usize], node_of(segment.context));
            let slices = sampling.divide(thread, segment.range.clone(), names);
            for slice in &slices {
                slice.clone().refine(thread, &process.runtime.gc_pauses, |slice| {
                    let node = *placed.entry((context, slice.stack)).or_insert_with(|| {
                        let neighbours = slices.iter().map(|slice| slice.stack);
                        lost_callers.place(names, context, slice.stack, true, neighbours)
                    });
                    paths::charge(
                        &mut names.tree,
                        node,
                        slice.marker,
                        slice.cause,
                        ms(slice.range.end - slice.range.start),
                    );
                });
            }
        }
        for (range, wait) in work.idle_times(wall) {
            let wait = wait.map(|id| (&work.waits[id as usize], awaiters[id as usize]));
            let node = wait.map_or(CallTree::ROOT, |(wait, awaiter)| awaited(wait, awaiter, names));
            let marker = wait.filter(|(wait, _)| wait.queued).map(|_| Marker::Queued);
            paths::charge(&mut names.tree, node, marker, Cause::Await, ms(range.end - range.start));
        }
    }
}

/// The node of the method that began each wait. Notes on the way which methods keep returning to one await.
fn place_waits(work: &Work, names: &mut Names) -> Vec<NodeId> {
    let mut nodes: Vec<NodeId> = Vec::with_capacity(work.waits.len());
    let mut turns: FxHashMap<(NodeId, u32, u64), u64> = FxHashMap::default();
    for wait in &work.waits {
        let stack = names.stack(wait.stack);
        let (frames, cut) = stack.since_resuming(true);
        let frames = without_event_writing(frames);
        let context = wait.context.map_or(CallTree::ROOT, |context| nodes[context as usize]);
        let node = paths::graft(&mut names.tree, context, frames, cut);
        if let Some(awaiter) = frames.last().filter(|_| wait.waiter != 0) {
            *turns.entry((node, wait.waiter, awaiter.address)).or_default() += 1;
        }
        nodes.push(node);
    }

    let mut most: FxHashMap<NodeId, u64> = FxHashMap::default();
    for ((node, ..), count) in turns.into_iter().filter(|(_, count)| *count > 1) {
        most.entry(node).and_modify(|most| *most = count.max(*most)).or_insert(count);
    }
    most.into_iter().for_each(|(node, count)| names.tree.add_awaits(node, count));
    nodes
}

/// What was awaited, when the stack on which the wait ended shows it.
///
/// That is how a method gets its share when its own await, on a channel or a socket, raised no event.
fn awaited(wait: &Wait, awaiter: NodeId, names: &mut Names) -> NodeId {
    let (stack, own_code) = wait.ended_on;
    let stack = names.stack(stack);
    let mut timer = stack.all[without_event_writing(&stack.all).len()..].iter();
    if timer.any(|frame| frame.name.starts_with("System.Threading.Tasks.Task.DelayPromise")) {
        let module = Some("System.Private.CoreLib".into());
        return names.tree.child(awaiter, &Frame { module, ..Frame::named("System.Threading.Tasks.Task.Delay") });
    }
    stack.completers().filter(|_| own_code).fold(awaiter, |caller, frame| names.tree.descend(caller, frame.id))
}
