//! Copying a call tree without some of its frames, and the choice of framework frames that are worth reading.

use super::{CallTree, Category, Frame, Node, NodeId, own_ms};
use crate::stats::round_ms;

/// Frames that only carry a call or a continuation to the code that does the work.
const PLUMBING: [&str; 14] = [
    "System.Runtime.CompilerServices.",
    "System.Threading.ExecutionContext.",
    "System.Threading.PortableThreadPool.",
    "System.Threading.ThreadPoolWorkQueue.",
    "System.Threading.Thread.Start",
    "System.Threading.TimerQueue",
    "System.Threading.Tasks.AwaitTaskContinuation.",
    "System.Threading.Tasks.Sources.",
    "System.Threading.Tasks.Task.Execute",
    "System.Threading.Tasks.Task.Finish",
    "System.Threading.Tasks.Task.InnerInvoke",
    "System.Threading.Tasks.Task.RunContinuations",
    "System.Threading.Tasks.Task.TrySet",
    "dynamicClass.",
];

/// The web host's frames, which say nothing unless the app itself calls them to do some work.
const HOST: [&str; 2] = ["Microsoft.AspNetCore.", "Microsoft.Extensions."];

impl Node {
    /// Whether it stands for something other than a method, such as a GC pause.
    pub fn is_marker(&self) -> bool {
        self.name.starts_with('(')
    }
}

impl CallTree {
    /// Adds a tree, with its root at `at`. A node that is not kept hands its time and children to its parent.
    pub fn graft(&mut self, at: NodeId, nodes: &[Node], keep: impl Fn(usize) -> bool) {
        self.graft_times(at, nodes, &own_ms(nodes), keep);
    }

    /// The same, with other times in place of the nodes' own.
    pub(super) fn graft_times(&mut self, at: NodeId, nodes: &[Node], own_ms: &[f64], keep: impl Fn(usize) -> bool) {
        let mut places: Vec<NodeId> = Vec::with_capacity(nodes.len());
        for ((index, node), &ms) in nodes.iter().enumerate().zip(own_ms) {
            let kept = index == 0 || keep(index);
            let place = match node.parent {
                None => at,
                Some(parent) if kept => self.child(places[parent], &node.frame()),
                Some(parent) => places[parent],
            };
            // Whole microseconds add up to the same in any order, and an empty node leaves no trace in any.
            self.add_ms(place, round_ms(ms));
            if node.total_ms > 0.0 {
                self.add_awaits(place, node.awaits.filter(|_| kept).unwrap_or(0));
                if node.self_ms.is_none() {
                    self.mark_unopened(place);
                }
            }
            places.push(place);
        }
    }
}

pub fn root_of(nodes: &[Node]) -> Frame {
    nodes.first().map_or_else(|| Frame::named("(no samples)"), Node::frame)
}

/// The tree with only the kept nodes, in the order of [`CallTree::nodes`].
pub fn nodes_where(nodes: &[Node], keep: impl Fn(usize) -> bool) -> Vec<Node> {
    let mut tree = CallTree::new(&root_of(nodes));
    tree.graft(CallTree::ROOT, nodes, keep);
    tree.nodes()
}

/// In the order of [`CallTree::nodes`] the largest child comes first, so the hot path is this many nodes from the start.
pub fn hot_path_len(nodes: &[Node]) -> usize {
    nodes.iter().enumerate().take_while(|(index, node)| node.parent == index.checked_sub(1)).count()
}

/// For each node, whether it stays when framework frames are folded.
///
/// Of each run of framework frames, the first that does some work stays, since it tells what the app asked for.
/// The run that leads to the app's code goes altogether. A tree with none of the app's code is left whole.
pub fn kept_when_folded(nodes: &[Node]) -> Vec<bool> {
    let mut app_below = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        app_below[index] |= node.category == Category::App;
        if let Some(parent) = node.parent {
            app_below[parent] |= app_below[index];
        }
    }
    if app_below.first() != Some(&true) {
        return vec![true; nodes.len()];
    }

    #[derive(Clone, Copy, Default)]
    struct Above {
        app: bool,
        run_is_named: bool,
    }
    let mut states: Vec<Above> = Vec::with_capacity(nodes.len());
    let keep = |(node, app_below): (&Node, bool)| {
        let mut above = node.parent.map(|parent| states[parent]).unwrap_or_default();
        let is_in = |prefixes: &[&str]| prefixes.iter().any(|prefix| node.name.starts_with(prefix));
        let kept = match node.category {
            Category::App => {
                above = Above { app: true, run_is_named: false };
                true
            }
            Category::Framework if node.parent.is_some() && !node.is_marker() => {
                let names_run = !above.run_is_named
                    && (above.app || !app_below)
                    && !is_in(&PLUMBING)
                    && (above.app && !app_below || !is_in(&HOST));
                above.run_is_named |= names_run;
                names_run
            }
            _ => true,
        };
        states.push(above);
        kept
    };
    nodes.iter().zip(app_below).map(keep).collect()
}
