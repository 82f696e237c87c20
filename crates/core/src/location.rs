//! Trace location IDs, by which the service names a profiling session or one request in it.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A location ID. It keeps its text, because the service wants that back exactly as it came.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct Location {
    text: String,
    pub stamp: String,
    pub app_id: String,
    pub session: Session,
    pub pid: Option<u32>,
    /// Absent when the location names a whole session.
    pub request: Option<RequestSpan>,
}

/// How a location names its trace file.
#[derive(Clone, Debug, PartialEq)]
pub enum Session {
    /// Version 1.
    Machine { instance: String, start: Timestamp },
    /// Version 2.
    Artifact { id: String },
}

/// Where in its trace a request lies.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestSpan {
    /// Such as `/#1874/1/189/`.
    pub activity: String,
    pub start: Timestamp,
    pub stop: Timestamp,
}

/// Why some text is not a location ID.
#[derive(Debug, thiserror::Error)]
#[error("not a trace location ID: {0}; copy the whole ID, and quote it in a shell")]
pub struct LocationError(String);

impl Location {
    /// Whether `text` is meant as a location, well formed or not.
    pub fn looks_like(text: &str) -> bool {
        matches!(text.trim_start().as_bytes(), [b'v' | b'V', b'0'..=b'9', b'|', ..])
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Location {
    type Err = LocationError;

    fn from_str(text: &str) -> Result<Self, LocationError> {
        let text = text.trim();
        let time = |field: &str| field.parse().map_err(|_| LocationError(format!("`{field}` is not a time")));
        let fields: Vec<&str> = text.split('|').collect();
        let version = fields[0].to_ascii_lowercase();
        let (session, pid, request) = match (version.as_str(), &fields[1..]) {
            ("v1", [_, _, instance, pid, start, request @ ..]) => {
                (Session::Machine { instance: instance.to_string(), start: time(start)? }, Some(pid), request)
            }
            ("v2", [_, _, _, id, _, rest @ ..]) => {
                (Session::Artifact { id: id.to_string() }, rest.first(), rest.get(1..).unwrap_or_default())
            }
            ("v1" | "v2", _) => return Err(LocationError(format!("it has only {} fields", fields.len()))),
            _ => return Err(LocationError("it starts with neither v1| nor v2|".into())),
        };
        let request = match request {
            [] => None,
            [activity, start, stop] => {
                Some(RequestSpan { activity: activity.to_string(), start: time(start)?, stop: time(stop)? })
            }
            _ => return Err(LocationError(format!("no {version} location has {} fields", fields.len()))),
        };
        let pid = pid.and_then(|pid| pid.parse().ok());
        Ok(Location { text: text.into(), stamp: fields[1].into(), app_id: fields[2].into(), session, pid, request })
    }
}

impl TryFrom<String> for Location {
    type Error = LocationError;

    fn try_from(text: String) -> Result<Self, LocationError> {
        text.parse()
    }
}

impl From<Location> for String {
    fn from(location: Location) -> String {
        location.text
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const SPAN: &str = "/#1874/1/189/|2026-03-20T21:55:36.0000001Z|2026-03-20T21:55:37.5000001Z";

    #[test]
    fn both_versions_name_sessions_and_requests() {
        for session in ["v1|west|app|web-1|1874|2026-03-20T21:55:35.9066175Z", "v2|west|app|Profile|00ff||1874"] {
            assert_eq!(session.parse::<Location>().unwrap().request, None);
            let request: Location = format!("{session}|{SPAN}").parse().unwrap();
            assert_eq!((request.pid, request.app_id.as_str()), (Some(1874), "app"));
            assert_eq!(request.request.unwrap().activity, "/#1874/1/189/");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_parses_keeps_its_text(text in r"v[123](\|([a-z0-9#/]{0,4}|2026-03-20T21:55:35\.9066170Z)){0,11}") {
            if let Ok(location) = text.parse::<Location>() {
                prop_assert_eq!(location.as_str(), text);
            }
        }
    }
}
