//! The policy that every client shares.

use std::time::Duration;

use fake_azure::{Fault, Reply, component_id};
use serde_json::json;

use super::*;

/// A command for each client, and the calls that it makes.
const CLIENTS: [(&str, &str); 3] =
    [("ai-list", "dataplane"), ("ai-list requests", "query POST"), ("ai-list apps", "arm")];

#[test]
fn every_client_rides_out_passing_faults() {
    for (command, calls) in CLIENTS {
        let lab = Lab::filler(2);
        let expected = lab.ok(command).stdout;
        for faults in [[Fault::status(429), Fault::Reset], [Fault::status(503), Fault::CutAfter(9)]] {
            faults.into_iter().for_each(|fault| lab.fake.fail(calls, 1, fault));
            assert_eq!(lab.ok(command).stdout, expected);
        }
        assert_eq!(lab.count(calls), 7);
    }
}

#[test]
fn retries_are_bounded_and_silence_times_out() {
    for (command, calls) in CLIENTS {
        let lab = Lab::filler(2);
        lab.fake.fail(calls, 3, Fault::status(500));
        lab.exits(1, &format!("{command} --retries 2")).says("failed 3 times").says("500");
        assert_eq!(lab.count(calls), 3);
    }
    let lab = Lab::filler(2);
    lab.fake.fail("dataplane", ALWAYS, Fault::Stall);
    lab.exits(1, "AIPROF_TOKENS=$(ai-token) ai-list --retries 1 --call-timeout 200ms").says("failed 2 times");
}

#[test]
fn retry_after_is_honoured_up_to_a_limit() {
    let lab = Lab::filler(2);
    let busy = |wait: &str| Fault::Reply(Reply::empty(429).header("Retry-After", wait));
    lab.fake.fail("dataplane", 1, busy("1"));
    lab.ok("ai-list");
    let calls = lab.fake.calls("dataplane");
    assert!(calls[1].at - calls[0].at >= Duration::from_secs(1));
    assert_ne!(calls[0].header("x-ms-client-request-id"), calls[1].header("x-ms-client-request-id"));
    for wait in ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        lab.fake.fail("dataplane", 1, busy(wait));
        lab.exits(1, "ai-list").says("asked for a wait");
    }
}

#[test]
fn no_more_than_five_queries_run_at_once() {
    let mut world = filler(2);
    world.round_trip = Duration::from_millis(100);
    world.other_apps = (10..30).map(|n| (component_id(&format!("app-{n}")), format!("{}{n}", &APP_ID[..34]))).collect();
    let lab = Lab::new(world);
    lab.ok("unset AIPROF_APP; ai-list apps --all | ai-list requests --jobs 20");
    assert!(lab.count("query POST") >= 20 && lab.fake.most_queries_at_once() <= 5);
}

#[test]
fn an_expired_token_is_renewed_once_by_one_thread() {
    let lab = Lab::filler(40);
    lab.ok("ai-list --all | ai-resolve >list");
    let before = lab.fake.sign_ins().len();
    lab.fake.fail_after(10, "artifacts", 1, Fault::ExpireTokens);
    lab.assert_saved(&lab.ok("ai-fetch <list"), 40);
    assert_eq!(lab.fake.sign_ins().len() - before, 2);

    lab.fake.fail("artifacts", ALWAYS, Fault::ExpireTokens);
    assert_no_secret(&lab.exits(1, "ai-fetch -v -o again <list").says("refused").stderr);
    assert_eq!(lab.fake.sign_ins().len() - before, 4);

    lab.fake.fail("query POST", 1, Fault::ExpireTokens);
    assert_eq!(lab.ok("ai-list requests").records().len(), 10);
}

#[test]
fn a_bad_200_is_an_error_and_never_an_empty_result() {
    let lab = Lab::filler(2);
    for (command, calls) in CLIENTS {
        for (body, cause) in [
            ("", "is empty"),
            ("<html>Sign in", "web page"),
            ("\"", "not whole JSON"),
            ("{}", "has no"),
            ("null", "has no"),
        ] {
            lab.fake.fail(calls, 1, Fault::Reply(Reply::text(200, body)));
            assert_eq!(lab.exits(1, command).says(cause).stdout, "");
        }
    }
    let error = json!({ "code": "PartialError", "innererror": { "code": "TooLarge" } });
    let partial = json!({ "tables": [{ "columns": [], "rows": [] }], "error": error });
    lab.fake.fail("query POST", 1, Fault::Reply(Reply::json(200, partial)));
    lab.exits(1, "ai-profiler status").says("PartialError").says("TooLarge");
    lab.fake.fail("query POST", 1, Fault::Reply(Reply::empty(204)));
    lab.ok("ai-list requests").says("no profiled requests");
}

#[test]
fn another_origin_never_gets_the_token() {
    let (lab, elsewhere) = (Lab::filler(2), Lab::filler(1));
    let target = format!("{}/x", elsewhere.fake.url("dataplane"));
    for (command, calls) in CLIENTS.into_iter().chain([("ai-list | ai-hotpath", "POST profileTree")]) {
        lab.fake.fail(calls, 1, Fault::Reply(Reply::redirect(&target)));
        lab.exits(1, command).says("another origin");
    }
    lab.fake.fail("arm", 1, Fault::Reply(Reply::json(200, json!({ "data": [], "nextLink": target }))));
    lab.ok("ai-list apps");
    assert_eq!(elsewhere.count(""), 0);

    lab.fake.fail("blob", 1, Fault::Reply(Reply::redirect(&elsewhere.fake.newest_blob_url())));
    lab.ok("ai-list --limit 1 | ai-fetch");
    assert_eq!(elsewhere.fake.calls("")[0].header("authorization"), "");
}
