//! The service's call tree, which arrives in pieces, and the profile that it becomes.

use std::collections::{HashMap, HashSet};

use aiprof_core::{
    profile::{AppCode, CallTree, Frame, Profile, Source},
    stats::round_ms,
    text::counted,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{Error, Result, http::Reply, json::Lenient};

/// A node that is worth less of the wall time than this is left unopened.
const SHARE_WORTH_OPENING: f64 = 0.01;
const LONGEST_MS: f64 = 1e12;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Head {
    hot_path: Option<Vec<Value>>,
    #[serde(rename = "WallClockMSec")]
    wall_ms: Value,
    total_cpu_time: Value,
    total_await_time: Value,
    total_blocked_time: Value,
    activity_id: Value,
    machine_name: Value,
    nodes: Option<Vec<Box<RawValue>>>,
}

/// Inline children stay raw until their turn, so that no depth of nesting is too much for the parser.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct WireNode {
    meta: Value,
    values: Value,
    child_references: Option<Vec<Value>>,
    nodes: Option<Vec<Box<RawValue>>>,
}

struct Node {
    label: String,
    is_activity: bool,
    total_ms: f64,
    children: Vec<String>,
}

pub struct Tree {
    head: Head,
    wall_ms: f64,
    roots: Vec<String>,
    hot_path: HashSet<String>,
    nodes: HashMap<String, Node>,
    /// Nodes whose children have not been considered yet.
    fresh: Vec<String>,
    asked: HashSet<String>,
}

impl Tree {
    /// Whether a reply is a tree, as that to a trigger or a poll is when it was redirected to one.
    pub(super) fn is_in(reply: &Reply) -> bool {
        let fields = reply.json::<HashMap<String, IgnoredAny>>();
        fields.is_ok_and(|fields| fields.contains_key("Nodes") || fields.contains_key("WallClockMSec"))
    }

    pub(super) fn read(reply: &Reply) -> Result<Tree> {
        let mut head: Head = reply.json()?;
        let wall_ms = ms(&head.wall_ms).ok_or_else(|| Error::missing(reply.name, "WallClockMSec"))?;
        let (top, hot_path) = (head.nodes.take().unwrap_or_default(), indices(head.hot_path.take()).collect());
        let (roots, nodes, fresh, asked) = Default::default();
        let mut tree = Tree { head, wall_ms, roots, hot_path, nodes, fresh, asked };
        tree.roots = tree.add(reply.name, top)?;
        let below: HashSet<&String> = tree.nodes.values().flat_map(|node| &node.children).collect();
        if tree.roots.iter().any(|root| !below.contains(root)) {
            tree.roots.retain(|root| !below.contains(root));
        }
        Ok(tree)
    }

    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Takes in nodes with those that came inline below them, and returns the indices of the former.
    pub(super) fn add(&mut self, call: &str, nodes: Vec<Box<RawValue>>) -> Result<Vec<String>> {
        let mut top = Vec::new();
        let mut pending: Vec<(Option<String>, _)> = nodes.into_iter().map(|node| (None, node)).collect();
        while let Some((parent, raw)) = pending.pop() {
            let wire: Option<WireNode> = serde_json::from_str(raw.get()).map_err(|_| Error::missing(call, "nodes"))?;
            let Some(wire) = wire else { continue };
            let index = wire.meta["Index"].text().ok_or_else(|| Error::missing(call, "Meta.Index in a node"))?;
            let node = Node {
                label: wire.meta["Label"].text().unwrap_or_else(|| "?!?".into()),
                is_activity: wire.meta["Type"] == "Activity",
                total_ms: ms(&wire.values["Metric"]).ok_or_else(|| Error::missing(call, "Values.Metric in a node"))?,
                children: indices(wire.child_references).collect(),
            };
            match parent.and_then(|parent| self.nodes.get_mut(&parent)) {
                Some(parent) => parent.children.push(index.clone()),
                None => top.push(index.clone()),
            }
            pending.extend(wire.nodes.into_iter().flatten().map(|child| (Some(index.clone()), child)));
            if !self.nodes.contains_key(&index) {
                self.nodes.insert(index.clone(), node);
                self.fresh.push(index);
            }
        }
        Ok(top)
    }

    /// The indices to ask for next. None is given twice, so a service that withholds one cannot cause a loop.
    pub(super) fn take_wanted(&mut self, full: bool) -> Vec<String> {
        let fresh = std::mem::take(&mut self.fresh);
        let worth_opening = |index: &&String| {
            full || self.hot_path.contains(*index) || self.nodes[*index].total_ms >= self.wall_ms * SHARE_WORTH_OPENING
        };
        let children = fresh.iter().filter(worth_opening).flat_map(|index| &self.nodes[index].children);
        let hot_path = self.hot_path.iter().filter(|_| self.asked.is_empty()).collect::<Vec<_>>();
        let missing = hot_path.into_iter().chain(children).filter(|index| !self.nodes.contains_key(*index));
        missing.filter(|&index| self.asked.insert(index.clone())).cloned().collect()
    }

    /// `root` names the root node, which stands for the request.
    pub fn profile(&self, root: &str, app_code: &AppCode) -> Profile {
        let mut calls = CallTree::new(&Frame::named(root));
        let mut pending: Vec<_> = self.roots.iter().map(|index| (CallTree::ROOT, index)).collect();
        let mut placed: HashSet<&String> = self.roots.iter().collect();
        let mut withheld = 0;
        while let Some((parent, index)) = pending.pop() {
            let node = &self.nodes[index];
            let place = match node.is_activity && parent == CallTree::ROOT {
                true => parent,
                false => calls.child(parent, &Frame::from_label(&node.label, app_code)),
            };
            let mut own_ms = node.total_ms;
            for index in &node.children {
                match self.nodes.get(index) {
                    Some(child) if placed.insert(index) => {
                        own_ms -= child.total_ms;
                        pending.push((place, index));
                    }
                    Some(_) => {}
                    None => {
                        calls.mark_unopened(place);
                        withheld += usize::from(self.asked.contains(index));
                    }
                }
            }
            calls.add_ms(place, own_ms.max(0.0));
        }
        let mut profile = Profile {
            source: Source::Service,
            role_instance: self.head.machine_name.text(),
            activity: self.head.activity_id.text(),
            count: 1,
            wall_ms: self.wall_ms,
            cpu_ms: ms(&self.head.total_cpu_time),
            await_ms: ms(&self.head.total_await_time),
            blocked_ms: ms(&self.head.total_blocked_time),
            nodes: calls.nodes(),
            ..Profile::default()
        };
        if withheld > 0 {
            profile.mark_partial(&format!("the service did not return {}", counted(withheld, "node")));
        } else if profile.nodes.len() == 1 {
            profile.mark_partial("the service has no samples of it, as happens when a request is too short");
        }
        profile.diagnose();
        profile
    }
}

fn ms(value: &Value) -> Option<f64> {
    value.number().map(|ms| round_ms(ms.clamp(0.0, LONGEST_MS)))
}

fn indices(values: Option<Vec<Value>>) -> impl Iterator<Item = String> {
    values.into_iter().flatten().filter_map(|index| index.text())
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn tree_of(nodes: &str) -> Tree {
        let body = format!(r#"{{"WallClockMSec":"100","HotPath":[0],"Nodes":[{nodes}]}}"#).into_bytes();
        Tree::read(&Reply { name: "a test", status: 200, headers: Default::default(), body }).unwrap()
    }

    #[test]
    fn nodes_may_come_inline_to_any_depth() {
        let open =
            |index| format!(r#"{{"Meta":{{"Index":{index},"Label":"A!A.F()"}},"Values":{{"Metric":9}},"Nodes":["#);
        let tree = tree_of(&((0..500).map(open).collect::<String>() + &"]}".repeat(500)));
        assert_eq!(tree.profile("", &AppCode::default()).hot_path.len(), 501);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_tangle_of_references_gives_a_sound_tree(nodes in vec((0..8, -5.0..50.0, vec(0..10, 0..4)), 0..8)) {
            let spell = |(index, ms, children): &(i32, f64, Vec<i32>)| {
                let meta = json!({"Index": index, "Label": format!("A!A.F{index}()")});
                json!({"Meta": meta, "Values": {"Metric": ms}, "ChildReferences": children}).to_string()
            };
            let mut tree = tree_of(&nodes.iter().map(spell).collect::<Vec<_>>().join(","));
            tree.take_wanted(true);
            prop_assert!(tree.take_wanted(true).is_empty());
            let profile = tree.profile("", &AppCode::default());
            prop_assert!(profile.nodes.len() <= nodes.len() + 1);
            prop_assert!(profile.nodes.iter().all(|node| node.total_ms >= node.self_ms.unwrap_or(0.0)));
        }
    }
}
