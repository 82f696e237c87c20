//! The filters of `ai-render`.

use super::made::{checkout, ndjson, request, shell_with};
use crate::support::{Ran, Shell};

/// 100 ms, of which 50 are in `Shop.Db.Query`, which has two callers and calls itself.
fn shell() -> Shell {
    let stacks = [
        ("Shop.Api.Get > Shop.Db.Query > Shop.Db.Query > AWAIT_TIME", 30.0),
        ("Shop.Api.Get > Shop.Cart.Load > Shop.Db.Query > AWAIT_TIME", 20.0),
        ("Shop.Api.Get > Shop.Cart.Load > CPU_TIME", 48.0),
        ("Shop.Api.Get > Shop.Log.Write > Shop.Log.Flush > BLOCKED_TIME", 2.0),
    ];
    shell_with(ndjson([request("R", &stacks)]))
}

fn folded(flags: &str) -> Ran {
    shell().ok(&format!("ai-render in --format folded {flags}"))
}

#[test]
fn focus_and_ignore_keep_whole_stacks_and_say_what_they_left_out() {
    let ran = folded("--focus 'Db\\.Q' --ignore Cart").says("left out 70.0 of 100.0 ms (70%)");
    assert_eq!(ran.stdout, "R;Shop.Api.Get;Shop.Db.Query;Shop.Db.Query;AWAIT_TIME 30000\n");
    shell().ok("ai-render in --focus Log").shows("The culprit is Shop.Log.Flush: 2.0 ms (2.0%)").shows("CPU 0 ms");
}

#[test]
fn a_report_says_that_it_was_filtered() {
    for format in ["html", "svg", "markdown"] {
        shell().ok(&format!("ai-render in --format {format} --focus Db")).shows("Filtered with --focus Db");
    }
}

#[test]
fn hide_gives_a_frames_time_to_its_caller() {
    folded("--hide Db").says("left out 3 frames").shows("R;Shop.Api.Get;AWAIT_TIME 30000\n");
    shell().ok("ai-render in --hide Db").shows("The culprit is Shop.Cart.Load: 68.0 ms");
}

#[test]
fn callers_turns_the_tree_over_and_counts_recursion_once() {
    shell().ok("ai-render in --callers Db.Query").shows(
        "50.0   50% * callers of Db.Query
50.0   50% * └ Shop.Db.Query
30.0   30% *   ├ Shop.Api.Get
",
    );
    folded("--callers Db.Query").shows("Shop.Db.Query;Shop.Cart.Load;Shop.Api.Get;R 20000\n");
}

#[test]
fn a_framework_frame_that_was_asked_for_is_not_folded() {
    let shell = shell_with(ndjson([checkout()]));
    for flag in ["--focus", "--callers"] {
        shell.ok(&format!("ai-render in {flag} Reader.Read")).shows("└ System.Text.Json.Reader.Read\n");
    }
}

#[test]
fn a_minimum_keeps_the_totals() {
    folded("--min-percent 5").says("put 2 frames").shows("R;Shop.Api.Get;(smaller frames);BLOCKED_TIME 2000\n");
    shell().ok("ai-render in --min-percent 5%").shows("Not shown: 3 rows under 5%, 2.0 ms");
}

#[test]
fn the_choice_of_app_code_moves_the_culprit() {
    shell().ok("ai-render in").shows("The culprit is Shop.Db.Query");
    shell().ok("ai-render in --library-code Shop.Db").shows("The culprit is Shop.Cart.Load");
    shell().ok("ai-merge in --library-code Shop --app-code Shop.Api").shows(r#""culprit":"Shop.Api.Get""#);
}

#[test]
fn a_filter_that_matches_nothing_says_so_even_when_quiet() {
    for flag in ["--focus", "--ignore", "--hide", "--callers"] {
        folded(&format!("-q {flag} Absent")).says(&format!("{flag} `Absent` matches no frame"));
    }
    shell().exits(2, "ai-render in --focus '('").says("unclosed group");
}
