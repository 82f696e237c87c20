//! Hot paths from the service.

use std::time::Duration;

use fake_azure::{Fault, Reply};
use serde_json::json;

use super::*;

const SLOWEST: &str = "ai-list requests --limit 1 | ai-hotpath";

fn unopened(profile: &Value) -> usize {
    profile["nodes"].as_array().unwrap().iter().filter(|node| node["self_ms"].is_null()).count()
}

#[test]
fn requests_become_profiles_in_order_whether_fresh_or_cached() {
    let lab = Lab::shop();
    let requests = lab.ok("ai-list requests | tee requests");
    let fresh = lab.ok("ai-hotpath <requests");
    for field in ["request_id", "operation_id", "operation", "role_name", "app_id", "timestamp", "cut"] {
        assert_eq!(column(&fresh, field), column(&requests, field));
    }
    assert_eq!(column(&fresh, "culprit"), ["Shop.Checkout.AuthorisePaymentAsync"; 10]);
    assert_eq!(
        (column(&fresh, "cause"), column(&fresh, "source")),
        (vec!["await".into(); 10], vec!["service".into(); 10])
    );
    let polls = lab.count("ComputeStatus");
    assert_eq!(lab.ok("ai-hotpath <requests").stdout, fresh.stdout);
    assert_eq!((lab.count("ComputeStatus"), lab.count("Metadata")), (polls, 2));
}

#[test]
fn the_service_and_the_file_name_the_same_culprit() {
    let lab = Lab::shop();
    let local = lab.ok("ai-list requests --limit 3 | ai-fetch | ai-hotpath");
    assert_eq!((column(&local, "source"), lab.count("profileTree")), (vec!["local".into(); 3], 0));
    let service = lab.ok("ai-list requests --limit 3 | ai-hotpath");
    for field in ["request_id", "activity", "culprit", "cause"] {
        assert_eq!(column(&local, field), column(&service, field));
    }
}

#[test]
fn a_broken_sign_in_does_not_stop_a_local_analysis() {
    let lab = Lab::shop();
    lab.ok("ai-list requests --limit 1 | tee request | ai-fetch | AIPROF_TOKENS=junk ai-hotpath");
    lab.exits(1, "AIPROF_TOKENS=junk ai-hotpath <request").says("AIPROF_TOKENS");
}

#[test]
fn a_trace_gives_its_slowest_request_and_a_location_its_own() {
    let lab = Lab::shop();
    assert_eq!(lab.ok("ai-list --all | ai-hotpath").records()[0]["request_id"], "408528bb1a66ff45");
    assert_eq!(lab.count("query POST"), 2);
    assert_eq!(column(&lab.ok("ai-list --limit 1 | ai-resolve | ai-hotpath"), "operation"), ["GET /checkout"]);
    let session = lab.fake.world().newest().clone();
    let ran = lab.ok(&format!("unset AIPROF_APP; ai-hotpath '{}'", session.v2(&session.samples[0])));
    assert_eq!(column(&ran, "activity"), [&*session.samples[0].activity]);
}

#[test]
fn a_deep_tree_comes_in_few_calls_and_full_opens_it_all() {
    let lab = Lab::new(World { tree_depth: 600, ..World::shop() });
    let profile = &lab.ok(SLOWEST).records()[0];
    assert_eq!((profile["hot_path"].as_array().unwrap().len(), unopened(profile)), (603, 600));
    assert!(lab.count("Children") <= 8);
    let full = &lab.ok(&format!("{SLOWEST} --full")).records()[0];
    assert_eq!((unopened(full), &full["culprit"]), (0, &profile["culprit"]));
}

#[test]
fn a_token_may_expire_and_a_poll_may_miss_while_it_waits() {
    let lab = Lab::shop();
    lab.fake.fail("ComputeStatus", 1, Fault::status(404));
    lab.fake.fail("ComputeStatus", 1, Fault::ExpireTokens);
    assert_eq!(lab.ok(SLOWEST).records().len(), 1);
}

#[test]
fn a_failed_analysis_is_tried_once_with_the_other_framework_setting() {
    let lab = Lab::new(World { failing_analyses: vec![false], ..World::shop() });
    assert_eq!(lab.ok(&format!("{SLOWEST} -q")).says("without framework frames failed").records().len(), 1);
    let lab = Lab::new(World { failing_analyses: vec![false, true], ..World::shop() });
    lab.exits(1, SLOWEST).says("408528bb1a66ff45").says("damaged or has expired");
    assert_eq!(lab.count("POST profileTree"), 2);
}

#[test]
fn a_time_out_tries_for_the_tree_and_then_says_to_run_it_again() {
    let lab = Lab::new(World { analysis_time: Duration::from_secs(3600), ..World::shop() });
    lab.exits(1, &format!("{SLOWEST} --timeout 100ms")).says("running this again picks the result up");
    let lab = Lab::shop();
    lab.fake.fail("ComputeStatus", ALWAYS, Fault::Stall);
    assert_eq!(lab.ok(&format!("{SLOWEST} --timeout 1s")).records().len(), 1);
}

#[test]
fn a_tree_with_nothing_in_it_or_with_holes_is_marked_partial() {
    let lab = Lab::shop();
    let short = lab.ok("ai-list requests --operation health --limit 1 | ai-hotpath").says("too short");
    assert!(text(&short.records()[0]["partial"]).contains("too short") && short.records()[0]["culprit"].is_null());
    lab.fake.fail("Children", 1, Fault::Reply(Reply::json(200, json!([]))));
    assert!(text(&lab.ok(SLOWEST).records()[0]["partial"]).contains("did not return"));
    lab.fake.fail("Children", 1, Fault::Reply(Reply::json(200, json!([{ "Meta": {} }]))));
    lab.exits(1, SLOWEST).says("the call for the tree's nodes has no Meta.Index");
}

#[test]
fn an_expired_trace_costs_only_its_own_requests() {
    let lab = Lab::filler(2);
    lab.fake.world().newest().expired = true;
    assert_eq!(lab.exits(1, "ai-list requests | ai-hotpath").says("expired").records().len(), 3);
}
