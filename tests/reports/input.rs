//! What `ai-render` reads, and what it does to the file that it writes.

use std::fs;

use serde_json::{Value, json};

use super::{
    formats::{FORMATS, rendered},
    made::{checkout, deep, ndjson, shell_with},
};
use crate::support::Shell;

#[test]
fn records_from_jq_or_windows_render_the_same() {
    let plain = ndjson([checkout(), deep(3)]);
    let expected = shell_with(&plain).ok("ai-render in").stdout;
    let values: Vec<Value> = plain.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let windows = format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n"));
    for saved in [
        format!("{:#}\n{:#}", values[0], values[1]).into_bytes(),
        format!("{:#}", json!(values)).into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ] {
        assert_eq!(shell_with(saved).ok("ai-render <in").stdout, expected);
    }
}

#[test]
fn a_broken_line_is_reported_with_its_number_and_the_rest_is_shown() {
    let shell = shell_with(format!("\n{{\"kind\":\"profile\",\n{}", ndjson([checkout()])));
    shell.exits(1, "ai-render in").says("in, line 2: broken JSON").shows("The culprit is");
    shell.write(
        "in",
        json!({"kind": "change", "verdict": "same", "before_count": 1, "after_count": 1,
        "after_nodes": [{"parent": 7, "name": "x", "category": "app", "total_ms": 1}]})
        .to_string(),
    );
    shell.exits(1, "ai-render in --format svg").says("line 1: not a valid change record");
}

#[test]
fn a_bad_record_in_an_array_is_reported_with_its_own_line_and_field() {
    let array = json!([{"kind": "app", "name": "first"}, {"kind": "request", "duration_ms": "n/a"}]);
    let ran = shell_with(format!("{array:#}")).exits(1, "ai-render in").shows("first");
    ran.says("line 6: not a valid request record (at `duration_ms`, invalid type");
}

#[test]
fn a_token_never_reaches_any_output() {
    let token = json!({"kind": "token", "audience": "query", "access_token": "SECRET"});
    let shell = shell_with(format!("{token}\n{}", ndjson([checkout()])));
    for format in FORMATS {
        let text = rendered(&shell, format);
        assert!(!text.contains("SECRET") && !text.contains("(hidden)"), "{format}");
    }
    for flags in FORMATS.map(|format| format!("--format {format}")).iter().chain([&"--json".into()]) {
        assert!(!shell.ok(&format!("ai-render in {flags} 2>&1")).stdout.contains("SECRET"), "{flags}");
    }
    shell.ok("ai-render in").shows("query     (hidden)");
}

#[test]
fn no_input_is_no_output() {
    for format in FORMATS {
        assert_eq!(shell_with("").ok(&format!("ai-render in --format {format}")).stdout, "");
    }
    assert_eq!(shell_with("").ok("ai-merge <in").stdout, "");
}

#[test]
fn an_earlier_report_outlives_bad_input() {
    let shell = shell_with(ndjson([checkout()]));
    shell.write("r.svg", "earlier");
    shell.write("traces", r#"{"kind":"trace"}"#);
    shell.exits(1, "echo oops | ai-render -o r.svg").says("was not written");
    shell.exits(1, "ai-render absent -o r.svg").says("cannot open absent");
    shell.exits(1, "ai-render traces -o r.svg").says("needs profiles, which ai-hotpath makes");
    shell.ok("ai-render in --focus Absent -o r.svg").says("matches no frame");
    shell.exits(1, "(cat in; echo oops) | ai-render -o r.svg").says("wrote incomplete-r.svg");
    shell.exits(2, "ai-render in --format csv -o ./in").says("is also an input");
    assert_eq!(fs::read_to_string(shell.path("r.svg")).unwrap(), "earlier");
    assert_eq!(shell.ok("LC_ALL=C ls -A").stdout, "in\nincomplete-r.svg\nr.svg\ntraces\n");
    shell.ok("ai-render in -o r.svg && cat r.svg").shows("</svg>");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let shell = shell_with(ndjson([deep(3000)]));
    for format in FORMATS {
        assert_eq!(shell.ok(&format!("ai-render in --format {format} | true")).stderr, "", "{format}");
    }
}

/// The file is never written again. A later version may add fields, but has to keep these.
#[test]
fn records_saved_by_the_first_release_open_whole() {
    let shell = Shell::new();
    let saved = shell.ok("cat $FIXTURES/records-0.1.ndjson").records();
    let opened = shell.ok("ai-render --json $FIXTURES/records-0.1.ndjson").records();
    assert_eq!((saved.len(), opened.len()), (10, 10));
    for (saved, opened) in saved.iter().zip(&opened) {
        for (field, value) in saved.as_object().unwrap() {
            assert_eq!(&opened[field], value, "{} {field}", saved["kind"]);
        }
    }
}
