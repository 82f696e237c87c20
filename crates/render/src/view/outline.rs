//! A call tree as rows that are few enough to read: by place in the tree, or by method.

use aiprof_core::profile::{Category, Cause, Node, Profile, hot_path_len, methods, nodes_where};

use super::{
    table::{Row, Table},
    units::{counted, ms, number, percent},
};
use crate::Options;

const DEFAULT_MIN_PERCENT: f64 = 1.0;

/// A profile's tree, depth first with the largest child first.
pub struct Outline {
    pub nodes: Vec<Node>,
    folded_frames: usize,
    min_percent: f64,
    /// Rows that take less are left out.
    least_ms: f64,
}

pub struct Line<'a> {
    pub node: &'a Node,
    pub depth: usize,
    pub is_last_child: bool,
    pub is_hot: bool,
    /// How many calls deep the method goes by calling only itself.
    pub repeats: usize,
}

impl Outline {
    pub fn new(profile: &Profile, options: &Options) -> Outline {
        let kept = options.shown(&profile.nodes, profile.unfolded);
        let min_percent = options.min_percent.unwrap_or(DEFAULT_MIN_PERCENT);
        Outline {
            nodes: nodes_where(&profile.nodes, |index| kept[index]),
            folded_frames: kept.iter().filter(|kept| !**kept).count(),
            min_percent,
            least_ms: profile.wall_ms * min_percent / 100.0,
        }
    }

    /// The rows, and a sentence on what they leave out.
    pub fn lines(&self) -> (Vec<Line<'_>>, Option<String>) {
        let nodes = &self.nodes;
        let hot = hot_path_len(nodes);
        let is_shown = |index: usize| index < hot || nodes[index].total_ms >= self.least_ms;
        let mut last_child = vec![0; nodes.len()];
        let (mut small_frames, mut small_ms) = (0, 0.0);
        for (index, node) in nodes.iter().enumerate() {
            match node.parent {
                Some(parent) if is_shown(index) => last_child[parent] = index,
                Some(parent) => {
                    small_frames += 1;
                    small_ms += if is_shown(parent) { node.total_ms } else { 0.0 };
                }
                None => {}
            }
        }

        let mut lines: Vec<Line> = Vec::new();
        let mut depths = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate().filter(|(index, _)| is_shown(*index)) {
            let parent = node.parent.unwrap_or(0);
            let is_last_child = index == 0 || last_child[parent] == index;
            let recurses = parent > 0
                && parent + 1 == index
                && nodes[parent].name == node.name
                && nodes[parent].total_ms == node.total_ms;
            depths[index] = depths[parent] + usize::from(index > 0 && !recurses);
            match lines.last_mut() {
                Some(line) if recurses => line.repeats += 1,
                _ => lines.push(Line { node, depth: depths[index], is_last_child, is_hot: index < hot, repeats: 1 }),
            }
        }
        (lines, self.left_out(small_frames, small_ms))
    }

    /// The methods by their own time, and a sentence on what they leave out.
    pub fn methods(&self, wall_ms: f64) -> (Table, Option<String>) {
        let (shown, small): (Vec<_>, Vec<_>) =
            methods(&self.nodes).into_iter().partition(|method| method.total_ms >= self.least_ms);
        let rows = shown.into_iter().map(|method| {
            let own = |cause: Cause| Some(method.own.by_cause[cause as usize]).filter(|ms| *ms > 0.0).map(number);
            Row::default()
                .number("SELF MS", number(method.own.ms))
                .number("SELF", percent(method.own.ms, wall_ms))
                .number("TOTAL MS", number(method.total_ms))
                .number("TOTAL", percent(method.total_ms, wall_ms))
                .number("CPU", own(Cause::Cpu))
                .number("AWAIT", own(Cause::Await))
                .number("BLOCKED", own(Cause::Blocked))
                .name("METHOD", method.name.to_owned())
        });
        (rows.collect(), self.left_out(small.len(), small.iter().map(|method| method.own.ms).sum()))
    }

    /// Says how many framework frames were folded, and how many rows were too small.
    fn left_out(&self, small: usize, small_ms: f64) -> Option<String> {
        let folded = (self.folded_frames > 0)
            .then(|| format!("{} (--framework)", counted(self.folded_frames as u64, "framework frame")));
        let small = (small > 0).then(|| {
            format!("{} under {}%, {} (--min-percent)", counted(small as u64, "row"), self.min_percent, ms(small_ms))
        });
        let parts: Vec<String> = folded.into_iter().chain(small).collect();
        (!parts.is_empty()).then(|| format!("Not shown: {}.", parts.join("; ")))
    }
}

impl Line<'_> {
    /// What follows the frame's name.
    pub fn remarks(&self) -> String {
        let mut remarks = String::new();
        if self.repeats > 1 {
            remarks += &format!(" ×{} deep", self.repeats);
        }
        if let Some(awaits) = self.node.awaits.filter(|&awaits| awaits > 1) {
            remarks += &format!(" [{}]", counted(awaits, "await"));
        }
        if let Some(module) = self.node.module.as_ref().filter(|_| self.node.is_marker()) {
            remarks += &format!(" {module}");
        }
        if self.node.self_ms.is_none() && matches!(self.node.category, Category::App | Category::Framework) {
            remarks += " [more not loaded]";
        }
        remarks
    }
}

/// Draws the branches to the left of each line, in turn.
pub struct Guides {
    /// For each level above the current line, whether more children follow.
    open: Vec<bool>,
    levels: usize,
}

impl Guides {
    /// Indentation starts again, behind the number of levels skipped, when it would pass `columns`.
    pub fn within(columns: usize) -> Guides {
        Guides { open: Vec::new(), levels: (columns / 2).max(1) }
    }

    pub fn before(&mut self, line: &Line) -> String {
        let Some(above) = line.depth.checked_sub(1) else { return String::new() };
        self.open.truncate(above);
        let skipped = above - above % self.levels;
        let mut guide = if skipped > 0 { format!("+{skipped} ") } else { String::new() };
        guide.extend(self.open[skipped..].iter().map(|&open| if open { "│ " } else { "  " }));
        self.open.push(!line.is_last_child);
        guide + if line.is_last_child { "└ " } else { "├ " }
    }
}
