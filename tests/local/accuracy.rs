//! Profiles of recorded traces, against the stopwatches inside the apps.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::{hot_path, json_file, list, number};
use crate::support::{Shell, fixture};

/// Their truth adds up waits that overlap each other or work on other threads.
const OVERLAPPING: [&str; 2] = ["/recommendations", "/summary"];

/// Each request of the truth file, with its profile.
fn pairs(trace: &str) -> Vec<(Value, Value)> {
    let profiles = Shell::new().ok(&format!("ai-hotpath --all $FIXTURES/{trace}.nettrace.zip")).records();
    let whole = profiles.into_iter().filter(|profile| profile["partial"].is_null());
    let mut by_id: HashMap<String, Value> = whole.map(|profile| (profile["request_id"].to_string(), profile)).collect();
    let truth = json_file(&fixture(&format!("{trace}.truth.json")));
    let pair =
        |request: &Value| (request.clone(), by_id.remove(&request["request_id"].to_string()).expect("not found"));
    let pairs = list(&truth["requests"]).iter().map(pair).collect();
    assert!(by_id.is_empty(), "requests that never were: {:?}", by_id.keys());
    pairs
}

/// Checks the shares that docs/performance.md reports, and which rules each route's findings have.
fn check(trace: &str, findings: &[(&str, &str, &str)]) {
    let pairs = pairs(trace);
    let (mut timed, mut judged) = (Vec::new(), Vec::new());
    for (truth, profile) in &pairs {
        assert_eq!(profile["activity"], truth["activity_path"]);
        assert_eq!(profile["operation_id"], truth["operation_id"]);
        assert_eq!(profile["operation"].as_str().unwrap_or_default(), truth["name_in_trace"]);
        let wall = number(&truth["wall_ms"]);
        if !OVERLAPPING.iter().any(|route| truth["route"] == *route) {
            let close = |field| (number(&profile[field]) - number(&truth[field])).abs() <= f64::max(3.0, wall / 10.0);
            timed.push(["wall_ms", "cpu_ms", "await_ms", "blocked_ms"].into_iter().all(close));
        }
        if wall >= 10.0 && number(&truth["culprit_share"]) >= 0.5 {
            judged.push(profile["culprit"] == truth["culprit"] && profile["cause"] == truth["cause"]);
        }
    }
    let share = |right: &[bool]| right.iter().filter(|&&right| right).count() as f64 / right.len() as f64;
    println!(
        "{trace}: times {:.3} of {}, culprits {:.3} of {}",
        share(&timed),
        timed.len(),
        share(&judged),
        judged.len()
    );
    assert!(share(&timed) >= 0.97 && share(&judged) >= 0.99);

    // A pause, compiling or a full queue can strike any request, so only the rest say something about a route.
    let by_chance = ["gc_pause", "jit", "thread_pool_queue"];
    let mut counts: HashMap<(&str, &str, &str), usize> = HashMap::new();
    for (truth, profile) in &pairs {
        for finding in list(&profile["findings"]) {
            let [route, rule, method] =
                [&truth["route"], &finding["rule"], &finding["method"]].map(|v| v.as_str().unwrap());
            *counts.entry((route, rule, method.rsplit('.').next().unwrap())).or_default() += 1;
        }
    }
    counts.retain(|(_, rule, _), count| *count >= 10 && !by_chance.contains(rule));
    assert_eq!(counts.into_keys().collect::<BTreeSet<_>>(), findings.iter().copied().collect());
}

const SHOP_FINDINGS: [(&str, &str, &str); 8] = [
    ("/catalog", "serialization", "GetProductCatalog"),
    ("/checkout", "sleep", "WriteReceipt"),
    ("/import", "exceptions", "ParseQuantities"),
    ("/label", "sleep", "PollLabelPrinter"),
    ("/reviews", "http_wait", "FetchReviewsAsync"),
    ("/stock", "lock_contention", "ReserveItem"),
    ("/tax", "sync_over_async", "GetRateBlocking"),
    ("/invoice", "string_concatenation", "BuildText"),
];

const CLINIC_FINDINGS: [(&str, &str, &str); 9] = [
    ("/audited", "sleep", "InvokeAsync"),
    ("/legacy", "sync_over_async", "LookUpBlocking"),
    ("/letter", "sleep", "PrintAsync"),
    ("/scanner", "lock_contention", "ClaimScanner"),
    ("/visits", "http_wait", "FetchVisitAsync"),
    ("/visits", "sequential_awaits", "FetchAllAsync"),
    ("patients/chart", "serialization", "SerialiseChart"),
    ("patients/notes", "regex", "Redact"),
    ("patients/rank", "linq_sorting", "Rank"),
];

#[test]
fn shop_on_net10() {
    check("shop-net10-otel", &SHOP_FINDINGS);
}

#[test]
fn shop_on_net8() {
    check("shop-net8-classic", &SHOP_FINDINGS);
}

#[test]
fn shop_with_a_string_builder() {
    check("shop-net10-otel-regressed", &SHOP_FINDINGS[..7]);
}

#[test]
fn clinic_on_net10() {
    check("clinic-net10-otel", &CLINIC_FINDINGS);
}

#[test]
fn clinic_on_net8() {
    check("clinic-net8-classic", &CLINIC_FINDINGS);
}

#[test]
fn optimised_code_whose_waits_have_no_frames() {
    check("depot-net10-otel", &[("/call", "http_wait", "ForCarrier")]);
}

#[test]
fn an_await_shows_under_the_methods_that_waited() {
    for (trace, operation, chain) in [
        ("shop-net10-otel", "/shipping", &["GetQuoteAsync", "WaitForCarrierAsync"][..]),
        ("clinic-net10-otel", "/results", &["InvokeAsync", "CountResultsAsync", "StreamResultsAsync"]),
        ("clinic-net10-otel", "/summary", &["InvokeAsync", "LoadAsync", "LoadImagingAsync"]),
        ("clinic-net10-otel", "/referral", &["InvokeAsync", "ReferAsync", "ReferAsync (lambda)"]),
    ] {
        let script = format!("ai-hotpath --operation {operation} --percentile 50-51 $FIXTURES/{trace}.nettrace.zip");
        let profiles = Shell::new().ok(&script).records();
        let path = hot_path(&profiles[0]);
        let own = path.iter().filter(|name| name.starts_with("Shop.") || name.starts_with("Northwind."));
        assert_eq!(own.map(|name| name.rsplit('.').next().unwrap()).collect::<Vec<_>>(), chain);
        assert_eq!(path.last(), Some(&"AWAIT_TIME"));
    }
}

#[test]
fn pauses_and_compiling_are_findings() {
    let profiles = Shell::new().ok(&format!("ai-hotpath --all --operation /invoice {}", super::SHOP)).records();
    for rule in ["gc_pause", "jit"] {
        let mut findings = profiles.iter().flat_map(|profile| list(&profile["findings"]));
        assert!(
            findings.any(|finding| finding["rule"] == rule && finding["method"] == "Shop.Invoice.BuildText"),
            "{rule}"
        );
    }
}
