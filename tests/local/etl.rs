//! ETL files built from the documented layouts. No public file has request events.

use serde_json::{Value, json};

use super::{
    damage::zip_of,
    event_pipe::{DISPATCH, HANDLER, RESUME, SERVER, times},
    ms_in,
};
use crate::{
    support::Shell,
    synthetic::{
        NO_ACTIVITY, activity,
        etl::{Etl, Event, RUNTIME, Stacks, TASKS},
        utf16, words,
    },
};

const IN_SERVER: &[&str] = &[DISPATCH, RESUME, SERVER];
pub const SOURCES: [&str; 6] = ["sdk", "otel", "bridge", "aspnet", "classic", "iis"];

/// Writes a request's start (1) or stop (2) as one of [`SOURCES`] does.
fn request(etl: &mut Etl, source: &str, opcode: u8, tid: u32, ms: u32) {
    let event = Event { opcode, id: opcode.into(), activity: activity(1), stack: IN_SERVER, ..Event::default() };
    let (event, payload) = match source {
        "sdk" => {
            let described = Some(("Request", &["IKey", "Id", "Name", "RootId"][..]));
            (
                Event { provider: "a62adddb-6b4b-519d-7ba1-f983d81623e0", described, ..event },
                utf16(&["k", "r1", "GET /x", "o1"]),
            )
        }
        "otel" => {
            let name = if opcode == 1 { "Microsoft.AspNetCore.Hosting.HttpRequestIn" } else { "GET /x" };
            (
                Event { provider: "af2d5796-946b-50cb-5f76-166a609afcbb", id: 23 + event.id, opcode: 0, ..event },
                utf16(&[name, "00-o1-r1-01"]),
            )
        }
        "bridge" => {
            let name = format!("Microsoft.AspNetCore.Hosting.{}Request", if opcode == 1 { "Begin" } else { "End" });
            let payload =
                [utf16(&["Microsoft.AspNetCore", &name]), vec![2, 0], utf16(&["Method", "GET", "Path", "/x"])].concat();
            (
                Event {
                    provider: "adb401e1-5296-51f8-c125-5fda75826144",
                    described: Some(("Activity1", &[])),
                    ..event
                },
                payload,
            )
        }
        "aspnet" => (Event { provider: "ee799f41-cfa5-550b-bf2c-344747c1c668", ..event }, utf16(&["GET", "/x"])),
        "iis" => {
            let payload =
                [vec![0; 20], utf16(&["pool"]), vec![0; 16], utf16(&["http://shop:80/x?key=1", "GET"])].concat();
            (Event { provider: "de4649c9-15e8-4fea-9d85-1cdda520c334", opcode: 0, ..event }, payload)
        }
        _ => {
            let payload = [&[0; 8][..], &activity(1), b"GET\0/x\0"].concat();
            etl.classic("06a01367-79d3-4594-8eb3-c721603c4679", opcode, opcode == 2, tid, ms, &payload);
            return etl.stack(tid, ms.into(), IN_SERVER);
        }
    };
    etl.event(tid, ms, Event { payload: &payload, ..event });
}

/// 10 ms of CPU and an await of 50 ms, then on another thread 15 ms asleep and 5 ms waiting for a core.
pub fn one_request(mut etl: Etl, sources: &[&str]) -> Vec<u8> {
    let task = |etl: &mut Etl, id, tid, ms, stack: &[&str], activity, payload: &[u32]| {
        etl.event(
            tid,
            ms,
            Event { provider: TASKS, id, activity, stack, payload: &words(payload), ..Event::default() },
        );
    };
    let handler = [IN_SERVER, &[HANDLER]].concat();
    sources.iter().for_each(|source| request(&mut etl, source, 1, 1, 1));
    etl.samples(1..11, 1, &[&handler[..], &["Shop.Orders.Validate"]].concat());
    task(&mut etl, 10, 1, 11, &handler, activity(1), &[1, 0, 7, 2, 8]);
    task(&mut etl, 10, 1, 11, IN_SERVER, activity(1), &[1, 0, 8, 2, 9]);
    etl.samples(11..40, 1, &[DISPATCH, "Shop.Background.Run"]);
    task(&mut etl, 11, 2, 61, &[DISPATCH], NO_ACTIVITY, &[1, 0, 7]);
    etl.off_cpu(61..81, 5, 2, &[DISPATCH, RESUME, HANDLER, "Shop.Orders.Print", "System.Threading.Thread.Sleep"]);
    task(&mut etl, 11, 2, 81, &[DISPATCH, RESUME, HANDLER], activity(1), &[1, 0, 8]);
    sources.iter().for_each(|source| request(&mut etl, source, 2, 2, 81));
    etl.finish(90)
}

fn run(bytes: Vec<u8>, command: &str) -> Vec<Value> {
    let shell = Shell::new();
    shell.write("trace", bytes);
    shell.ok(&format!("{command} trace")).records()
}

#[track_caller]
fn check(profiles: &[Value], case: &str) {
    let [profile] = profiles else { panic!("{case}: {} profiles", profiles.len()) };
    assert_eq!(times(profile), [80.0, 10.0, 50.0, 20.0], "{case}");
    assert_eq!((&profile["culprit"], &profile["cause"]), (&json!("Shop.Orders.PlaceAsync"), &json!("await")), "{case}");
    assert_eq!((ms_in(profile, "Shop.Orders.Print"), ms_in(profile, "(waiting for a core)")), (20.0, 5.0), "{case}");
    assert!(profile["operation"].as_str().unwrap().ends_with("/x") && profile["activity"] == "/#1874/1/1/", "{case}");
}

#[test]
fn a_request_from_each_provider_across_an_await() {
    for source in SOURCES {
        check(&run(one_request(Etl::new(8, Stacks::Inline), &[source]), "ai-hotpath"), source);
    }
    let profiles = run(one_request(Etl::new(8, Stacks::Inline), &SOURCES), "ai-hotpath");
    check(&profiles, "all at once");
    assert_eq!(profiles[0]["request_id"], "r1");
}

#[test]
fn awaits_are_followed_without_stacks_or_ends_of_continuations() {
    let mut etl = Etl::new(8, Stacks::Inline);
    request(&mut etl, "sdk", 1, 1, 0);
    for (tid, start, task) in [(1, 0, 7), (2, 30, 8)] {
        etl.samples(start..start + 10, tid, &["Shop.Orders.Validate"]);
        let event = Event { provider: TASKS, id: 10, payload: &words(&[1, 0, task, 2]), ..Event::default() };
        etl.event(tid, start + 10, event);
        etl.samples(start + 10..start + 30, tid, &["Shop.Background.Run"]);
        etl.event(tid + 1, start + 30, Event { id: 11, ..event });
    }
    request(&mut etl, "sdk", 2, 3, 60);
    let profile = &run(etl.finish(60), "ai-hotpath")[0];
    assert_eq!((times(profile), ms_in(profile, "Shop.Background.Run").round()), ([60.0, 20.0, 40.0, 0.0], 0.0));
}

#[test]
fn either_width_with_keys_compressed_and_zipped() {
    for pointer_size in [4, 8] {
        let mut etl = Etl::new(pointer_size, Stacks::Keyed);
        etl.compressed = true;
        let profiles = run(zip_of(&[("a\\b.etl", &one_request(etl, &["sdk"]))]), "ai-hotpath");
        check(&profiles, &format!("{pointer_size} bytes"));
        assert!(ms_in(&profiles[0], "ntoskrnl!?") >= 29.9);
    }
}

#[test]
fn the_files_of_a_zip_are_merged_by_time() {
    let (mut kernel, mut user) = (Etl::new(8, Stacks::Inline), Etl::new(8, Stacks::Inline));
    kernel.samples(0..30, 1, &["Shop.A.Run"]);
    user.code = std::mem::take(&mut kernel.code);
    request(&mut user, "sdk", 1, 1, 10);
    request(&mut user, "sdk", 2, 1, 20);
    let profiles = run(zip_of(&[("user.etl", &user.finish(30)), ("kernel.etl", &kernel.finish(30))]), "ai-hotpath");
    assert_eq!((times(&profiles[0]), &profiles[0]["culprit"]), ([10.0, 10.0, 0.0, 0.0], &json!("Shop.A.Run")));
}

fn no_requests() -> Vec<u8> {
    let mut etl = Etl::new(8, Stacks::Keyed);
    etl.samples(0..300, 1, &["Shop.A.Run"]);
    etl.off_cpu(300..400, 0, 1, &["Shop.A.Run", "System.Threading.Thread.Sleep"]);
    etl.off_cpu(0..400, 0, 2, &["Shop.Idle.Park", "System.Threading.Thread.Sleep"]);
    etl.event(1, 400, Event { provider: RUNTIME, id: 80, payload: &utf16(&["Shop.Oops"]), ..Event::default() });
    let thrower = etl.code.stack(&["Shop.A.Run"])[0].to_le_bytes();
    etl.event(1, 400, Event { provider: RUNTIME, id: 82, payload: &[[0; 8], thrower].concat(), ..Event::default() });
    etl.finish(400)
}

#[test]
fn with_no_requests_it_is_the_whole_process() {
    let profile = &run(no_requests(), "ai-hotpath --pid 1874")[0];
    assert_eq!(json!([profile["operation"], profile["cpu_ms"], profile["blocked_ms"]]), json!(["w3wp", 300.0, 100.0]));
    let part = &run(no_requests(), "ai-hotpath --from 250ms --to 320ms")[0];
    assert_eq!((ms_in(part, "CPU_TIME").round(), ms_in(part, "BLOCKED_TIME")), (50.0, 20.0));
    assert_eq!(
        run(no_requests(), "ai-inspect")[0]["exceptions"]["by_method"],
        json!([{"name": "Shop.A.Run", "count": 1}])
    );
}

#[test]
fn a_request_that_is_not_there_is_never_guessed() {
    let shell = Shell::new();
    shell.write("trace", no_requests());
    let ran = shell.exits(1, r#"echo '{"kind":"request","request_id":"r1","path":"trace"}' | ai-hotpath"#);
    assert_eq!(ran.says("ask the service").stdout, "");
    shell.exits(1, "ai-hotpath --pid 7 trace").says("1874 (w3wp)");
}

#[test]
fn damage_is_labelled_and_other_codecs_are_refused() {
    let (shell, whole) = (Shell::new(), no_requests());
    shell.write("cut", &whole[..whole.len() / 2]);
    assert!(shell.ok("ai-hotpath cut").records()[0]["partial"].as_str().unwrap().contains("cut short after byte"));

    let mut etl = Etl::new(8, Stacks::Inline);
    etl.compressed = true;
    let (second_buffer, mut bytes) = (etl.written.len(), one_request(etl, &[]));
    bytes[44] = 4;
    shell.write("huffman", &bytes);
    shell.exits(1, "ai-hotpath huffman").says("XPRESS Huffman");
    bytes[second_buffer..][..4].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
    shell.write("huge", &bytes);
    shell.exits(1, "ai-hotpath huge").says("past the limit of 16 MiB");
}
