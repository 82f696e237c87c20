//! What a trace's file is called.

use aiprof_core::record::Trace;

pub const PREFIX: &str = "trace-";

/// Two of these, the time and the extensions stay well inside the 255 bytes that file systems allow.
const LONGEST_PART: usize = 64;
const FORMATS: [&str; 3] = ["nettrace", "etl", "netperf"];

/// The name up to its extension. A trace whose start is unknown has its artifact ID in that place.
pub fn stem(trace: &Trace) -> String {
    let time = trace.trigger_time.map(|time| time.strftime("%Y-%m-%dT%H%M%S").to_string());
    let parts = [&trace.role_name, &trace.role_instance, &time.or(trace.artifact_id.clone())];
    PREFIX.to_owned() + &parts.into_iter().flatten().map(|part| safe(part)).collect::<Vec<_>>().join("-")
}

/// The extension of a file that starts with `head`. The bytes decide only what the listing did not say.
pub fn extension(trace: &Trace, head: &[u8]) -> String {
    let format = trace.format.as_deref().or(head.starts_with(b"Nettrace").then_some("nettrace"));
    spell(format, trace.zipped.unwrap_or(head.starts_with(b"PK")))
}

/// Every extension that [`extension`] may have given this trace.
pub fn possible_extensions(trace: &Trace) -> Vec<String> {
    let formats = match &trace.format {
        Some(format) => vec![Some(format.as_str())],
        None => FORMATS.map(Some).into_iter().chain([None]).collect(),
    };
    formats.into_iter().flat_map(|format| [spell(format, true), spell(format, false)]).collect()
}

fn spell(format: Option<&str>, zipped: bool) -> String {
    let format =
        format.map(|format| format.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(16).collect());
    match (format.filter(|format: &String| !format.is_empty()), zipped) {
        (Some(format), true) => format + ".zip",
        (Some(format), false) => format,
        (None, true) => "zip".into(),
        (None, false) => "bin".into(),
    }
}

/// Only what every file system and shell takes as it is.
fn safe(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    text.chars().take(LONGEST_PART).map(plain).collect::<String>().replace("..", "__")
}
