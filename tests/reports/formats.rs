//! Each format of `ai-render`. The checks in `tests/page` open the page and the exports in real programs.

use std::{fs, io::Read};

use serde_json::{Value, json};

use super::made::{checkout, deep, ndjson, request, shell_with};
use crate::support::Shell;

pub const FORMATS: [&str; 10] =
    ["tree", "top", "table", "markdown", "html", "svg", "csv", "folded", "speedscope", "pprof"];
const HOSTILE: &str = "=a\nb\"c;d</script>\x1b[31m|`";

/// What a format writes to a file, with pprof unzipped.
pub fn rendered(shell: &Shell, format: &str) -> String {
    shell.ok(&format!("ai-render in --format {format} -o out"));
    let mut bytes = fs::read(shell.path("out")).unwrap();
    if format == "pprof" {
        let zipped = std::mem::take(&mut bytes);
        flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut bytes).unwrap();
    }
    String::from_utf8_lossy(&bytes).into()
}

fn csv_rows(text: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn top_counts_recursion_once() {
    let profile = request(
        "GET /",
        &[("Shop.A.Walk > CPU_TIME", 10.0), ("Shop.A.Walk > Shop.A.Visit > Shop.A.Walk > BLOCKED_TIME", 30.0)],
    );
    shell_with(ndjson([profile])).ok("ai-render in --format top").shows(
        "SELF MS  SELF  TOTAL MS  TOTAL   CPU  BLOCKED  METHOD
   40.0  100%      40.0   100%  10.0     30.0  Shop.A.Walk
      0    0%      30.0    75%     -        -  Shop.A.Visit
",
    );
}

#[test]
fn folded_stacks_add_up_over_requests_and_keep_every_frame() {
    let ran = shell_with(ndjson([checkout(), checkout()])).ok("ai-render in --format folded");
    let host = "GET /checkout;System.Threading.Thread.StartCallback;Microsoft.AspNetCore.Server.Run";
    assert_eq!(ran.stdout.lines().count(), 4);
    ran.shows(&format!("{host};Shop.Api.Checkout;Shop.Cart.LoadAsync;AWAIT_TIME 120000\n"))
        .shows(&format!("{host};CPU_TIME 1000\n"));
}

#[test]
fn markdown_leads_with_the_culprit() {
    let ran = shell_with(ndjson([checkout()])).ok("ai-render in --format markdown");
    assert!(ran.stdout.starts_with("## GET /checkout · 100 ms\n\n**The culprit is `Shop.Cart.LoadAsync`: 60.0 ms"));
    ran.shows("- `serialization` in `Shop.Api.Checkout`").shows("```text\n  ms  wall");
}

#[test]
fn csv_has_a_column_for_every_field_of_every_kind() {
    let other = json!({"kind": "note", "growth": -3.5, "text": "-3+4;@SUM(A1)", "=x": [1]});
    let rows = csv_rows(&shell_with(format!("{}{other}", ndjson([checkout()]))).ok("ai-render in --format csv").stdout);
    let column = |name: &str| {
        let index = rows[0].iter().position(|title| title == name).unwrap();
        [&*rows[1][index], &*rows[2][index]]
    };
    assert_eq!(column("kind"), ["profile", "note"]);
    assert_eq!(column("findings"), ["serialization gc_pause", ""]);
    assert_eq!(column("growth"), ["", "-3.5"]);
    assert_eq!(column("text"), ["", "'-3+4;'@SUM(A1)"]);
    assert_eq!(column("'=x"), ["", "[1]"]);
}

#[test]
fn a_hostile_name_is_harmless_in_every_format() {
    let mut profile = request(HOSTILE, &[(&format!("{HOSTILE} > System.String.Concat > CPU_TIME"), 50.0)]);
    (profile.role_name, profile.partial) = (Some(HOSTILE.into()), Some(HOSTILE.into()));
    let mut slower = request(HOSTILE, &[(&format!("{HOSTILE} > CPU_TIME"), 90.0)]);
    slower.partial = Some(HOSTILE.into());
    let shell = shell_with("");
    shell.write("before", ndjson(vec![profile.clone(); 9]));
    shell.write("after", ndjson(vec![slower; 9]));
    let change = shell.ok("ai-diff before after").shows("slower").stdout;
    shell.write("in", ndjson([profile]) + &change + &json!({"kind": "app", "name": HOSTILE}).to_string());

    for format in FORMATS {
        let text = rendered(&shell, format);
        assert!(text.contains("=a\\") && !text.contains("a\nb") && !text.contains("\x1b[31m"), "{format}:\n{text}");
        match format {
            "html" => assert_eq!(text.matches("</script>").count(), 2),
            "svg" => assert!(!text.contains("</script>")),
            "folded" => assert_eq!((text.lines().count(), text.matches(';').count()), (1, 3)),
            "speedscope" => assert!(serde_json::from_str::<Value>(&text).is_ok()),
            "csv" => assert!(csv_rows(&text).concat().iter().all(|cell| !cell.starts_with('=')), "{text}"),
            "markdown" => {
                let mut prose = text.split("```").step_by(2);
                assert!(prose.all(|prose| !prose.contains('<') && !prose.contains("31m|")), "{text}");
            }
            _ => {}
        }
    }
}

#[test]
fn a_stack_10_000_deep_renders_merges_and_compares() {
    let shell = shell_with(ndjson([deep(10_000)]));
    for format in FORMATS {
        assert!(rendered(&shell, format).contains("Level9999"), "{format}");
    }
    shell.ok("ai-merge in in | ai-render --callers Level9999 --hide Level5").shows("Level0\n");
    shell.ok("ai-diff in in | ai-render --format svg").shows("Level9999");
}

#[test]
fn a_profile_with_no_time_or_no_nodes_renders() {
    let empty = json!({"kind": "profile", "source": "service", "operation": "GET /none", "count": 1, "wall_ms": 0, "nodes": []});
    let shell = shell_with(format!("{empty}\n{}", ndjson([request("GET /zero", &[("Shop.A.B > CPU_TIME", 0.0)])])));
    for format in FORMATS {
        assert!(!rendered(&shell, format).contains("NaN"), "{format}");
    }
    shell.ok("ai-render in").shows("There is no culprit: the profile has no stacks.");
}

#[test]
fn the_extension_picks_the_format() {
    let shell = shell_with(ndjson([checkout()]));
    for (name, format) in [("r.HTML", "html"), ("r.svg", "svg"), ("r.md", "markdown"), ("r.pb.gz", "pprof")] {
        shell.ok(&format!("ai-render in -o {name} && ai-render in --format {format} | cmp - {name}"));
    }
    shell.exits(2, "ai-render in -o r.pdf").says("add --format");
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_views_in_colour_and_never_binary() {
    let shell = shell_with(ndjson([checkout()])).env("TERM", "xterm");
    let on_terminal = |command: &str| format!("script -qec 'stty cols 100 rows 40; {command}' /dev/null");
    shell.exits(2, &on_terminal("ai-render in --format pprof")).shows("not written to a terminal");
    shell.ok(&on_terminal("ai-merge in")).shows("\x1b[1m");
    shell.ok(&on_terminal("ai-merge --json in")).shows(r#"{"kind":"profile""#);
    let plain = |command| shell.ok(&on_terminal(&format!("export NO_COLOR=1; {command}"))).stdout;
    assert_eq!(plain("ai-merge in"), plain("ai-merge in | ai-render"));
    assert!(plain("ai-merge in").contains("60% *   ├ Shop.Cart.LoadAsync"));
}
