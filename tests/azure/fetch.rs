//! What `ai-fetch` leaves in the folder.

use std::time::Duration;
#[cfg(unix)]
use std::{process::Stdio, thread};

use fake_azure::{Agent, Fault};

use super::*;

#[test]
fn both_routes_save_the_right_bytes_with_the_record_beside_them() {
    let lab = Lab::shop();
    let ran =
        lab.ok("unset AIPROF_APP; ai-token --app shop-insights | ai-list --all | ai-resolve | ai-fetch -o traces");
    lab.assert_saved(&ran, 24);
    assert!(lab.count("byArtifactLocation") > 0 && lab.count("byArtifactLocation") < 24);
    let name = format!("trace-shop-web-web-0-{}.nettrace.zip", lab.fake.world().newest().start.strftime("%FT%H%M%S"));
    assert_eq!(lab.ok(&format!("cat traces/{name}.json")).records()[0], ran.records()[0]);
    assert_eq!(lab.files("traces").len(), 48);
}

#[test]
fn the_extension_comes_from_the_listing() {
    let mut world = filler(1);
    (world.newest().format, world.newest().zipped) = ("Etl", false);
    assert!(text(&Lab::new(world).ok("ai-list | ai-fetch").records()[0]["path"]).ends_with(".etl"));
}

#[test]
fn a_trace_is_fetched_once_however_it_is_asked_for() {
    let lab = Lab::filler(6);
    assert_eq!(lab.ok("ai-list requests --all | ai-fetch -o out").records().len(), 18);
    let sessions = lab.fake.world().sessions.clone();
    for session in sessions {
        let id = if session.agent == Agent::V1 { String::new() } else { session.bare_id() };
        lab.assert_saved(&lab.ok(&format!("ai-fetch -o out '{}'", session.location(&session.samples[1]))), 1);
        lab.ok(&format!("ai-fetch -o out {id}"));
    }
    let calls = lab.count("");
    lab.assert_saved(&lab.ok("ai-list | ai-fetch -o out"), 6);
    assert_eq!((lab.count("") - calls, lab.count("blob"), lab.files("out").len()), (1, 6, 12));
}

#[test]
fn an_id_is_enough_without_the_right_to_query() {
    let lab = Lab::filler(1);
    lab.fake.world().newest().id_listed = false;
    lab.fake.fail("query", ALWAYS, Fault::status(403));
    let id = lab.fake.world().newest().artifact_id.clone();
    lab.ok(&format!("ai-fetch -o out {id} && ai-fetch -o out {id}"));
    assert_eq!((lab.files("out").first(), lab.count("blob")), (Some(&format!("trace-{id}.zip")), 1));
}

#[test]
fn a_damaged_file_is_fetched_again_and_a_lost_record_is_written_again() {
    let lab = Lab::filler(2);
    lab.ok("ai-list | ai-fetch -o out; rm out/*web-0*.json; for file in out/*web-1*.zip; do echo cut >$file; done");
    lab.assert_saved(&lab.ok("ai-list | ai-fetch -o out"), 2);
    assert_eq!((lab.count("blob"), lab.files("out").len()), (3, 4));
}

#[test]
fn one_expired_trace_in_twelve_costs_only_itself() {
    let lab = Lab::filler(12);
    lab.fake.world().newest().expired = true;
    let id = lab.fake.world().newest().artifact_id.clone();
    lab.assert_saved(&lab.exits(1, "ai-list --all | ai-fetch -o out").says(&id).says("expired"), 11);
    assert_eq!(lab.files("out").len(), 22);
}

#[test]
fn bad_input_costs_only_itself() {
    let lab = Lab::filler(2);
    let ran = lab.exits(
        1,
        r#"{ echo what; echo 'v1|x'; echo '{"kind":"trace"}'; echo '{"kind":"trace"'; ai-list; } | ai-fetch"#,
    );
    lab.assert_saved(&ran.says("line 1").says("line 2").says("line 3").says("line 4"), 2);
    lab.exits(2, "touch file; ai-fetch -o file").says("folder");
    lab.exits(2, "ai-fetch --jobs 1000000").says("1 to 256");
}

#[test]
fn names_cannot_steer_a_path_or_hide_another_trace() {
    let mut world = filler(5);
    let (start, long) = (world.newest().start, "é".repeat(300));
    for (session, instance) in
        world.sessions.iter_mut().zip(["../../x", r"..\..\x", "C:/con *?\n\x1b[2J", "/etc/x", &long])
    {
        (session.role, session.instance, session.start, session.id_listed) =
            ("../up".into(), instance.into(), start, true);
    }
    let lab = Lab::new(world);
    for _ in 0..2 {
        lab.assert_saved(&lab.ok("ai-list | ai-fetch -o out"), 5);
    }
    assert_eq!((lab.files("").len(), lab.files("out").len(), lab.count("blob")), (1, 10, 5));
    assert!(lab.files("out").iter().all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))));
    lab.assert_saved(&lab.ok("rm out/*.json; ai-list | ai-fetch -o out"), 5);
}

#[test]
#[cfg(unix)]
fn a_full_disk_leaves_nothing_behind() {
    let lab = Lab::filler(2);
    lab.exits(1, "ai-list >list; trap '' XFSZ; ulimit -f 8; ai-fetch -o out <list").says("make room");
    assert_eq!(lab.files("out").len(), 0);
}

#[test]
#[cfg(unix)]
fn a_live_runs_part_is_left_alone_and_a_killed_runs_is_cleared() {
    let lab = Lab::filler(1);
    lab.fake.fail("blob", 1, Fault::StallAfter(5000));
    let mut run = lab
        .command("ai-list >list; exec ai-fetch -o out --call-timeout 1h <list")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while lab.count("blob") == 0 {
        assert_eq!(run.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    lab.ok("ai-fetch -o out");
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!(matches!(&Vec::from_iter(lab.files("out"))[..], [part] if part.ends_with(".part")));
    lab.ok("ai-fetch -o out");
    assert_eq!(lab.files("out").len(), 0);
}

#[test]
fn overlapping_runs_share_the_work() {
    let lab = Lab::filler(40);
    lab.fake.world().round_trip = Duration::from_millis(10);
    let ran = lab.ok("ai-list --all >list; ai-fetch -o out <list >a & ai-fetch -o out <list >b && wait $! && cat a b");
    lab.assert_saved(&ran, 80);
    assert_eq!((lab.count("blob"), lab.files("out").len()), (40, 80));
}
