//! Building a call tree, in which equal frames under one parent are one node.

use rustc_hash::FxHashMap;

use super::{Frame, Node};
use crate::stats::round_ms;

/// A frame that a [`CallTree`] has interned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId(u32);

/// A place in a [`CallTree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

#[derive(Clone)]
struct Entry {
    parent: NodeId,
    frame: FrameId,
    own_ms: f64,
    unopened: bool,
    awaits: u64,
}

/// A call tree that is being built. Nothing here recurses, so no stack is too deep.
#[derive(Clone, Default)]
pub struct CallTree {
    frames: Vec<Frame>,
    frame_ids: FxHashMap<Frame, FrameId>,
    /// Parents come before their children.
    entries: Vec<Entry>,
    children: FxHashMap<(NodeId, FrameId), NodeId>,
}

impl CallTree {
    pub const ROOT: NodeId = NodeId(0);

    pub fn new(root: &Frame) -> CallTree {
        let mut tree = CallTree::default();
        tree.restart(root);
        tree
    }

    /// Drops every node, but keeps the interned frames for the next tree.
    pub fn restart(&mut self, root: &Frame) {
        self.entries.clear();
        self.children.clear();
        let frame = self.intern(root);
        self.entries.push(Entry { parent: Self::ROOT, frame, own_ms: 0.0, unopened: false, awaits: 0 });
    }

    pub fn intern(&mut self, frame: &Frame) -> FrameId {
        if let Some(&id) = self.frame_ids.get(frame) {
            return id;
        }
        let id = FrameId(self.frames.len() as u32);
        self.frames.push(frame.clone());
        self.frame_ids.insert(frame.clone(), id);
        id
    }

    /// The node for an interned `frame` under `parent`.
    pub fn descend(&mut self, parent: NodeId, frame: FrameId) -> NodeId {
        *self.children.entry((parent, frame)).or_insert_with(|| {
            self.entries.push(Entry { parent, frame, own_ms: 0.0, unopened: false, awaits: 0 });
            NodeId(self.entries.len() as u32 - 1)
        })
    }

    /// The node for `frame` under `parent`.
    pub fn child(&mut self, parent: NodeId, frame: &Frame) -> NodeId {
        let frame = self.intern(frame);
        self.descend(parent, frame)
    }

    /// The root is its own parent.
    pub fn parent(&self, node: NodeId) -> NodeId {
        self.entries[node.0 as usize].parent
    }

    pub fn frame_id(&self, node: NodeId) -> FrameId {
        self.entries[node.0 as usize].frame
    }

    /// Adds time that `node` spent in none of its children.
    pub fn add_ms(&mut self, node: NodeId, ms: f64) {
        self.entries[node.0 as usize].own_ms += ms;
    }

    /// Notes that some of the node's time lies in children that were not loaded.
    pub fn mark_unopened(&mut self, node: NodeId) {
        self.entries[node.0 as usize].unopened = true;
    }

    pub fn add_awaits(&mut self, node: NodeId, count: u64) {
        let awaits = &mut self.entries[node.0 as usize].awaits;
        *awaits = awaits.saturating_add(count);
    }

    /// The nodes that took any time, depth first, with the largest child first and ties in order of name.
    pub fn nodes(&self) -> Vec<Node> {
        let mut totals: Vec<f64> = self.entries.iter().map(|entry| round_ms(entry.own_ms)).collect();
        for index in (1..totals.len()).rev() {
            totals[index] = round_ms(totals[index]);
            totals[self.entries[index].parent.0 as usize] += totals[index];
        }
        let parent_of = |index: usize| self.entries[index].parent.0 as usize;
        let frame_of = |index: usize| &self.frames[self.entries[index].frame.0 as usize];

        let mut by_parent: Vec<usize> = (1..totals.len()).filter(|&index| totals[index] > 0.0).collect();
        by_parent.sort_by(|&a, &b| {
            let by_size = parent_of(a).cmp(&parent_of(b)).then(totals[b].total_cmp(&totals[a]));
            by_size.then_with(|| frame_of(a).cmp(frame_of(b)))
        });
        let mut children = vec![0..0; totals.len()];
        for (at, &index) in by_parent.iter().enumerate() {
            let range = &mut children[parent_of(index)];
            *range = if range.end == 0 { at..at + 1 } else { range.start..at + 1 };
        }

        let mut nodes = Vec::with_capacity(by_parent.len() + 1);
        let mut pending = vec![(0, None)];
        while let Some((index, parent)) = pending.pop() {
            let (entry, Frame { name, module, category }) = (&self.entries[index], frame_of(index).clone());
            pending.extend(by_parent[children[index].clone()].iter().rev().map(|&child| (child, Some(nodes.len()))));
            nodes.push(Node {
                parent,
                name,
                module,
                category,
                total_ms: round_ms(totals[index]),
                self_ms: (!entry.unopened).then(|| round_ms(entry.own_ms)),
                awaits: (entry.awaits > 0).then_some(entry.awaits),
            });
        }
        nodes
    }
}
