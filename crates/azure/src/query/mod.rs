//! The query API, and what is asked of it.
//!
//! Each query is a fixed text. What varies goes before it, in `let` statements that hold only a string literal.

mod events;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

pub use self::events::{Activity, RequestFilter};
pub(crate) use self::events::{SessionEvent, artifact_of};
use crate::{AppId, Audience, Azure, Error, ErrorKind, Result, Window, http::Request};

/// With the policy's patience growing after each stall, this outlasts the three minutes that a query may take.
const QUERY_SLOWNESS: u32 = 3;

pub(crate) struct Query {
    pub name: &'static str,
    text: &'static str,
    /// Those that are read.
    columns: &'static [&'static str],
}

#[derive(Deserialize)]
struct Answer {
    tables: Option<Vec<Table>>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Table {
    columns: Vec<Value>,
    rows: Vec<Vec<Value>>,
}

struct Row<'a> {
    columns: &'a [Value],
    cells: &'a [Value],
}

impl std::ops::Index<&str> for Row<'_> {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        let at = self.columns.iter().position(|column| column["name"] == name);
        at.and_then(|at| self.cells.get(at)).unwrap_or(&Value::Null)
    }
}

impl Table {
    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|cells| Row { columns: &self.columns, cells })
    }
}

impl Azure {
    fn query(&self, app: &AppId, query: &Query, values: &[(&str, Option<&str>)], window: Window) -> Result<Table> {
        let bind = |&(name, value): &(&str, Option<&str>)| format!("let {name} = {};\n", literal(value.unwrap_or("")));
        let text = values.iter().map(bind).collect::<String>() + query.text;
        let url = self.url(Audience::Query, ["v1", "apps", app.as_str(), "query"], &[]);
        let request = Request::new(query.name, Method::POST, url)
            .json(&json!({ "query": text, "timespan": window.ends().join("/") }))
            // Replies are otherwise cached for two minutes, which would hide the newest trace.
            .header("cache-control", "no-cache");
        let reply =
            self.call(Audience::Query, Request { slowness: QUERY_SLOWNESS, gate: Some(&self.query_gate), ..request })?;
        if reply.status == 204 {
            return Ok(Table::default());
        }
        let answer: Answer = reply.json()?;
        if let Some(error) = answer.error {
            let code = error["code"].as_str().unwrap_or("an error");
            let said = reply.quote(&self.token(Audience::Query)?.access_token);
            return Err(ErrorKind::Rejected.error(format!(
                "{} ended in {code}{said}, so its rows are incomplete; try again, or narrow it with --since or --role",
                query.name
            )));
        }
        let table = answer.tables.into_iter().flatten().next().ok_or_else(|| Error::missing(query.name, "table"))?;
        let lacks =
            |name: &&&str| !table.rows.is_empty() && !table.columns.iter().any(|column| column["name"] == **name);
        match query.columns.iter().find(lacks) {
            Some(name) => Err(Error::missing(query.name, &format!("column {name}"))),
            None => Ok(table),
        }
    }
}

/// `text` as a KQL string.
pub(crate) fn literal(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\'' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            // KQL has no escape for these, and no name or ID holds one.
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_ends_its_literal(text in r#"[\\'"\n\r\t\x00;|/aé]{0,12}"#) {
            let quoted = literal(&text);
            let unescaped = quoted[1..quoted.len() - 1].replace(r"\\", "").replace(r"\'", "");
            prop_assert!(!unescaped.contains(['\'', '\n', '\r']) && !unescaped.ends_with('\\'), "{}", quoted);
        }
    }
}
