//! Analysing trace files.

mod accuracy;
mod choosing;
mod corpus;
mod damage;
mod etl;
mod etl_corpus;
mod event_pipe;
mod properties;

use serde_json::Value;

const SHOP: &str = "$FIXTURES/shop-net10-otel.nettrace.zip";

fn json_file(path: &std::path::Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// The total time of the nodes with this name.
fn ms_in(profile: &Value, name: &str) -> f64 {
    list(&profile["nodes"]).iter().filter(|node| node["name"] == name).map(|node| number(&node["total_ms"])).sum()
}

/// The names on the hot path.
fn hot_path(profile: &Value) -> Vec<&str> {
    let name = |index: &Value| profile["nodes"][number(index) as usize]["name"].as_str().unwrap();
    list(&profile["hot_path"]).iter().map(name).collect()
}
