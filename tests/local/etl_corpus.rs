//! Real ETL files, against each one's `.expected.json`.

use serde_json::Value;

use super::{
    corpus::{corpus, ranking, traces_in},
    hot_path, json_file, list, ms_in, number,
};
use crate::support::Shell;

#[test]
#[ignore = "needs AIPROF_CORPUS"]
fn records_samples_and_top_managed_frames() {
    for (trace, expected) in traces_in(&corpus("etl")) {
        println!("{}", trace.display());
        let summary = &Shell::new().env("TRACE", &trace).ok(r#"ai-inspect "$TRACE""#).records()[0];
        assert!(summary["format"] == "etl" && summary["partial"].is_null(), "{}", summary["partial"]);
        let records: f64 = list(&expected["etl_files"]).iter().map(|file| number(&file["records"])).sum();
        assert_eq!(number(&summary["total_events"]), records);
        assert_eq!(summary["samples"], expected["cpu"]["samples"].as_u64().unwrap_or(0));

        for process in expected["cpu"]["processes"].as_array().into_iter().flatten() {
            let ours = list(&summary["processes"]).iter().find(|ours| ours["pid"] == process["pid"]).unwrap();
            assert_eq!(ours["samples"], process["samples"]);
            assert!(process["name"].is_null() || ours["name"] == process["name"], "{}", ours["name"]);
            if let Some(frames) = process.get("top_managed_inclusive") {
                let ours: Value = ours["top_managed"].to_string().replace("ManagedModule!", "?!").parse().unwrap();
                let (mut theirs, mut ours) = (ranking(frames, "frame", "samples"), ranking(&ours, "name", "count"));
                // Ties are in another order, so those at the end of the list may be other frames.
                assert!(theirs.iter().zip(&ours).all(|(a, b)| a.1 == b.1), "{theirs:?}\n{ours:?}");
                let least = theirs.last().map_or(0.0, |(_, count)| *count);
                for frames in [&mut theirs, &mut ours] {
                    frames.retain(|(_, count)| *count > least);
                    frames.sort_by(|a, b| a.0.cmp(&b.0));
                }
                assert_eq!(ours, theirs);
            }
        }
    }
}

fn profiles(file: &str, flags: &str) -> Vec<Value> {
    Shell::new().env("TRACE", corpus("etl").join(file)).ok(&format!(r#"ai-hotpath {flags} "$TRACE""#)).records()
}

#[test]
#[ignore = "needs AIPROF_CORPUS"]
fn the_busiest_process_comes_first() {
    let busiest = &profiles("net.4.5.2.x64.etl.zip", "")[0];
    assert!(busiest["culprit"] == "Test.Program.Main" && busiest["cpu_ms"] == 5129.0);
    assert!(busiest["blocked_ms"].is_null(), "the file has no context switches");
    assert!(hot_path(busiest).windows(2).any(|pair| pair == ["Test.Program.Main", "System.DateTime.get_Now"]));
}

#[test]
#[ignore = "needs AIPROF_CORPUS"]
fn ngen_code_is_named_from_the_pdbs_in_the_zip() {
    let profile = &profiles("net.4.5.x86.etl.zip", "--pid 3884")[0];
    assert_eq!(ms_in(profile, "System.Globalization.CultureInfo.get_DateTimeFormat"), 14.0);
}

#[test]
#[ignore = "needs AIPROF_CORPUS"]
fn blocked_time_is_that_between_context_switches() {
    let switches = &json_file(&corpus("etl").join("filtrace-diskio.expected.json"))["context_switches"];
    let threads = list(&switches["threads"]);
    let busiest = threads.iter().max_by_key(|thread| thread["samples"].as_u64()).unwrap();
    let profile = &profiles("filtrace-diskio.etl", "")[0];
    let waited = number(&profile["blocked_ms"]) - ms_in(profile, "(waiting for a core)");
    assert!((waited - number(&busiest["of_which_waiting_ticks"]) / 1e4).abs() < 1.0, "{waited}");
}
