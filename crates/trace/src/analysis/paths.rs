//! Placing a stack in the call tree, under the methods that it logically runs for.
//!
//! After an await, a thread's stack shows who completed the task and not who called the method. So only the frames
//! since the resumption are used, and they are grafted onto the path that the method had when it awaited.

use aiprof_core::profile::{CallTree, Cause, Frame, Marker, NodeId};

use super::{names::Named, roles::Role};

/// Adds `frames` below `context`, or in place of their first frame if that is already on the way to `context`.
pub fn graft(tree: &mut CallTree, context: NodeId, frames: &[Named], cut: bool) -> NodeId {
    if cut {
        let gap = tree.child(context, &Marker::StackCut.into());
        return append(tree, gap, frames);
    }
    let first = frames.iter().find(|frame| !frame.role.is_hidden());
    let mut ancestors = std::iter::successors(Some(context), |&node| Some(tree.parent(node)));
    let resumed =
        first.and_then(|first| ancestors.find(|&node| node == CallTree::ROOT || tree.frame_id(node) == first.id));
    let parent = resumed.filter(|&node| node != CallTree::ROOT).map_or(context, |node| tree.parent(node));
    append(tree, parent, frames)
}

pub fn append(tree: &mut CallTree, mut node: NodeId, frames: &[Named]) -> NodeId {
    let mut previous: Option<&Named> = None;
    for frame in frames.iter().filter(|frame| !frame.role.is_hidden()) {
        // An async method is compiled into a stub and a state machine, and a run of nameless frames says no more than one.
        let repeats = previous.is_some_and(|previous| {
            previous.id == frame.id
                && (frame.role == Role::Unnamed
                    || frame.role == Role::StateMachine && previous.role != Role::StateMachine)
        });
        if !repeats {
            node = tree.descend(node, frame.id);
        }
        previous = Some(frame);
    }
    node
}

/// Charges time to a leaf under `node`, by way of a marker if there is one.
pub fn charge(tree: &mut CallTree, node: NodeId, marker: Option<Marker>, cause: Cause, ms: f64) {
    let node = marker.map_or(node, |marker| tree.child(node, &marker.into()));
    let leaf = tree.child(node, Frame::leaf(cause));
    tree.add_ms(leaf, ms);
}
