//! A standalone flame graph with the root on top. It has no script, so it shows wherever an image does.

use std::{
    collections::BTreeSet,
    fmt::Write as _,
    io::{self, Write},
};

use aiprof_core::{
    profile::{CallTree, Frame, Merger, Profile},
    record::{Change, Record},
    text::printable,
};

use unicode_width::UnicodeWidthStr;

use crate::{
    Options, Renderer,
    text::shortened,
    view::{
        change,
        flame::{Cell, Flame},
        profile as words,
        table::partial,
        units::{counted, ms, percent, signed},
    },
};

const STYLE: &str = include_str!("../assets/svg.css");
const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 16.0;
const ROW: f64 = 20.0;
/// Of the monospaced font in frames.
const CHARACTER: f64 = 7.3;
/// Narrower frames cannot be seen or pointed at.
const NARROWEST: f64 = 0.25;

/// Ordered like `Category`.
const KINDS: [(&str, &str); 6] = [
    ("app", "the app's code"),
    ("framework", "framework code"),
    ("cpu", "CPU: running"),
    ("await", "await: no thread held"),
    ("blocked", "blocked: a thread held"),
    ("marker", "GC, JIT, a lock or a gap"),
];
const CHANGES: [(&str, &str); 3] = [("grew-3", "▲ takes longer"), ("shrank-3", "▼ takes less"), ("steady", "the same")];

/// All profiles make one graph, by operation, and each change makes its own.
pub struct Svg {
    options: Options,
    /// Kept whole for its heading, in case it is the only one.
    first: Option<Profile>,
    profiles: u64,
    merger: Merger,
    body: String,
    /// The top of the next row.
    y: f64,
}

impl Svg {
    pub fn new(options: Options) -> Svg {
        Svg { options, first: None, profiles: 0, merger: Merger::default(), body: String::new(), y: MARGIN }
    }

    fn draw_profile(&mut self, profile: &Profile) {
        self.line("title", &format!("{} · {}", words::title(profile), words::length(profile)));
        self.line("plain", &words::verdict(profile, str::to_owned));
        self.line("muted", &words::origin(profile).join(" · "));
        if let Some(warning) = words::warning(profile) {
            self.line("warning", &warning);
        }
        self.draw_kinds(Flame::new(&[&profile.nodes], &self.options, profile.unfolded), profile.wall_ms);
    }

    fn draw_merged(&mut self) {
        let merged = std::mem::take(&mut self.merger).finish();
        let mut tree = CallTree::new(&Frame::named("(all)"));
        for profile in &merged {
            // Each is folded apart, or its operation would be folded away as a framework frame.
            let (root, shown) = (
                tree.child(CallTree::ROOT, &profile.nodes[0].frame()),
                self.options.shown(&profile.nodes, profile.unfolded),
            );
            tree.graft(root, &profile.nodes, |index| shown[index]);
        }
        let wall_ms = merged.iter().map(|profile| profile.wall_ms).sum();
        self.line("title", &format!("{} by operation · {} in all", counted(self.profiles, "profile"), ms(wall_ms)));
        let sources: BTreeSet<String> = merged.iter().filter_map(|profile| words::origin(profile).pop()).collect();
        self.line("muted", &Vec::from_iter(sources).join(", "));
        let incomplete = merged.iter().filter(|profile| profile.partial.is_some()).count() as u64;
        if incomplete > 0 {
            self.line("warning", &partial(&format!("some profiles of {}", counted(incomplete, "operation"))));
        }
        self.draw_kinds(Flame::new(&[&tree.nodes()], &self.options, true), wall_ms);
    }

    fn draw_kinds(&mut self, flame: Flame, wall_ms: f64) {
        self.legend(&KINDS);
        self.graph(&flame, |Cell { node, totals_ms: [total, _], .. }| {
            let class =
                if node.is_marker() && node.parent.is_some() { "marker" } else { KINDS[node.category as usize].0 };
            (class.into(), "", format!("{} ({})", ms(*total), percent(*total, wall_ms)))
        });
    }

    fn draw_change(&mut self, change: &Change) {
        self.line("title", &format!("{}: {}", change::title(change), change::verdict_name(change.verdict)));
        self.line("plain", &change::explanation(change));
        self.line("muted", &format!("{} The graph is of the mean request.", change::figures(change)));
        self.legend(&CHANGES);
        let flame = Flame::new(&[&change.before_nodes, &change.after_nodes], &self.options, false);
        self.graph(&flame, |Cell { totals_ms: [before, after], .. }| {
            let (class, arrow) = if after > before { ("grew", "▲ ") } else { ("shrank", "▼ ") };
            let figures = format!("{} → {} ({} ms)", ms(*before), ms(*after), signed(after - before));
            match change::shade(*before, *after, flame.cells[0].width) {
                0 => ("steady".into(), "", figures),
                shade => (format!("{class}-{shade}"), arrow, figures),
            }
        });
    }

    fn line(&mut self, class: &str, text: &str) {
        let text = xml(&shortened(text, if class == "title" { 125 } else { 175 }));
        _ = writeln!(self.body, r#"<text class="{class}" x="{MARGIN}" y="{}">{text}</text>"#, self.y + 14.0);
        self.y += ROW + 2.0;
    }

    fn legend(&mut self, entries: &[(&str, &str)]) {
        let y = self.y + 4.0;
        for (index, (class, meaning)) in entries.iter().enumerate() {
            let x = MARGIN + 180.0 * index as f64;
            _ = write!(self.body, r#"<g class="{class}"><rect x="{x}" y="{y}" width="12" height="12" rx="2"/></g>"#);
            _ = writeln!(self.body, r#"<text class="muted" x="{}" y="{}">{meaning}</text>"#, x + 18.0, y + 10.5);
        }
        self.y += ROW + 8.0;
    }

    /// `look` gives a frame's class, what goes before its name, and its figures.
    fn graph(&mut self, flame: &Flame, look: impl Fn(&Cell) -> (String, &str, String)) {
        let scale = (WIDTH - 2.0 * MARGIN) / flame.cells.first().map_or(0.0, |root| root.width);
        let mut rows = 0;
        for cell in flame.cells.iter().filter(|cell| cell.width * scale >= NARROWEST) {
            let (x, y, width) = (MARGIN + cell.left * scale, self.y + cell.depth as f64 * ROW, cell.width * scale);
            let (class, sign, figures) = look(cell);
            let (name, height) = (&cell.node.name, ROW - 1.0);
            _ = write!(self.body, r#"<g class="frame {class}"><title>{}: {figures}</title>"#, xml(name));
            _ = write!(self.body, r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{height}" rx="2"/>"#);
            let columns = ((width - 8.0) / CHARACTER) as usize;
            if columns >= 3 {
                let label = label(name, sign, &figures, columns);
                _ = write!(self.body, r#"<text x="{:.1}" y="{}">{}</text>"#, x + 4.0, y + 13.5, xml(&label));
            }
            self.body += "</g>\n";
            rows = rows.max(cell.depth + 1);
        }
        self.y += rows as f64 * ROW + MARGIN;
    }
}

impl Renderer for Svg {
    fn add(&mut self, record: Record, _: &mut dyn Write) -> io::Result<()> {
        match record {
            Record::Profile(profile) => {
                self.profiles += 1;
                self.first = (self.profiles == 1).then(|| Profile::clone(&profile));
                self.merger.add(*profile);
            }
            Record::Change(change) => self.draw_change(&change),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        match self.first.take() {
            Some(only) => self.draw_profile(&only),
            None if self.profiles > 1 => self.draw_merged(),
            None => {}
        }
        if let Some(filters) = self.options.filters.take() {
            self.line("warning", &filters);
            self.y += MARGIN;
        }
        let size = format!(r#"width="{WIDTH}" height="{0}" viewBox="0 0 {WIDTH} {0}""#, self.y);
        writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size}>"#)?;
        writeln!(out, "<style>\n{STYLE}</style>")?;
        writeln!(out, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(out, "{}</svg>", self.body)
    }
}

/// The longest way to name a frame that fits: in full, as `Type.Method`, or as the start of `Method`.
fn label(name: &str, sign: &str, figures: &str, columns: usize) -> String {
    let name = printable(name);
    let last = |parts: usize| name.rmatch_indices('.').nth(parts - 1).map_or(&*name, |(dot, _)| &name[dot + 1..]);
    let ways = [format!("{name} · {figures}"), format!("{} · {figures}", last(2)), last(2).into(), last(1).into()];
    let fitting = ways.into_iter().map(|way| format!("{sign}{way}")).find(|label| label.width() <= columns);
    fitting.unwrap_or_else(|| sign.chars().chain(last(1).chars()).take(columns - 1).chain(['…']).collect())
}

/// XML cannot hold the last two code points of the basic plane, not even escaped.
fn xml(text: &str) -> String {
    html_escape::encode_text(&printable(text)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
