//! What happens only at a terminal.

use super::*;

/// Runs a script on a terminal of its own, with `typed` waiting at the keyboard.
fn at_terminal(lab: &Lab, typed: &str, script: &str) -> Ran {
    lab.write("typed", typed);
    lab.write("script", script);
    lab.run("TERM=xterm script -qec 'stty cols 160; bash -o pipefail script' /dev/null <typed")
}

#[test]
#[ignore = "needs util-linux's script and setsid"]
fn pick_asks_in_the_middle_of_a_pipeline() {
    let lab = Lab::shop();
    let script = "unset AIPROF_APP; ai-token --app $APP | ai-list --pick | ai-fetch >picked";
    at_terminal(&lab, "11\n1 3-4\n", script).shows(" 10  20").shows("from 1 to 10");
    lab.assert_saved(&lab.ok("cat picked"), 3);
    lab.exits(2, "setsid -w ai-list --pick").says("needs a terminal");
}

#[test]
#[ignore = "needs util-linux's script"]
fn enable_acts_only_on_a_yes() {
    let lab = Lab::filler(2);
    for (typed, status, writes) in [("\n", 1, 0), ("no\n", 1, 0), ("Y\n", 0, 1)] {
        let ran = at_terminal(&lab, typed, "ai-profiler enable --site $SITE").shows("restart");
        assert_eq!((ran.status, lab.count("PUT")), (Some(status), writes));
    }
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_no_token_and_learns_how_to_open_a_trace() {
    let lab = Lab::filler(1);
    assert_no_secret(&at_terminal(&lab, "", "ai-token").shows("dataplane").stdout);
    at_terminal(&lab, "", "ai-list | ai-fetch").shows("ai-hotpath trace-shop-web").shows("PerfView").shows("extract");
}
