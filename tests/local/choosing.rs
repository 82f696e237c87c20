//! Choosing what to profile in a file.

use serde_json::{Value, json};

use super::{SHOP, json_file, list, ms_in, number};
use crate::support::{Shell, fixture};

fn walls(profiles: &[Value]) -> Vec<f64> {
    profiles.iter().map(|profile| number(&profile["wall_ms"])).collect()
}

fn first_truth(trace: &str) -> Value {
    json_file(&fixture(&format!("{trace}.truth.json")))["requests"][0].clone()
}

#[test]
fn ten_slowest_by_default_and_marked_as_cut() {
    let shell = Shell::new();
    let profiles = shell.ok(&format!("ai-hotpath -q {SHOP}")).says("10 of 490").records();
    assert!(profiles.len() == 10 && walls(&profiles).is_sorted_by(|a, b| a >= b));
    assert!(profiles.iter().all(|profile| profile["cut"] == true && profile["source"] == "local"));

    let chosen = shell.ok(&format!("ai-hotpath --limit 3 {SHOP}")).records();
    assert_eq!(walls(&chosen), walls(&profiles[..3]));
    assert!(chosen[0]["cut"].is_null());
}

#[test]
fn by_operation_percentile_and_time() {
    let shell = Shell::new();
    let all = shell.ok(&format!("ai-hotpath --all --operation 'get /STOCK' {SHOP}")).records();
    assert_eq!(all.iter().filter(|profile| profile["partial"].is_null()).count(), 33);
    let middle = shell.ok(&format!("ai-hotpath --operation stock --percentile 45-55 {SHOP}")).records();
    assert_eq!(walls(&middle), walls(&all[14..19]));

    let early = shell.ok(&format!("ai-hotpath --all --from 1s --to 2s {SHOP}")).records();
    assert!((30..80).contains(&early.len()));
    assert!(early.iter().all(|profile| profile["timestamp"].as_str().unwrap() < "2027-01-02T17:00:38"));
    shell.exits(1, &format!("ai-hotpath --from 1h {SHOP}")).says("the trace lasts 10.0s");
    shell.exits(2, &format!("ai-hotpath --percentile 55-45 {SHOP}"));
}

#[test]
fn by_any_of_its_ids() {
    let (shell, truth) = (Shell::new(), first_truth("shop-net10-otel"));
    for field in ["request_id", "operation_id", "activity_path"] {
        let profiles =
            shell.ok(&format!("ai-hotpath --id {} {SHOP}", truth[field].to_string().to_uppercase())).records();
        assert_eq!(profiles.iter().map(|profile| &profile["request_id"]).collect::<Vec<_>>(), [&truth["request_id"]]);
    }
    shell.exits(1, &format!("ai-hotpath --id 404 {SHOP}")).says("holds 490 requests").says("GET /invoice (37)");
}

#[test]
fn request_records_get_their_own_request_in_input_order() {
    let record = |trace: &str, by_id: bool| {
        let truth = first_truth(trace);
        let [activity, start, stop] =
            ["activity_path", "start_utc", "stop_utc"].map(|field| truth[field].as_str().unwrap());
        json!({
            "kind": "request", "operation": "GET /named", "role_name": "web", "path": fixture(&format!("{trace}.nettrace.zip")),
            "request_id": by_id.then_some(&truth["request_id"]),
            "trace_location_id": format!("v2|stamp|app|Profile|00||1|{activity}|{start}|{stop}"),
        })
    };
    let mut elsewhere = record("shop-net10-otel", false);
    elsewhere["path"] = record("shop-net10-otel-regressed", false)["path"].clone();
    let records = [
        record("shop-net10-otel", true),
        record("shop-net8-classic", false),
        elsewhere,
        record("shop-net10-otel", false),
    ];
    let shell = Shell::new();
    shell.write("in", json!(records).to_string());

    let profiles = shell.exits(1, "ai-hotpath <in").says("it is not in this trace").records();
    let expected = ["shop-net10-otel", "shop-net8-classic", "shop-net10-otel"]
        .map(|trace| first_truth(trace)["request_id"].clone());
    assert_eq!(profiles.iter().map(|profile| profile["request_id"].clone()).collect::<Vec<_>>(), expected);
    assert!(profiles.iter().all(|profile| profile["operation"] == "GET /named" && profile["role_name"] == "web"));
}

#[test]
fn the_whole_process_leaves_idle_threads_out() {
    let shell = Shell::new();
    let profile = &shell.ok(&format!("ai-hotpath --whole-process {SHOP}")).records()[0];
    assert_eq!((&profile["count"], &profile["await_ms"]), (&json!(0), &Value::Null));
    assert!(ms_in(profile, "Shop.Warehouse.PollLabelPrinter") > 2000.0);
    assert!(ms_in(profile, "Shop.Stock.RecountForever") + ms_in(profile, "Shop.Program.Main") < 200.0);

    let second = &shell.ok(&format!("ai-hotpath --whole-process --from 2s --to 3s {SHOP}")).records()[0];
    assert_eq!(second["wall_ms"], 1000.0);
    assert!(number(&second["cpu_ms"]) < number(&profile["cpu_ms"]) / 5.0);
}

#[test]
fn the_user_can_say_whose_code_is_whose() {
    let script =
        format!("ai-hotpath --operation /shipping --limit 1 --library-code Shop.Shipping.WaitForCarrierAsync {SHOP}");
    assert_eq!(Shell::new().ok(&script).records()[0]["culprit"], "Shop.Shipping.GetQuoteAsync");
}

#[test]
fn asking_for_framework_frames_reaches_the_renderer() {
    let shown =
        |flag| Shell::new().ok(&format!("ai-hotpath {flag} --limit 1 {SHOP} | ai-render")).stdout.contains("Kestrel");
    assert!(shown("--framework") && !shown(""));
}

#[test]
fn inspect_says_who_allocates_throws_and_contends() {
    let summary = &Shell::new().ok(&format!("ai-inspect {SHOP}")).records()[0];
    assert_eq!((&summary["runtime"], &summary["requests"]), (&json!(".NET 10.0.0"), &json!(489)));
    assert_eq!(summary["allocations"]["by_method"][0]["name"], "Shop.Invoice.BuildText");
    assert_eq!(summary["exceptions"]["by_type"][0], json!({"name": "System.FormatException", "count": 21000}));
    assert_eq!(summary["contention"]["by_method"][0]["name"], "Shop.Stock.ReserveItem");
    assert_eq!((&summary["gc"]["collections"], &summary["jit"]["count"]), (&json!(265), &json!(1413)));
    assert_eq!(list(&summary["timeline"]["requests"]).iter().map(number).sum::<f64>(), 490.0);
}

#[test]
fn no_input_is_no_output_and_a_closed_pipe_is_quiet() {
    let shell = Shell::new();
    assert_eq!(shell.ok("ai-hotpath; ai-inspect").stdout, "");
    assert_eq!(shell.ok(&format!("ai-hotpath --all {SHOP} | head -c 1")).stderr, "");
}
