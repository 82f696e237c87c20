//! Reading replies leniently: the dataplane has no published schema, so no field's type is certain.

use aiprof_core::time::parse_instant;
use jiff::Timestamp;
use serde_json::Value;

pub trait Lenient {
    /// A string that is not blank, or a number or boolean spelled out.
    fn text(&self) -> Option<String>;

    fn number(&self) -> Option<f64> {
        self.text()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    fn flag(&self) -> Option<bool> {
        self.text()?.to_ascii_lowercase().parse().ok()
    }

    fn time(&self) -> Option<Timestamp> {
        parse_instant(&self.text()?).ok()
    }
}

impl Lenient for Value {
    fn text(&self) -> Option<String> {
        match self {
            Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(self.to_string()),
            _ => None,
        }
    }
}
