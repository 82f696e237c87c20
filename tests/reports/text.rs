//! Trees and tables for a terminal.

use serde_json::json;

use super::made::{checkout, deep, ndjson, request, shell_with};

#[test]
fn a_tree_marks_the_hot_path_folds_the_framework_and_names_the_culprit() {
    let shell = shell_with(ndjson([checkout()]));
    let tree = "
  ms  wall * hot path
 100  100% * GET /checkout
99.5  100% * └ Shop.Api.Checkout
60.0   60% *   ├ Shop.Cart.LoadAsync
60.0   60% *   │ └ AWAIT_TIME
39.5   40%     └ System.Text.Json.JsonSerializer.Deserialize
30.0   30%       ├ CPU_TIME
 9.5  9.5%       └ (GC pause)
 9.5  9.5%         └ BLOCKED_TIME
Not shown: 3 framework frames (--framework); 1 row under 1%, 0.50 ms (--min-percent).
";
    shell
        .ok("ai-render <in")
        .shows(tree)
        .shows("CPU 30.5 ms (30%)   await 60.0 ms (60%)   blocked 9.5 ms (9.5%)")
        .shows("serialization in Shop.Api.Checkout: 30.0 ms (30%)")
        .shows("The culprit is Shop.Cart.LoadAsync: 60.0 ms (60%), mostly awaiting");
    shell.ok("ai-render --framework in").shows("Thread.StartCallback").shows("Reader.Read");
}

#[test]
fn a_tree_300_frames_deep_fits_the_terminal() {
    let shell = shell_with(ndjson([deep(300)]));
    for width in [40, 80, 200] {
        let ran = shell.ok(&format!("COLUMNS={width} ai-render in"));
        assert!(ran.stdout.lines().all(|line| line.chars().count() <= width), "{}", ran.stdout);
        assert!((0..300).all(|level| ran.stdout.contains(&format!("Level{level}\n"))), "{}", ran.stdout);
    }
}

#[test]
fn recursion_takes_one_row() {
    let stack = "Shop.Tree.Walk > ".repeat(150) + "CPU_TIME";
    shell_with(ndjson([request("GET /", &[(&stack, 5.0)])])).ok("ai-render in").shows("└ Shop.Tree.Walk ×150 deep\n");
}

#[test]
fn the_trace_table_marks_a_null_artifact_id_and_never_shortens_one() {
    let id = "94efdd1c-fb04-8d37-5bda-8dbd4e827888";
    let trace = |artifact: Option<&str>| {
        json!({"kind": "trace", "trigger_time": "2026-03-20T21:41:35.5Z", "role_name": "shop",
            "role_instance": "web-1", "format": "etl", "artifact_id": artifact})
    };
    let shell = shell_with(format!("{}\n{}", trace(Some(id)), trace(None)));
    let table = format!(
        "TIME (UTC)           ROLE  INSTANCE  FORMAT  ARTIFACT ID\n\
         2026-03-20 21:41:35  shop  web-1     etl     {id}\n\
         2026-03-20 21:41:35  shop  web-1     etl     (null)\n"
    );
    assert_eq!(shell.ok("ai-render in").stdout, table);
    let narrow = shell.ok("COLUMNS=50 ai-render in").shows(id);
    assert!(narrow.stdout.lines().all(|line| line.len() <= 50), "{}", narrow.stdout);
}

#[test]
fn a_summary_tells_zero_from_not_recorded() {
    let summary = json!({"kind": "summary", "format": "nettrace", "events_lost": 0,
        "exceptions": {"total": 0, "by_type": [], "by_method": []},
        "timeline": {"step_ms": 250, "cpu_ms": [0, 0, 0, 0, 0, 0, 0, 0, 500, 250], "gc_pause_ms": null}});
    shell_with(summary.to_string())
        .ok("ai-render in")
        .shows("0 lost")
        .shows("Exceptions: 0\n")
        .shows("Allocations: not recorded\n")
        .shows("CPU       ········█▄ peak 2.0 threads\n  GC pause  not recorded\n")
        .shows("          ╵0s     ╵2s\n");
}

#[test]
fn a_status_shows_its_checks_and_advice() {
    let status = json!({"kind": "status", "state": "off", "sessions": 0, "advice": "Turn it on.",
        "checks": [{"name": "Always On", "ok": false, "detail": "it is off"}]});
    let ran = shell_with(status.to_string()).ok("ai-render in");
    ran.shows("The profiler is off").shows("PROBLEM  Always On: it is off").shows("Turn it on.");
}
