//! 200 traces, with a fifth of all calls failing and the run killed at random points.
#![cfg(unix)]

use std::{thread, time::Duration};

use fake_azure::{Fault, Reply};

use super::*;

const KILLS: usize = 6;
const MOST_RUNS: usize = 40;

fn soak(seed: u64) {
    let lab = Lab::filler(200);
    let faults = vec![
        Fault::status(500),
        Fault::status(503),
        Fault::Reply(Reply::empty(429).header("Retry-After", "0")),
        Fault::Reset,
        Fault::CutAfter(100),
        Fault::CutAfter(9000),
        Fault::Corrupt,
        Fault::expire_signatures(),
    ];
    // These cost a time-out or a record each, so they are rarer.
    let costly = [Fault::Stall, Fault::StallAfter(7000), Fault::ExpireTokens, Fault::Reply(Reply::text(200, "<html>"))];
    lab.fake.fail_at_random(seed, 0.2, std::iter::repeat_n(faults, 4).flatten().chain(costly).collect());

    let flags = "-v --call-timeout 1s 2>>log";
    let script = format!("exec ai-fetch -o out --jobs 32 {flags} >>log < <(ai-list --all {flags})");
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..KILLS {
        let (kill_at, mut run) = (lab.count("") + rng.usize(1..100), lab.command(&script).spawn().unwrap());
        while lab.count("") < kill_at && run.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_every_final_name_is_whole(&lab);
    }
    let finish = format!("ai-list --all {flags} | ai-fetch -o out --jobs 32 {flags}");
    let ran = (0..MOST_RUNS).map(|_| lab.run(&finish)).find(|ran| ran.status == Some(0)).expect("a run that ends well");
    lab.assert_saved(&ran, 200);
    assert_eq!(lab.files("out").len(), 400);
    assert_no_secret(&(ran.stdout + &lab.ok("cat log out/*.json").stdout));
}

fn assert_every_final_name_is_whole(lab: &Lab) {
    for name in lab.files("out").iter().filter(|name| name.ends_with(".zip")) {
        let read = |name: &str| fs::read(lab.path("out").join(name)).unwrap();
        let record = serde_json::from_slice(&read(&format!("{name}.json"))).unwrap();
        assert!(read(name) == *lab.session(&record).blob.bytes, "{name} is not whole");
    }
}

#[test]
fn nothing_is_lost_leaked_or_left_behind() {
    soak(1);
}

#[test]
#[ignore = "takes a minute or two"]
fn nor_with_other_seeds() {
    (2..8).for_each(soak);
}
