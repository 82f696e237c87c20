use fake_azure::{Agent, Fault};

use super::*;

#[track_caller]
fn assert_own_ids(lab: &Lab, ran: &Ran, count: usize) {
    assert_eq!(ran.records().len(), count, "{}", ran.stderr);
    for record in ran.records() {
        let session = lab.session(&record);
        let slowest = session.samples.iter().max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms)).unwrap();
        assert_eq!(record["trace_location_id"], session.location(slowest));
        let id_is_known = session.id_listed || session.agent != Agent::V1;
        assert_eq!(record["artifact_id"].as_str(), id_is_known.then_some(&*session.artifact_id));
    }
}

#[test]
fn instances_that_start_together_each_get_their_own_trace_in_two_queries() {
    let lab = Lab::filler(200);
    assert_own_ids(&lab, &lab.ok("ai-list --all | ai-resolve"), 200);
    assert_eq!(lab.count("query POST"), 2);
}

#[test]
fn sessions_are_told_apart_at_the_very_same_tick_and_minutes_apart() {
    let mut world = filler(6);
    let start = world.newest().start;
    for (n, session) in world.sessions.iter_mut().enumerate() {
        session.instance = format!("web-{}", n % 3);
        session.start = start - SignedDuration::from_mins(n as i64 / 3);
    }
    let lab = Lab::new(world);
    assert_own_ids(&lab, &lab.ok("ai-list | ai-resolve"), 6);
}

#[test]
fn events_may_call_the_instance_something_else() {
    let mut world = filler(2);
    for session in &mut world.sessions {
        (session.id_listed, session.alias) = (false, Some("one name for both".into()));
    }
    // A current agent derives this ID from this start and machine.
    let newest = world.newest();
    (newest.agent, newest.artifact_id) = (Agent::V2, "b98d3c87-7007-1024-ee4c-7c8ad614a8a0".into());
    (newest.start, newest.instance) = ("2026-03-20T21:55:35.9066175Z".parse().unwrap(), "8666f5e97d3e".into());
    newest.samples.iter_mut().for_each(|sample| sample.timestamp = newest.start);
    let lab = Lab::new(world);
    assert_own_ids(&lab, &lab.ok("ai-list --since 2026-03-20 | ai-resolve"), 2);
    lab.ok("ai-list --since 2026-03-20 | ai-fetch -o out; ai-list requests --since 2026-03-20 | ai-fetch -o out");
    assert_eq!((lab.count("blob"), lab.files("out").len()), (2, 4));
}

#[test]
fn samples_are_enough_when_the_index_events_were_dropped() {
    let lab = Lab::filler(12);
    lab.fake.world().sessions.iter_mut().for_each(|session| session.indexed = false);
    assert_own_ids(&lab, &lab.ok("ai-list --all | ai-resolve"), 12);
}

#[test]
fn a_session_with_no_samples_can_be_downloaded_but_has_no_hot_path() {
    let lab = Lab::filler(6);
    lab.fake.world().sessions.iter_mut().for_each(|session| session.samples.clear());
    lab.assert_saved(&lab.ok("ai-list | ai-resolve | ai-fetch"), 6);
    lab.exits(1, "ai-list --limit 2 | ai-hotpath").says("ai-fetch | ai-hotpath");
}

#[test]
fn a_trace_with_no_events_never_gets_its_neighbours() {
    let mut world = filler(2);
    let newest = world.newest();
    (newest.id_listed, newest.indexed, newest.samples) = (false, false, Vec::new());
    let lab = Lab::new(world);
    assert_own_ids(&lab, &lab.exits(1, "ai-list | ai-resolve").says("web-0").says("by hand"), 1);
    lab.assert_saved(&lab.exits(1, "ai-list | ai-fetch").says("by hand"), 1);
}

#[test]
fn a_location_becomes_its_trace_record() {
    let lab = Lab::filler(6);
    let sessions = lab.fake.world().sessions.clone();
    for session in sessions {
        let location = session.location(&session.samples[0]);
        let record = &lab.ok(&format!("unset AIPROF_APP; ai-resolve '{location}'")).records()[0];
        assert_eq!(lab.session(record).artifact_id, session.artifact_id);
        assert_eq!((text(&record["format"]), text(&record["trace_location_id"])), ("nettrace", &*location));
    }
}

#[test]
fn unknown_fields_and_usable_records_are_passed_on() {
    let lab = Lab::filler(2);
    let ran = lab.ok(r#"ai-list | sed 's/}$/,"ticket":7}/' | ai-resolve | ai-fetch"#);
    assert_eq!(column(&ran, "ticket"), [7, 7]);
    lab.fake.fail("query", ALWAYS, Fault::status(403));
    assert_eq!(lab.exits(1, "ai-list | ai-resolve").says("no access").records().len(), 1);
}
