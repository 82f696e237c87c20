//! Raw counts against those of Microsoft's TraceEvent, in each trace's `.expected.json`.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{json_file, list, number};
use crate::support::{Shell, fixture};

/// Other people's traces are not in this repository. `AIPROF_CORPUS` names a folder with `public/` and `etl/` in it.
pub fn corpus(folder: &str) -> PathBuf {
    Path::new(&env::var_os("AIPROF_CORPUS").expect("AIPROF_CORPUS is not set")).join(folder)
}

/// Each trace in a folder, with its expected figures.
pub fn traces_in(folder: &Path) -> Vec<(PathBuf, Value)> {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let with_expected = |path: PathBuf| {
        let name = path.to_str()?;
        let stem = [".nettrace.zip", ".netperf.zip", ".etl.zip", ".etl", ".zip"]
            .iter()
            .find_map(|end| name.strip_suffix(end))?;
        let expected = PathBuf::from(format!("{stem}.expected.json"));
        expected.exists().then(|| (path.clone(), json_file(&expected)))
    };
    let traces: Vec<_> = files.filter_map(with_expected).collect();
    assert!(!traces.is_empty(), "no traces in {}", folder.display());
    traces
}

/// Names and counts. TraceEvent puts some modules' names in lower case.
pub fn ranking(frames: &Value, name: &str, count: &str) -> Vec<(String, f64)> {
    let entry = |frame: &Value| {
        let (module, method) = frame[name].as_str().unwrap().split_once('!').unwrap();
        (format!("{}!{method}", module.to_lowercase()), number(&frame[count]))
    };
    list(frames).iter().map(entry).collect()
}

fn check_event_pipe(folder: &Path) {
    for (trace, expected) in traces_in(folder) {
        println!("{}", trace.display());
        let shell = Shell::new().env("TRACE", &trace);
        if !expected["unsupported"].is_null() {
            shell.exits(1, r#"ai-inspect "$TRACE""#).says("netperf version 2");
            continue;
        }
        let summary = &shell.ok(r#"ai-inspect "$TRACE""#).records()[0];
        for field in [
            "format_version",
            "pointer_size",
            "total_events",
            "events_lost",
            "events_by_provider",
            "threads_with_samples",
        ] {
            assert_eq!(summary[field], expected[field], "{field}");
        }
        assert_eq!(summary["samples"], expected["samples"]["total"]);
        for top in ["top_self", "top_inclusive"] {
            assert_eq!(ranking(&summary[top], "name", "count"), ranking(&expected[top], "frame", "samples"), "{top}");
        }
        if summary["samples"] == 0 {
            shell.exits(1, r#"ai-hotpath "$TRACE""#).says("no samples");
        } else {
            assert!(!shell.ok(r#"ai-hotpath "$TRACE""#).records().is_empty());
        }
    }
}

#[test]
fn our_own_traces() {
    check_event_pipe(&fixture(""));
}

#[test]
#[ignore = "needs AIPROF_CORPUS"]
fn public_event_pipe_traces() {
    check_event_pipe(&corpus("public"));
}
