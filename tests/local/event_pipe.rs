//! EventPipe traces built from the specification: version 6, and the situations that are hard to record.

use serde_json::{Value, json};

use super::{hot_path, ms_in, number};
use crate::{
    support::Shell,
    synthetic::{
        NO_ACTIVITY, activity,
        nettrace::{Kind, Layout, Nettrace},
        utf16,
    },
};

pub const DISPATCH: &str = "System.Threading.ThreadPoolWorkQueue.Dispatch";
pub const RESUME: &str = "System.Runtime.CompilerServices.AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1[T].MoveNext";
pub const SERVER: &str = "Microsoft.AspNetCore.Server.Kestrel.HttpProtocol+<ProcessRequests>d__1.MoveNext";
pub const HANDLER: &str = "Shop.Orders+<PlaceAsync>d__0.MoveNext";
const IDLE: [&str; 1] = ["System.Threading.LowLevelLifoSemaphore.Wait"];
const SLEEP: &str = "System.Threading.Thread.Sleep";
const IN_SERVER: [&str; 3] = [DISPATCH, RESUME, SERVER];

fn under_server<'a>(methods: &[&'a str]) -> Vec<&'a str> {
    [&IN_SERVER, methods].concat()
}

/// 10 ms of CPU, an await of 50 ms, then 20 ms asleep on another thread.
pub fn one_request() -> Nettrace {
    let mut trace = Nettrace::default();
    trace.request(1, 1, 0, 1, &under_server(&["Microsoft.AspNetCore.Hosting.Start"]));
    trace.samples(0..10, 1, &under_server(&[HANDLER, "Shop.Orders.Validate"]));
    trace.task(10, 10, 1, &under_server(&[HANDLER]), activity(1), &[1, 0, 7, 2, 8]);
    trace.task(10, 10, 1, &IN_SERVER, activity(1), &[1, 0, 8, 2, 9]);
    trace.samples(10..90, 1, &IDLE);
    trace.samples(0..60, 2, &IDLE);
    trace.task(11, 60, 2, &[DISPATCH], NO_ACTIVITY, &[1, 0, 7]);
    trace.samples(60..80, 2, &[DISPATCH, RESUME, HANDLER, "Shop.Orders.Print", SLEEP]);
    trace.task(11, 80, 2, &[DISPATCH, RESUME, HANDLER], activity(1), &[1, 0, 8]);
    trace.request(2, 1, 80, 2, &IN_SERVER);
    trace
}

fn run(trace: Nettrace, layout: Layout, command: &str) -> Vec<Value> {
    let shell = Shell::new();
    shell.write("trace", trace.bytes(layout));
    shell.ok(&format!("{command} trace")).records()
}

fn profiles(trace: Nettrace) -> Vec<Value> {
    run(trace, Layout::default(), "ai-hotpath")
}

pub fn times(profile: &Value) -> [f64; 4] {
    ["wall_ms", "cpu_ms", "await_ms", "blocked_ms"].map(|field| number(&profile[field]).round())
}

#[test]
fn every_version_gives_the_same_profile() {
    let expected = &profiles(one_request())[0];
    assert_eq!(times(expected), [80.0, 10.0, 50.0, 20.0]);
    assert_eq!((&expected["culprit"], &expected["cause"]), (&json!("Shop.Orders.PlaceAsync"), &json!("await")));
    assert_eq!(
        (&expected["activity"], &expected["timestamp"]),
        (&json!("/#1874/1/1/"), &json!("2026-03-20T21:41:35Z"))
    );
    for version in [4, 5, 6] {
        for (pointer_size, compressed) in [(4, true), (8, true), (8, false)] {
            let layout = Layout { version, pointer_size, compressed, ..Layout::default() };
            assert_eq!(&run(one_request(), layout, "ai-hotpath")[0], expected, "{layout:?}");
        }
    }
}

#[test]
fn lost_events_and_a_missing_rundown_are_explained() {
    for version in [4, 6] {
        let summary = &run(one_request(), Layout { version, lost: 5, ..Layout::default() }, "ai-inspect")[0];
        assert_eq!(summary["events_lost"], 20, "four threads write");
        assert!(summary["partial"].as_str().unwrap().contains("20 events were lost"));
    }
    let profile = &run(one_request(), Layout { rundown: false, ..Layout::default() }, "ai-hotpath")[0];
    assert!(profile["partial"].as_str().unwrap().contains("100% of frames are (unknown code)"));
    assert_eq!((times(profile)[2], &profile["culprit"]), (50.0, &Value::Null));
}

#[test]
fn not_recorded_is_not_zero() {
    let mut trace = Nettrace::default();
    trace.samples(0..5, 1, &["Tool.Program.Main"]);
    let summary = &run(trace, Layout::default(), "ai-inspect")[0];
    assert!(["gc", "exceptions", "allocations", "jit", "contention"].iter().all(|section| summary[section].is_null()));

    let mut trace = one_request();
    trace.event(Kind::unnamed("Microsoft-Windows-DotNETRuntime", 9), 1.0, 3, &[], NO_ACTIVITY, vec![0; 10]);
    let summary = &run(trace, Layout::default(), "ai-inspect")[0];
    assert_eq!((&summary["gc"]["collections"], &summary["exceptions"]["total"]), (&json!(0), &json!(0)));
}

#[test]
fn no_samples_is_an_error_that_lists_the_providers() {
    let (shell, mut trace) = (Shell::new(), Nettrace::default());
    trace.event(Kind::unnamed("My-Events", 1), 1.0, 1, &[], NO_ACTIVITY, Vec::new());
    shell.write("trace", trace.bytes(Layout::default()));
    shell.exits(1, "ai-hotpath trace").says("no samples").says("My-Events");
}

#[test]
fn one_spinning_thread_among_twenty_parked_ones_ranks_first() {
    let mut trace = Nettrace::default();
    trace.samples(0..100, 1, &["Tool.Worker.Spin"]);
    for thread in 2..22 {
        let parked = [DISPATCH, "Tool.Worker.Park", "System.Threading.ManualResetEventSlim.Wait"];
        trace.samples(0..100, thread, &parked[thread as usize % 2..]);
    }
    let profile = &profiles(trace)[0];
    assert_eq!(hot_path(profile)[1..], ["Tool.Worker.Spin", "CPU_TIME"]);
    assert_eq!(profile["blocked_ms"], 0.0);
}

/// Three threads stay at one address each. The sampler's suspension is slow while one of them is on a core.
pub fn motionless_threads(slow_ms: f64) -> Nettrace {
    let mut trace = Nettrace::default();
    trace.samples(0..100, 1, &["Tool.Cache.Listen"]);
    trace.samples(0..40, 2, &["Tool.Worker.Spin"]);
    for ms in 0..100 {
        if (40..60).contains(&ms) {
            trace.samples(ms..ms + 1, 3, &[["Tool.Parser.Read", "Tool.Parser.Skip"][ms as usize % 2]]);
        }
        for (id, after) in [(9, 0.0), (8, if ms < 60 { slow_ms } else { 0.002 })] {
            let kind = Kind::unnamed("Microsoft-Windows-DotNETRuntime", id);
            trace.event(kind, f64::from(ms) + 0.25 + after, 9, &[], NO_ACTIVITY, vec![0; 10]);
        }
    }
    trace
}

#[test]
fn a_thread_that_is_parked_in_an_inlined_wait_is_idle() {
    let profile = profiles(motionless_threads(0.05)).remove(0);
    assert_eq!((&profile["culprit"], ms_in(&profile, "Tool.Cache.Listen")), (&json!("Tool.Worker.Spin"), 0.0));
    let profile = profiles(motionless_threads(0.002)).remove(0);
    assert_eq!(profile["culprit"], "Tool.Cache.Listen", "suspensions that are all alike prove nothing");
}

#[test]
fn a_loop_is_told_from_a_wait_with_no_names_at_all() {
    let profile = &run(motionless_threads(0.05), Layout { rundown: false, ..Layout::default() }, "ai-hotpath")[0];
    assert_eq!(number(&profile["cpu_ms"]).round(), 60.0);
}

#[test]
fn a_request_with_no_stop_or_no_start_gets_only_its_own_time() {
    let mut trace = Nettrace::default();
    trace.samples(0..15, 1, &under_server(&["Shop.Early.Run"]));
    trace.request(2, 1, 15, 1, &IN_SERVER);
    trace.request(1, 2, 15, 1, &IN_SERVER);
    trace.samples(15..25, 1, &under_server(&["Shop.Lost.Run"]));
    trace.samples(25..60, 1, &[DISPATCH, "Shop.Background.Run"]);
    trace.request(1, 3, 60, 1, &IN_SERVER);
    trace.samples(60..90, 1, &under_server(&["Shop.Whole.Run"]));
    trace.request(2, 3, 90, 1, &IN_SERVER);

    let profiles = profiles(trace);
    let partial =
        |profile: &Value| profile["partial"].as_str().map(|why| why.split(" in the").next().unwrap().to_owned());
    let seen: Vec<_> =
        profiles.iter().map(|profile| json!([profile["culprit"], times(profile)[1], partial(profile)])).collect();
    let expected = json!([
        ["Shop.Whole.Run", 30.0, null],
        ["Shop.Early.Run", 15.0, "the request has no start"],
        ["Shop.Lost.Run", 10.0, "the request has no stop"],
    ]);
    assert_eq!(json!(seen), expected);
}

#[test]
fn a_cut_stack_is_charged_to_the_method_that_it_lost() {
    const WRITE: &str = "System.Text.Json.Converter.Write";
    let mut trace = Nettrace::default();
    trace.request(1, 1, 0, 1, &IN_SERVER);
    trace.samples(0..1, 1, &under_server(&["Shop.Tree.Save", WRITE]));
    trace.samples(1..30, 1, &[WRITE; 100]);
    trace.request(2, 1, 30, 1, &IN_SERVER);
    trace.request(1, 2, 30, 1, &IN_SERVER);
    trace.samples(30..50, 1, &[WRITE; 100]);
    trace.request(2, 2, 50, 1, &IN_SERVER);
    let profiles = profiles(trace);
    assert_eq!(profiles.len(), 2);
    for profile in &profiles {
        assert_eq!((&profile["culprit"], &profile["culprit_ms"]), (&json!("Shop.Tree.Save"), &profile["wall_ms"]));
        assert!(ms_in(profile, "(stack cut short)") >= 20.0);
    }
}

#[test]
fn work_after_an_await_that_raises_no_event_is_found() {
    let mut trace = Nettrace::default();
    trace.request(1, 1, 0, 1, &IN_SERVER);
    trace.task(10, 0, 1, &IN_SERVER, activity(1), &[1, 0, 8, 2, 9]);
    trace.samples(0..10, 2, &[DISPATCH, "Shop.Background.Run"]);
    trace.samples(2..7, 3, &[DISPATCH, RESUME, HANDLER, "Shop.Orders.Total"]);
    trace.samples(10..40, 2, &[DISPATCH, RESUME, HANDLER, "Shop.Orders.Total"]);
    trace.task(11, 40, 2, &[DISPATCH, RESUME, HANDLER], activity(1), &[1, 0, 8]);
    trace.request(2, 1, 40, 2, &IN_SERVER);
    let profile = &profiles(trace)[0];
    assert_eq!((times(profile), &profile["culprit"]), ([40.0, 35.0, 5.0, 0.0], &json!("Shop.Orders.Total")));
    assert_eq!(ms_in(profile, "Shop.Orders.PlaceAsync").round(), 40.0);
}

#[test]
fn requests_that_await_one_task_each_get_their_own_continuation() {
    let mut trace = Nettrace::default();
    for number in [1, 2] {
        trace.request(1, number, 0, number.into(), &IN_SERVER);
        trace.task(10, 0, number.into(), &IN_SERVER, activity(number), &[1, 0, 7, 2, 10 + u32::from(number)]);
    }
    for (number, thread, until) in [(2, 3, 50), (1, 4, 20)] {
        trace.task(11, 10, thread, &[DISPATCH], NO_ACTIVITY, &[1, 0, 7]);
        trace.samples(10..until, thread, &under_server(&[&format!("Shop.After.Request{number}")]));
        trace.request(2, number, until, thread, &IN_SERVER);
    }
    let culprits: Vec<_> =
        profiles(trace).iter().map(|profile| json!([profile["request_id"], profile["culprit"]])).collect();
    assert_eq!(json!(culprits), json!([["r2", "Shop.After.Request2"], ["r1", "Shop.After.Request1"]]));
}

#[test]
fn requests_from_dotnet_trace_have_no_query_string() {
    let mut trace = Nettrace::default();
    let start =
        Kind { provider: "Microsoft.AspNetCore.Hosting", id: 3, name: "RequestStart", fields: &["method", "path"] };
    trace.event(start.clone(), 0.0, 1, &IN_SERVER, activity(1), utf16(&["GET", "/a?key=secret"]));
    trace.samples(0..9, 1, &under_server(&["Shop.A.Run"]));
    trace.event(Kind { id: 4, name: "RequestStop", fields: &[], ..start }, 9.0, 1, &IN_SERVER, activity(1), Vec::new());
    let profile = &profiles(trace)[0];
    assert_eq!((&profile["operation"], &profile["culprit"]), (&json!("GET /a"), &json!("Shop.A.Run")));
}
