//! Tables, before they are laid out.

use super::units::UNKNOWN;

/// What a column holds, which decides how it is aligned and whether it may be shortened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Something to copy, such as an ID or a path, which is never shortened.
    Exact,
    Name,
    /// One of our own words.
    Word,
    Number,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub title: String,
    pub content: Content,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// A row may be shorter than `columns`.
    rows: Vec<Vec<Option<String>>>,
}

/// The cells of one row, each with the title of its column.
#[derive(Default)]
pub struct Row<'a>(Vec<(&'a str, Content, Option<String>)>);

impl<'a> Row<'a> {
    pub fn exact(self, title: &'a str, value: impl Into<Option<String>>) -> Self {
        self.cell(title, Content::Exact, value.into())
    }

    pub fn name(self, title: &'a str, value: impl Into<Option<String>>) -> Self {
        self.cell(title, Content::Name, value.into())
    }

    pub fn word(self, title: &'a str, value: impl Into<Option<&'static str>>) -> Self {
        self.cell(title, Content::Word, value.into().map(String::from))
    }

    pub fn number(self, title: &'a str, value: impl Into<Option<String>>) -> Self {
        self.cell(title, Content::Number, value.into())
    }

    fn cell(mut self, title: &'a str, content: Content, value: Option<String>) -> Self {
        self.0.push((title, content, value));
        self
    }
}

impl Table {
    pub fn push(&mut self, row: Row) {
        let mut cells = vec![None; self.columns.len()];
        for (title, content, value) in row.0 {
            match self.columns.iter().position(|column| column.title == title) {
                Some(index) => cells[index] = value,
                None => {
                    self.columns.push(Column { title: title.into(), content });
                    cells.push(value);
                }
            }
        }
        self.rows.push(cells);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The columns that have any value, and each row's cells in them.
    pub fn filled(&self) -> (Vec<&Column>, Vec<Vec<&str>>) {
        fn cell(row: &[Option<String>], index: usize) -> Option<&str> {
            row.get(index)?.as_deref()
        }
        let has_value = |&index: &usize| self.rows.iter().any(|row| cell(row, index).is_some());
        let filled: Vec<usize> = (0..self.columns.len()).filter(has_value).collect();
        let cells = |row| filled.iter().map(|&index| cell(row, index).unwrap_or(UNKNOWN)).collect();
        (filled.iter().map(|&index| &self.columns[index]).collect(), self.rows.iter().map(|row| cells(row)).collect())
    }
}

impl<'a> FromIterator<Row<'a>> for Table {
    fn from_iter<T: IntoIterator<Item = Row<'a>>>(rows: T) -> Table {
        let mut table = Table::default();
        rows.into_iter().for_each(|row| table.push(row));
        table
    }
}

/// A part of a short document about one record.
pub enum Block {
    Title(String),
    Heading(String),
    Paragraph(String),
    /// Something that the reader must not miss.
    Warning(String),
    /// Labels and their values.
    Facts(Vec<(&'static str, String)>),
    Table(Table),
    /// Lines that are aligned with each other.
    Drawing(Vec<String>),
}

impl Block {
    pub fn partial(reason: &str) -> Block {
        Block::Warning(partial(reason))
    }
}

/// The warning about a record that is incomplete.
pub fn partial(reason: &str) -> String {
    format!("Partial: {}.", reason.trim_end_matches('.'))
}
