//! A call tree as rows that are short enough to read.

use aiprof_core::profile::{Category, Node, Profile};

use super::units::{counted, ms};
use crate::Options;

const DEFAULT_MIN_PERCENT: f64 = 1.0;

/// A profile's tree, depth first with the largest child first.
pub struct Outline {
    pub nodes: Vec<Node>,
    folded_frames: usize,
    min_percent: f64,
    /// Rows that take less are left out.
    pub least_ms: f64,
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
        let kept = if options.framework { vec![true; profile.nodes.len()] } else { profile.kept_when_folded() };
        let min_percent = options.min_percent.unwrap_or(DEFAULT_MIN_PERCENT);
        Outline {
            nodes: profile.nodes_where(|index| kept[index]),
            folded_frames: kept.iter().filter(|kept| !**kept).count(),
            min_percent,
            least_ms: profile.wall_ms * min_percent / 100.0,
        }
    }

    /// The rows, and a sentence on what they leave out.
    pub fn lines(&self) -> (Vec<Line<'_>>, Option<String>) {
        let nodes = &self.nodes;
        // The largest child comes first, so the hot path is the first descent.
        let hot = 1 + (1..nodes.len()).take_while(|&index| nodes[index].parent == Some(index - 1)).count();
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
        (lines, self.left_out(small_frames, "row", small_ms))
    }

    /// Says how many framework frames were folded, and how many of `noun` were too small.
    pub fn left_out(&self, small: usize, noun: &str, small_ms: f64) -> Option<String> {
        let folded = (self.folded_frames > 0)
            .then(|| format!("{} (--framework)", counted(self.folded_frames as u64, "framework frame")));
        let small = (small > 0).then(|| {
            format!("{} under {}%, {} (--min-percent)", counted(small as u64, noun), self.min_percent, ms(small_ms))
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
