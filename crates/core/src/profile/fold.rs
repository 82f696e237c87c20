//! Copying a call tree without some of its frames, and the choice of framework frames that are worth reading.

use super::{CallTree, Category, Frame, Node, NodeId, Profile};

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
    /// Adds a profile's tree, with its root at `at`. A node that is not kept hands its time and children to its parent.
    pub fn graft(&mut self, at: NodeId, profile: &Profile, keep: impl Fn(usize) -> bool) {
        let mut places: Vec<NodeId> = Vec::with_capacity(profile.nodes.len());
        for ((index, node), ms) in profile.nodes.iter().enumerate().zip(profile.own_ms()) {
            let place = match node.parent {
                None => at,
                Some(parent) if !keep(index) => places[parent],
                Some(parent) => {
                    let place = self.child(places[parent], &node.frame());
                    self.add_awaits(place, node.awaits.unwrap_or(0));
                    place
                }
            };
            self.add_ms(place, ms);
            if node.self_ms.is_none() {
                self.mark_unopened(place);
            }
            places.push(place);
        }
    }
}

impl Profile {
    pub fn root(&self) -> Frame {
        self.nodes.first().map_or_else(|| Frame::named("(no samples)"), Node::frame)
    }

    /// The tree with only the kept nodes, in the order of [`CallTree::nodes`].
    pub fn nodes_where(&self, keep: impl Fn(usize) -> bool) -> Vec<Node> {
        let mut tree = CallTree::new(&self.root());
        tree.graft(CallTree::ROOT, self, keep);
        tree.nodes()
    }

    /// For each node, whether it stays when framework frames are folded.
    ///
    /// Of each run of framework frames, the first that does some work stays, since it tells what the app asked for.
    /// The run that leads to the app's code goes altogether. A tree with none of the app's code is left whole.
    pub fn kept_when_folded(&self) -> Vec<bool> {
        let mut app_below = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            app_below[index] |= node.category == Category::App;
            if let Some(parent) = node.parent {
                app_below[parent] |= app_below[index];
            }
        }
        if app_below.first() != Some(&true) {
            return vec![true; self.nodes.len()];
        }

        #[derive(Clone, Copy, Default)]
        struct Above {
            app: bool,
            run_is_named: bool,
        }
        let mut states: Vec<Above> = Vec::with_capacity(self.nodes.len());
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
        self.nodes.iter().zip(app_below).map(keep).collect()
    }
}
