//! Text for a terminal: trees for profiles, and tables for lists.

mod page;
mod table;
mod tree;

use std::io::{self, Write};

use aiprof_core::record::Record;

use self::page::Page;
use crate::{
    Options, Renderer,
    view::{lists::Lists, status, summary},
};

/// Writes each profile, summary and status as it comes. Lists wait, since their columns depend on every row.
pub struct Text {
    page: Page,
    lists: Lists,
}

impl Text {
    pub fn new(options: Options) -> Text {
        Text { page: Page::new(options), lists: Lists::default() }
    }

    /// Starts a part of the output, after the lists that came before it.
    fn next_part(&mut self) -> &mut Page {
        self.draw_lists();
        self.page.start_part();
        &mut self.page
    }

    fn draw_lists(&mut self) {
        for (_, list) in self.lists.take() {
            self.page.start_part();
            table::draw(&mut self.page, &list, 0);
        }
    }
}

impl Renderer for Text {
    fn add(&mut self, record: &Record, out: &mut dyn Write) -> io::Result<()> {
        let width = self.page.width();
        match record {
            Record::Profile(profile) => tree::draw(self.next_part(), profile),
            Record::Summary(summary) => self.next_part().blocks(&summary::blocks(summary, width)),
            Record::Status(status) => self.next_part().blocks(&status::blocks(status)),
            _ => self.lists.add(record),
        }
        self.page.send(out)
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.draw_lists();
        self.page.send(out)
    }
}
