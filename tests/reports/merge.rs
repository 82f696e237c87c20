//! `ai-merge`. The laws of merging have a property test beside the code.

use std::collections::BTreeMap;

use aiprof_core::profile::Profile;
use serde_json::{Value, json};

use super::made::{checkout, ndjson, request, shell_with, shop};
use crate::support::{Shell, fixture};

#[test]
fn a_group_has_sums_percentiles_and_a_fresh_culprit() {
    let profile = |instance: &str, waiting, working| Profile {
        role_instance: Some(instance.into()),
        ..request("GET /", &[("Shop.A.Wait > AWAIT_TIME", waiting), ("Shop.A.Work > CPU_TIME", working)])
    };
    let shell =
        shell_with(ndjson([profile("a", 9.0, 1.0), profile("a", 19.0, 1.0), profile("b", 1.0, 89.0), checkout()]));
    let merged = &shell.ok("ai-merge in").records()[0];
    let fields = ["source", "count", "wall_ms", "await_ms", "durations_ms", "culprit", "role_instance"];
    assert_eq!(
        json!(fields.map(|field| &merged[field])),
        json!(["merged", 3, 120.0, 29.0, [10.0, 20.0, 90.0], "Shop.A.Work", null])
    );
    shell.ok("ai-merge in | ai-render").shows("GET / · 3 requests, 120 ms in all: p50 20.0 ms, p95 83.0 ms");
    for (by, groups) in [("operation", 2), ("instance", 3), ("role", 1), ("all", 1)] {
        assert_eq!(shell.ok(&format!("ai-merge --by {by} in")).records().len(), groups, "{by}");
    }
}

#[test]
fn merging_merged_profiles_equals_merging_all_at_once() {
    shop().ok("cmp <(ai-merge before after) <(ai-merge <(ai-merge after) <(ai-merge before))");
}

#[test]
fn other_kinds_are_an_error_that_costs_only_themselves() {
    let shell = shell_with(format!("{{\"kind\":\"trace\"}}\n{}", ndjson([checkout()])));
    assert_eq!(shell.exits(1, "ai-merge in").says("such as trace").records().len(), 1);
}

#[test]
fn requests_with_no_name_are_grouped_by_route_even_behind_middleware() {
    for app in ["shop", "clinic"] {
        let name = format!("{app}-net8-classic");
        let truth: Value =
            serde_json::from_slice(&std::fs::read(fixture(&format!("{name}.truth.json"))).unwrap()).unwrap();
        let shell = Shell::new();
        let profiles = shell.ok(&format!(r#"ai-hotpath --all "$FIXTURES/{name}.nettrace.zip""#)).records();
        // Each route is given as the instance, which a group keeps only if all of its requests have the same.
        let mut routes = BTreeMap::<&str, usize>::new();
        let mut labelled = String::new();
        for request in truth["requests"].as_array().unwrap().iter().filter(|it| it["wall_ms"].as_f64() > Some(10.0)) {
            let profile = profiles.iter().find(|profile| profile["activity"] == request["activity_path"]);
            let mut profile = profile.unwrap().clone();
            if profile["operation"].is_null() && !profile["culprit"].is_null() {
                *routes.entry(request["route"].as_str().unwrap()).or_default() += 1;
                profile["role_instance"] = request["route"].clone();
                labelled += &format!("{profile}\n");
            }
        }
        shell.write("in", labelled);
        let groups = shell.ok("ai-merge in").records();
        assert!(routes.len() > 10);
        for (route, count) in routes.into_iter().filter(|(_, count)| *count >= 5) {
            let own = groups.iter().filter(|group| group["role_instance"] == route);
            let largest = own.filter_map(|group| group["count"].as_u64()).max().unwrap_or(0);
            assert!(largest as usize * 10 >= count * 9, "{route}: {largest} of {count} in one group");
        }
    }
}
