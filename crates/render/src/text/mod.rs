//! Text for a terminal: trees for profiles, and tables for lists.

mod page;
mod profile;
mod table;

use std::io::{self, Write};

use aiprof_core::{profile::Profile, record::Record};

use self::page::Page;
pub use self::page::shortened;
use crate::{
    Options, Renderer,
    view::{lists::Lists, status, summary},
};

/// How much is shown of a profile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    Tree,
    Methods,
    /// One row, as for every other kind of record.
    Row,
}

/// Writes each profile, summary and status as it comes. Lists wait, since their columns depend on every row.
pub struct Text {
    detail: Detail,
    page: Page,
    lists: Lists,
}

impl Text {
    pub fn new(detail: Detail, options: Options) -> Text {
        Text { detail, page: Page::new(options), lists: Lists::default() }
    }

    /// Starts a part of the output, after the lists that came before it.
    fn next_part(&mut self) -> &mut Page {
        self.draw_lists();
        self.page.start_part();
        &mut self.page
    }

    fn draw_lists(&mut self) {
        for list in self.lists.take() {
            self.page.start_part();
            table::draw(&mut self.page, &list.table, 0);
            self.page.blocks(&list.details);
        }
    }
}

impl Renderer for Text {
    fn add(&mut self, record: Record, out: &mut dyn Write) -> io::Result<()> {
        let width = self.page.width();
        match (&record, self.detail) {
            (_, Detail::Row) => self.lists.add(&record),
            (Record::Profile(profile), Detail::Tree) => profile::draw(self.next_part(), profile, profile::calls),
            (Record::Profile(profile), Detail::Methods) => profile::draw(self.next_part(), profile, profile::methods),
            (Record::Summary(summary), _) => self.next_part().blocks(&summary::blocks(summary, width)),
            (Record::Status(status), _) => self.next_part().blocks(&status::blocks(status)),
            _ => self.lists.add(&record),
        }
        self.page.send(out)
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.draw_lists();
        self.page.send(out)
    }
}

/// The rows of a profile's tree alone, for a format that frames them in its own way.
pub fn call_tree(profile: &Profile, options: Options) -> String {
    let mut page = Page::new(options);
    profile::calls(&mut page, profile);
    page.into_text()
}
