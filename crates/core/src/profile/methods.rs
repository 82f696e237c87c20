//! Time by method, wherever in the tree it was spent.

use rustc_hash::FxHashMap;

use super::{Category, Charge, Node, own_ms};

#[derive(Clone, Debug)]
pub struct MethodTime<'a> {
    pub name: &'a str,
    pub category: Category,
    /// Time in the method itself, which includes its leaves.
    pub own: Charge,
    /// Time with the method anywhere on the stack, counted once however often it is there.
    pub total_ms: f64,
}

/// The methods of a tree in depth-first order, with the most time of their own first.
///
/// The root is among them only when it has time of its own.
pub fn methods(nodes: &[Node]) -> Vec<MethodTime<'_>> {
    let mut methods: Vec<MethodTime> = Vec::new();
    let mut indices = FxHashMap::default();
    // The nodes above this one, each with its method, and how often each method is among them.
    let (mut stack, mut times_on_stack): (Vec<(usize, usize)>, Vec<u32>) = Default::default();
    for ((index, node), ms) in nodes.iter().enumerate().zip(own_ms(nodes)) {
        while let Some((_, method)) = stack.pop_if(|(above, _)| Some(*above) != node.parent) {
            times_on_stack[method] -= 1;
        }
        let method = match (node.category.cause(), stack.last()) {
            (Some(_), Some(&(_, caller))) => caller,
            _ => *indices.entry((&*node.name, node.category)).or_insert_with(|| {
                let (name, category) = (&*node.name, node.category);
                methods.push(MethodTime { name, category, own: Charge::default(), total_ms: 0.0 });
                times_on_stack.push(0);
                methods.len() - 1
            }),
        };
        let time = &mut methods[method];
        time.own.ms += ms;
        if let Some(cause) = node.category.cause() {
            time.own.by_cause[cause as usize] += ms;
        }
        if times_on_stack[method] == 0 {
            time.total_ms += node.total_ms;
        }
        times_on_stack[method] += 1;
        stack.push((index, method));
    }
    if methods.first().is_some_and(|root| root.own.ms == 0.0) {
        methods.remove(0);
    }
    methods.sort_by(|a, b| b.own.ms.total_cmp(&a.own.ms).then(b.total_ms.total_cmp(&a.total_ms)));
    methods
}
