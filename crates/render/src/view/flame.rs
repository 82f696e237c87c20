//! Laying a call tree out as a flame graph, or two trees as a differential one.

use aiprof_core::profile::{Node, nodes_where, own_ms};
use rustc_hash::FxHashMap;

use crate::Options;

pub struct Flame {
    /// Parents first.
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub node: Node,
    /// The total in each of the trees.
    pub totals_ms: [f64; 2],
    pub depth: usize,
    /// Where it starts and how wide it is, in ms.
    pub left: f64,
    pub width: f64,
}

impl Flame {
    /// With two trees, each moment is as wide as on the side where it is longer, so that what vanished still shows.
    pub fn new(trees: &[&[Node]], options: &Options, unfolded: bool) -> Flame {
        let mut cells: Vec<Cell> = Vec::new();
        let mut known = FxHashMap::default();
        for (side, nodes) in trees.iter().enumerate().rev().filter(|(_, nodes)| !nodes.is_empty()) {
            let shown = options.shown(nodes, unfolded);
            let nodes = nodes_where(nodes, |index| shown[index]);
            let mut places: Vec<usize> = Vec::with_capacity(nodes.len());
            for (own, node) in own_ms(&nodes).into_iter().zip(nodes) {
                let (parent, total_ms) = (node.parent.map(|parent| places[parent]), node.total_ms);
                let place = *known.entry(parent.map(|parent| (parent, node.frame()))).or_insert_with(|| {
                    let depth = parent.map_or(0, |parent| cells[parent].depth + 1);
                    cells.push(Cell {
                        node: Node { parent, ..node },
                        totals_ms: [0.0; 2],
                        depth,
                        left: 0.0,
                        width: 0.0,
                    });
                    cells.len() - 1
                });
                cells[place].totals_ms[side] = total_ms;
                cells[place].width = cells[place].width.max(own);
                places.push(place);
            }
        }
        for index in (0..cells.len()).rev() {
            if let Some(parent) = cells[index].node.parent {
                cells[parent].width += cells[index].width;
            }
        }
        let mut next_left = vec![0.0; cells.len()];
        for (index, cell) in cells.iter_mut().enumerate() {
            if let Some(parent) = cell.node.parent {
                (cell.left, next_left[index]) = (next_left[parent], next_left[parent]);
                next_left[parent] += cell.width;
            }
        }
        Flame { cells }
    }
}
