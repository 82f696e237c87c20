//! The records that the tools exchange.
//!
//! Each is one JSON object on one line, with `kind` first. Names are snake_case, durations are `_ms` numbers, times
//! are RFC 3339 in UTC, and what is unknown is null. Fields that this version does not know are kept in `extra`.

mod change;
mod service;
mod summary;

use serde::Serialize;

pub use self::{change::*, service::*, summary::*};
use crate::profile::Profile;

/// The fields of a record that this version does not know.
pub type Extra = serde_json::Map<String, serde_json::Value>;

macro_rules! records {
    ($($kind:literal => $name:ident,)*) => {
        /// Any record.
        #[derive(Clone, Debug, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(tag = "kind")]
        pub enum Record {
            $(#[serde(rename = $kind)] $name(Box<$name>),)*
            /// A kind that this version does not know, whole.
            #[cfg_attr(test, schemars(skip))]
            #[serde(untagged)]
            Other(Extra),
        }

        impl Record {
            pub fn kind(&self) -> &str {
                match self {
                    $(Record::$name(_) => $kind,)*
                    Record::Other(fields) => fields.get("kind").and_then(|kind| kind.as_str()).unwrap_or_default(),
                }
            }

            /// Deriving this would buffer each record before reading it, which triples the time for a profile.
            pub(crate) fn from_json(kind: &str, json: &str) -> serde_json::Result<Record> {
                $(if kind.eq_ignore_ascii_case($kind) {
                    let mut record: $name = serde_json::from_str(json)?;
                    record.extra.shift_remove("kind");
                    return Ok(record.into());
                })*
                serde_json::from_str(json).map(Record::Other)
            }
        }

        $(impl From<$name> for Record {
            fn from(record: $name) -> Record {
                Record::$name(Box::new(record))
            }
        })*
    };
}

records! {
    "token" => Token,
    "app" => App,
    "trace" => Trace,
    "request" => Request,
    "insight" => Insight,
    "status" => Status,
    "profile" => Profile,
    "summary" => Summary,
    "change" => Change,
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/records.schema.json");
    let schema = format!("{:#}\n", schemars::schema_for!(Record).as_value());
    if std::env::var_os("AIPROF_UPDATE").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == schema, "run this with AIPROF_UPDATE=1");
}
