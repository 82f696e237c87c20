//! `ai-diff`, and its changes as `ai-render` shows them.

use std::{collections::BTreeSet, fs, slice::from_ref};

use aiprof_core::{
    profile::{Criteria, Profile, Side, Source, compare},
    record::Verdict,
};
use serde_json::{Value, json};

use super::made::{ndjson, request, shop};
use crate::support::{Shell, fixture};

/// Requests of about `ms`, all in one method.
fn requests(operation: &str, method: &str, ms: f64, count: u32) -> Vec<Profile> {
    let stack = format!("{method} > CPU_TIME");
    (0..count).map(|index| request(operation, &[(&stack, ms + f64::from(index) / 100.0)])).collect()
}

fn sides(before: &[Vec<Profile>], after: &[Vec<Profile>]) -> Shell {
    let shell = Shell::new();
    shell.write("before", ndjson(before.concat()));
    shell.write("after", ndjson(after.concat()));
    shell
}

fn verdicts(shell: &Shell, flags: &str) -> String {
    let changes = shell.ok(&format!("ai-diff before after {flags}")).records();
    let verdict = |change: &Value| format!("{} {}", change["operation"], change["verdict"]).replace('"', "");
    changes.iter().map(verdict).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_regressed_shop_has_exactly_the_planted_changes() {
    let truth = fs::read(fixture("shop-net10-otel-regressed.truth.json")).unwrap();
    let truth: Value = serde_json::from_slice(&truth).unwrap();
    let planted = truth["changes"].as_array().unwrap().iter().map(|it| {
        json!([format!("GET {}", it["route"].as_str().unwrap()), it["direction"], it["method"], it["cause"]])
            .to_string()
    });
    let shell = shop();
    let changes = shell.exits(3, "ai-diff --check before after").says("2 operations became slower").records();
    let found = changes.iter().filter(|change| change["verdict"] != "same");
    let found = found.map(|it| json!([it["operation"], it["verdict"], it["culprit"], it["cause"]]).to_string());
    assert_eq!(found.collect::<BTreeSet<_>>(), planted.collect());

    assert_eq!(shell.ok("ai-diff <(ai-merge before) <(ai-merge after)").records(), changes);
    shell.exits(3, "ai-diff --check before after | true");
    shell.ok("ai-diff before after >changes; ai-render changes").shows("Shop.Shipping.ClearCustomsAsync  new\n");
    shell.ok("ai-render changes --format markdown").shows("| slower | `GET /pricing` |");
    shell.ok("ai-render changes --format svg").shows(r#"grew-3"><title>Shop.Shipping.ClearCustomsAsync: 0 ms → 1"#);
}

#[test]
fn double_the_load_is_no_regression() {
    let changes = shop().ok("cat before before | ai-diff --check before -").records();
    assert!(changes.len() > 10 && changes.iter().all(|change| change["verdict"] == "same"));
    shop().ok("ai-merge --by all before >all; ai-diff all all").says("several operations are merged into one");
}

#[test]
fn random_halves_of_one_trace_rarely_raise_an_alarm() {
    let read = |mut record: Value| {
        // Verdicts come from wall times alone, and copying the trees 200 times would take long.
        record["nodes"].as_array_mut().unwrap().truncate(1);
        serde_json::from_value(record).unwrap()
    };
    let mut profiles: Vec<Profile> = shop().ok("cat before").records().into_iter().map(read).collect();
    let mut state = 1_u64;
    let alarms = (0..200).filter(|_| {
        profiles.sort_by_cached_key(|_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            state >> 32
        });
        let mut halves = [Side::default(), Side::default()];
        profiles.iter().enumerate().for_each(|(index, profile)| halves[index % 2].add(profile.clone()).unwrap());
        let [before, after] = halves;
        let changes = compare(before, after, &Criteria::default());
        assert!(changes.iter().filter(|change| change.p_value.is_some()).count() > 10);
        changes.iter().any(|change| matches!(change.verdict, Verdict::Slower | Verdict::Faster))
    });
    assert!(alarms.count() <= 2);
}

#[test]
fn a_verdict_needs_a_large_enough_change_and_enough_requests() {
    let all = |[a, b, c, d]: [f64; 4]| {
        [("a", a, 20), ("b", b, 20), ("c", c, 20), ("d", d, 4)]
            .map(|(name, ms, count)| requests(name, "Shop.A.B", ms, count))
    };
    let mut after = all([50.0, 108.0, 6.0, 90.0]).to_vec();
    after.push(requests("e", "Shop.A.B", 1.0, 1));
    let shell = sides(&all([100.0, 100.0, 2.0, 10.0]), &after);
    assert_eq!(verdicts(&shell, "--check"), "a faster, e new, d inconclusive, b same, c same");
    assert_eq!(verdicts(&shell, "--threshold 5% --min-ms 1"), "b slower, c slower, a faster, e new, d inconclusive");
    shell.ok("ai-diff after before").shows(r#""operation":"e","verdict":"gone""#);
    shell.exits(1, "ai-diff --check --min-count 50 before after").says("nothing could be compared");
}

#[test]
fn the_more_operations_the_more_evidence_each_needs() {
    let [before, after] = [10.0, 90.0].map(|ms| requests("a", "Shop.A.B", ms, 5));
    assert_eq!(verdicts(&sides(from_ref(&before), from_ref(&after)), ""), "a slower");
    let other = requests("b", "Shop.A.B", 10.0, 5);
    assert_eq!(verdicts(&sides(&[before, other.clone()], &[after, other]), ""), "a inconclusive, b same");
}

#[test]
fn new_and_vanished_methods_are_named() {
    let shell = sides(&[requests("a", "Shop.A.Old", 20.0, 9)], &[requests("a", "Shop.A.New", 50.0, 9)]);
    let ran = shell.ok("ai-diff before after | ai-render").shows("The culprit is Shop.A.New: +50.0 ms a request");
    ran.shows("Shop.A.New  new\n").shows("Shop.A.Old  vanished\n");
}

#[test]
fn requests_that_a_trace_cut_off_are_no_samples() {
    let whole = requests("a", "Shop.A.B", 100.0, 9);
    let mut cut_off = [requests("a", "Shop.A.B", 1.0, 30), requests("nameless", "Shop.A.B", 1.0, 1)].concat();
    cut_off.iter_mut().for_each(|profile| profile.partial = Some("the request outlasts the trace".into()));
    let shell = sides(from_ref(&whole), &[whole.clone(), cut_off]);
    assert_eq!(verdicts(&shell, ""), "a same");
    shell.ok("ai-merge after | ai-diff before -").shows(r#""before_count":9,"after_count":9"#);
}

#[test]
fn what_is_no_fair_comparison_is_refused() {
    let local = requests("a", "Shop.A.B", 10.0, 9);
    let service: Vec<Profile> =
        requests("a", "Shop.A.B", 90.0, 9).into_iter().map(|it| Profile { source: Source::Service, ..it }).collect();
    let shell = sides(&[local], &[service]);
    assert_eq!(verdicts(&shell, ""), "a inconclusive");
    shell.exits(1, "ai-diff --check <(ai-merge before) <(ai-merge after)").says("measured differently");
    shell.exits(1, "ai-merge before after | ai-diff before -").says("merge each kind apart");
    shell.exits(1, "ai-diff before /dev/null").says("has no profiles");
    shell.exits(1, "ai-diff --check /dev/null /dev/null").says("nothing could be compared");
    shell.exits(2, "ai-diff - -");
    let ten = r#"ai-hotpath "$FIXTURES/shop-net10-otel-regressed.nettrace.zip" >ten"#;
    assert_eq!(shell.exits(1, &format!("{ten}; ai-diff before ten")).says("--all").stdout, "");
    shell.exits(1, "ai-merge ten | ai-diff - before").says("no fair sample");
}
