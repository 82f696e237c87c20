//! A profile as a header, a call tree or its methods, findings and a verdict.

use aiprof_core::profile::{Category, Profile};

use super::{
    page::{BOLD, DIM, PLAIN, Page, WARNING, cause_style, shortened, shown_width},
    table,
};
use crate::view::{
    outline::{Guides, Outline},
    profile as words,
    units::{number, percent},
};

/// The columns of indentation after which it starts again, however wide the terminal.
const MOST_INDENTATION: usize = 48;

pub fn draw(page: &mut Page, profile: &Profile, body: fn(&mut Page, &Profile)) {
    header(page, profile);
    page.end_line();
    body(page, profile);
    conclusion(page, profile);
}

fn header(page: &mut Page, profile: &Profile) {
    page.flow(BOLD, &words::title(profile), 0).piece(BOLD, "·", 1, 0).flow(BOLD, &words::length(profile), 0).end_line();
    for part in words::origin(profile) {
        page.piece(DIM, &part, 2, 0);
    }
    page.end_line();
    let mut kinds = words::kinds_of_time(profile).peekable();
    if kinds.peek().is_some() {
        kinds.fold(&mut *page, |page, (cause, time)| page.piece(cause_style(cause), &time, 3, 0)).end_line();
    }
    if let Some(warning) = words::warning(profile) {
        page.flow(WARNING, &warning, 0).end_line();
    }
}

pub fn calls(page: &mut Page, profile: &Profile) {
    let outline = Outline::new(profile, &page.options);
    let (lines, left_out) = outline.lines();
    let root_ms = outline.nodes[0].total_ms;
    let (ms_width, percent_width) = (number(root_ms).len().max(4), percent(root_ms, profile.wall_ms).len().max(5));
    page.put(DIM, &format!("{:>ms_width$} {:>percent_width$} * hot path", "ms", "wall")).end_line();

    let mut guides = Guides::within((page.width().saturating_sub(ms_width + percent_width) / 3).min(MOST_INDENTATION));
    for line in &lines {
        let node = line.node;
        let figures = format!(
            "{:>ms_width$} {:>percent_width$} ",
            number(node.total_ms),
            percent(node.total_ms, profile.wall_ms)
        );
        let style = match (node.category.cause(), node.category) {
            (Some(cause), _) => cause_style(cause),
            (_, Category::App) if line.is_hot => BOLD,
            (_, Category::Framework) if line.depth > 0 && !node.is_marker() => DIM,
            _ => PLAIN,
        };
        page.put(if line.is_hot { BOLD } else { PLAIN }, &figures).put(WARNING, if line.is_hot { "* " } else { "  " });
        let room = page.put(DIM, &guides.before(line)).room();
        let remarks = line.remarks();
        let remarks = shortened(&remarks, room / 2);
        page.put(style, &shortened(&node.name, room.saturating_sub(shown_width(&remarks))))
            .put(DIM, &remarks)
            .end_line();
    }
    if let Some(left_out) = left_out {
        page.flow(DIM, &left_out, 0).end_line();
    }
}

pub fn methods(page: &mut Page, profile: &Profile) {
    let (methods, left_out) = Outline::new(profile, &page.options).methods(profile.wall_ms);
    table::draw(page, &methods, 0);
    if let Some(left_out) = left_out {
        page.flow(DIM, &left_out, 0).end_line();
    }
}

fn conclusion(page: &mut Page, profile: &Profile) {
    page.end_line();
    for finding in &profile.findings {
        page.flow(WARNING, &finding.rule, 0)
            .flow(PLAIN, &words::evidence(finding, profile, str::to_owned), 2)
            .end_line();
        page.flow(PLAIN, &finding.advice, 2).end_line();
    }
    page.flow(BOLD, &words::verdict(profile, str::to_owned), 0).end_line();
}
