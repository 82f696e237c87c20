//! One table for a spreadsheet: a row for each record, and a column for each field that any of them has.

use std::io::{self, Write};

use aiprof_core::{record::Record, text::printable};
use serde_json::Value;

use crate::{Renderer, numbering::Numbering};

/// Trees and long lists, which no cell can hold, and a secret in a kind of record that this version does not know.
const LEFT_OUT: [&str; 7] =
    ["nodes", "hot_path", "durations_ms", "cut_off_ms", "before_nodes", "after_nodes", "access_token"];

#[derive(Default)]
pub struct Csv {
    columns: Numbering<String>,
    rows: Vec<Vec<String>>,
}

impl Renderer for Csv {
    fn add(&mut self, mut record: Record, _: &mut dyn Write) -> io::Result<()> {
        // Converting a tree only to drop it would take most of the time.
        if let Record::Profile(profile) = &mut record {
            (profile.nodes, profile.hot_path) = Default::default();
        }
        let Value::Object(fields) = serde_json::to_value(&record)? else { return Ok(()) };
        let mut row = Vec::new();
        for (name, value) in fields.into_iter().filter(|(name, _)| !LEFT_OUT.contains(&name.as_str())) {
            let cell = match value {
                Value::Null => String::new(),
                Value::Number(number) => number.to_string(),
                Value::String(text) => inert(&text),
                Value::Array(findings) if name == "findings" => {
                    inert(&findings.iter().filter_map(|finding| finding["rule"].as_str()).collect::<Vec<_>>().join(" "))
                }
                other => inert(&other.to_string()),
            };
            let column = self.columns.number(name);
            row.resize(row.len().max(column + 1), String::new());
            row[column] = cell;
        }
        self.rows.push(row);
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        // The crate's errors would hide that of a closed pipe.
        let mut table = ::csv::Writer::from_writer(Vec::new());
        table.write_record(self.columns.values.iter().map(|name| inert(name)))?;
        for mut row in self.rows.drain(..) {
            row.resize(self.columns.values.len(), String::new());
            table.write_record(row)?;
        }
        table.flush()?;
        out.write_all(table.get_ref())
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula, also where its locale parts cells at `;`.
fn inert(text: &str) -> String {
    let guard = |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
        true => format!("'{part}"),
        false => part.into(),
    };
    printable(text).split_inclusive(';').map(guard).collect()
}
