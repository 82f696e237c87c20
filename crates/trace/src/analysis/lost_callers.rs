//! Finding the app's method above a stack that was cut short before reaching it.

use aiprof_core::profile::{Marker, NodeId};
use rustc_hash::FxHashMap;

use super::{names::Names, paths};
use crate::recording::StackId;

/// How many of a cut stack's outermost frames are looked for in whole stacks.
const OVERLAP: usize = 16;

#[derive(Default)]
pub struct LostCallers {
    /// For each framework address under the app's code: a whole stack that has it, unless several methods lead there.
    /// Built when it is first needed.
    by_address: Option<FxHashMap<u64, Option<StackId>>>,
}

impl LostCallers {
    /// The node for a sampled stack. `neighbours` are the thread's other samples in the same piece of work.
    pub fn place(
        &mut self,
        names: &mut Names,
        context: NodeId,
        id: StackId,
        in_task: bool,
        neighbours: impl Iterator<Item = StackId>,
    ) -> NodeId {
        let stack = names.stack(id);
        let (frames, cut) = stack.since_resuming(in_task);
        if !cut || stack.has_app_code {
            return paths::graft(&mut names.tree, context, frames, cut);
        }
        let outer = &frames[..frames.len().min(OVERLAP)];
        let overlaps = |neighbour: &StackId| {
            let whole = names.stack(*neighbour);
            whole.has_app_code && outer.iter().any(|frame| whole.all.iter().any(|other| other.address == frame.address))
        };
        let nearby = neighbours.take(256).find(overlaps);
        let donor = nearby.or_else(|| {
            let index = self.by_address.get_or_insert_with(|| index(names));
            outer.iter().find_map(|frame| index.get(&frame.address).copied().flatten())
        });
        let Some(donor) = donor else { return paths::graft(&mut names.tree, context, frames, true) };

        let donor = names.stack(donor);
        let (callers, also_cut) = donor.since_resuming(in_task);
        // The first framework frame is kept too, since it says which of its services the app called.
        let known = callers.iter().rposition(|frame| frame.is_app).map_or(0, |last| callers.len().min(last + 2));
        let caller = paths::graft(&mut names.tree, context, &callers[..known], also_cut);
        let gap = names.tree.child(caller, &Marker::StackCut.into());
        paths::append(&mut names.tree, gap, frames)
    }
}

fn index(names: &mut Names) -> FxHashMap<u64, Option<StackId>> {
    let mut by_address: FxHashMap<u64, Option<StackId>> = FxHashMap::default();
    for (id, _) in names.stacks.clone().iter() {
        let stack = names.stack(id);
        let Some(method) = stack.innermost_app_method() else { continue };
        for frame in stack.all.iter().rev().take_while(|frame| !frame.is_app) {
            let known = by_address.entry(frame.address).or_insert(Some(id));
            known.take_if(|known| names.stack(*known).innermost_app_method() != Some(method));
        }
    }
    by_address
}
