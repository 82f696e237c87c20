//! The commands of `docs/comparing.md`, as they stand on the page.

use std::fs;

use crate::support::{Shell, repository};

/// The `sh` blocks under a heading.
fn recipe(heading: &str) -> Vec<String> {
    let page = fs::read_to_string(repository().join("docs/comparing.md")).unwrap().replace("\r\n", "\n");
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    section.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0.to_owned()).collect()
}

fn with_trace(shell: &Shell, name: &str, fixture: &str) {
    shell.ok(&format!(r#"cp "$FIXTURES/{fixture}.nettrace.zip" {name}.nettrace.zip"#));
}

#[test]
fn the_deploy_gate_passes_the_same_build_and_stops_a_slower_one() {
    let [baseline, gate] = &recipe("Gate a deploy")[..] else { panic!("the recipe has two steps") };
    let shell = Shell::new();
    with_trace(&shell, "release", "shop-net10-otel");
    shell.ok(baseline);
    with_trace(&shell, "candidate", "shop-net10-otel");
    shell.ok(&format!("set -e\n{gate}"));
    with_trace(&shell, "candidate", "shop-net10-otel-regressed");
    shell.exits(3, &format!("set -e\n{gate}"));
    shell.ok("cat changes.md").shows("The culprit is Shop.Pricing.ComputeDiscounts");
    assert!(shell.path("changes.html").exists());
}

#[test]
fn the_slowest_requests_are_compared_with_the_median() {
    let shell = Shell::new();
    with_trace(&shell, "trace", "shop-net10-otel");
    let ran = shell.ok(&recipe("Why are the slowest")[0]).shows("GET /stock: slower");
    ran.shows("The culprit is Shop.Stock.ReserveItem").shows("mostly blocked time");
}
