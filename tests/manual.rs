//! The commands in the manual and in each `--help`, as they stand there.

use std::fs;

use fake_azure::{SITE_ID, World};
use jiff::SignedDuration;

use crate::{
    azure::Lab,
    support::{Ran, repository},
};

const TOOLS: [&str; 10] =
    ["token", "list", "resolve", "fetch", "hotpath", "render", "inspect", "merge", "diff", "profiler"];

/// An app that was made slower between its two traces, and a folder with the files that the examples name.
struct Reader {
    lab: Lab,
    /// What the examples say, and what this app has in its place.
    swaps: Vec<(&'static str, String)>,
}

impl Reader {
    fn new() -> Reader {
        let mut world = World::of_filler(3, SignedDuration::from_hours(6));
        world.sessions.retain(|session| session.instance == "web-0");
        world.sessions.sort_by_key(|session| session.start);
        world.sessions[0].load_recording("shop-net10-otel");
        world.sessions[1].load_recording("shop-net10-otel-regressed");
        let checkout = world.sessions[0].samples.iter().find(|sample| sample.operation == "GET /checkout").unwrap();
        let swaps = vec![
            ("02:10", checkout.timestamp.strftime("%H:%M").to_string()),
            ("4bf92f3577b34da6a3ce929d0e0e4736", checkout.operation_id.clone()),
            ("web-1", "web-0".into()),
            ("--slower-than 3s", "--slower-than 190ms".into()),
            ("--from 40s --to 55s", "--from 4s --to 5s".into()),
            ("\"$SITE\"", SITE_ID.into()),
        ];
        let lab = Lab::new(world);
        lab.ok(r#"
            for name in trace.nettrace trace.etl release.nettrace before; do ln -s "$FIXTURES/shop-net10-otel.nettrace.zip" $name.zip; done
            ln -s "$FIXTURES/shop-net10-otel-regressed.nettrace.zip" after.zip"#);
        Reader { lab, swaps }
    }

    fn run(&self, script: &str) -> Ran {
        let script = self.swaps.iter().fold(script.to_owned(), |script, (said, ours)| script.replace(said, ours));
        self.lab.run(&format!("set -e\n{script}"))
    }

    /// Runs each line alone. They may find something slower, but not fail.
    fn try_lines(&self, text: &str) -> usize {
        // These two wait for a person, and have tests of their own.
        let waits = |line: &str| line.starts_with("ai-profiler enable") || line.starts_with("ai-profiler now");
        let lines = text.lines().map(str::trim).filter(|line| line.contains("ai-") && !waits(line));
        let check = |line: &str| {
            let ran = self.run(line);
            assert!(matches!(ran.status, Some(0 | 3)), "{line}\n{}", ran.stderr);
        };
        lines.map(check).count()
    }
}

/// The `sh` blocks of a page, under each heading.
fn sections(page: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let blocks = |section: &str| {
        section.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap().into()).collect()
    };
    text.split("\n## ").map(blocks).collect()
}

#[test]
fn each_recipe_answers_its_question_in_three_commands() {
    let answers = [
        "The culprit is Shop.Checkout.AuthorisePaymentAsync",
        "The culprit is Shop.Checkout.AuthorisePaymentAsync",
        "Shop.Pricing.ComputeDiscounts",
        "Shop.Shipping.ClearCustomsAsync",
        "GET /pricing: slower",
        "The culprit is Shop.Stock.ReserveItem",
        "System.FormatException",
        "The culprit is Shop.Checkout.AuthorisePaymentAsync",
        "archive/trace-shop-web-web-0-",
        "AuthorisePaymentAsync",
    ];
    let (reader, recipes) = (Reader::new(), sections("docs/recipes.md").concat());
    assert_eq!(recipes.len(), answers.len());
    for (recipe, answer) in recipes.iter().zip(answers) {
        assert!(recipe.lines().count() <= 3, "{recipe}");
        // A terminal would show records as ai-render does.
        let ran = reader.run(&format!(
            "({recipe}) >out; if grep -q '^{{' out; then ai-render out; else cat out summary.md || :; fi"
        ));
        assert_eq!(ran.status, Some(0), "{recipe}\n{}", ran.stderr);
        ran.shows(answer);
    }
    assert!(reader.lab.path("evidence.html").exists());
}

#[test]
fn the_deploy_gate_passes_the_same_build_and_stops_a_slower_one() {
    let [baseline, gate] = &sections("docs/comparing.md").concat()[..] else { panic!("the recipe has two steps") };
    let reader = Reader::new();
    for (candidate, status) in [("before.zip", 0), ("after.zip", 3)] {
        let ran = reader.run(&format!("{baseline}\nln -sf {candidate} candidate.nettrace.zip\n{gate}"));
        assert_eq!(ran.status, Some(status), "{}", ran.stderr);
    }
    reader.lab.ok("cat changes.md changes.html").shows("The culprit is Shop.Pricing.ComputeDiscounts");
}

#[test]
fn the_examples_of_each_tool_run() {
    let reader = Reader::new();
    reader.lab.ok("ai-hotpath --all before.zip | ai-merge | tee {before,after,baseline,monday}.ndjson >tuesday.ndjson");
    for tool in TOOLS {
        let help = reader.lab.ok(&format!("ai-{tool} --help")).stdout;
        let examples = help.split_once("Examples:").unwrap().1;
        assert!(examples.contains(" | ") && reader.try_lines(examples) > 0, "{tool}");
        assert!(reader.try_lines(&sections(&format!("docs/tools/ai-{tool}.md")).concat().concat()) > 0, "{tool}");
    }
    assert_eq!(reader.try_lines(&sections("README.md").concat().concat()), 1);
}

#[test]
#[ignore = "needs jq"]
fn the_jq_examples_run() {
    let ran = Reader::new().run(&sections("docs/records.md").concat().concat());
    ran.shows("Shop.Checkout.PlaceOrderAsync\nShop.Checkout.AuthorisePaymentAsync\n").shows("Shop.Tax.GetRateBlocking");
}
