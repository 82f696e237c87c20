//! Tables that fit the terminal: long names are shortened first, and then the last columns go on a second line.

use super::page::{BOLD, DIM, PLAIN, Page, shortened, shown_width};
use crate::view::table::{Content, Table};

const GAP: usize = 2;
/// A name is not shortened to less than this.
const SHORTEST_NAME: usize = 22;

pub fn draw(page: &mut Page, table: &Table, indent: usize) {
    if table.is_empty() {
        return;
    }
    let (columns, rows) = table.filled();
    let titles: Vec<&str> = columns.iter().map(|column| column.title.as_str()).collect();
    let widest = |index: usize| rows.iter().chain([&titles]).map(|row| shown_width(row[index])).max().unwrap_or(0);
    let natural: Vec<(Content, usize)> =
        columns.iter().enumerate().map(|(index, column)| (column.content, widest(index))).collect();
    let widths = fit(&natural, page.width() - indent);

    let heading = if indent == 0 { BOLD } else { DIM };
    for (row, style) in [(&titles, heading)].into_iter().chain(rows.iter().map(|row| (row, PLAIN))) {
        page.pad(indent);
        for (index, ((cell, column), &width)) in row.iter().zip(&columns).zip(&widths).enumerate() {
            if index > 0 {
                if GAP + width > page.room() {
                    page.end_line().pad(indent);
                }
                page.pad(GAP);
            }
            let cell = shortened(cell, width);
            let spare = width.saturating_sub(shown_width(&cell));
            match column.content {
                Content::Number => page.pad(spare).put(style, &cell),
                _ => page.put(style, &cell).pad(spare),
            };
        }
        page.end_line();
    }
}

/// Each column's width, with names as long as one line has room for.
fn fit(columns: &[(Content, usize)], room: usize) -> Vec<usize> {
    let with_names_up_to = |longest: usize| {
        columns.iter().map(move |&(content, width)| if content == Content::Name { width.min(longest) } else { width })
    };
    let fits = |&longest: &usize| {
        with_names_up_to(longest).map(|width| width + GAP).sum::<usize>() <= room.saturating_add(GAP)
    };
    let widest = columns.iter().map(|(_, width)| *width).max().unwrap_or(0).min(room);
    let longest = (SHORTEST_NAME.min(widest)..=widest).rev().find(fits);
    with_names_up_to(longest.unwrap_or(room / 2)).collect()
}
