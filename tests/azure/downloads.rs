//! One download, under faults.

use fake_azure::{Fault, Reply};

use super::*;

const FETCH: &str = "ai-list | ai-fetch -v -o out";

/// The `Range` of each call that a download took, when its first calls meet `faults`.
fn ranges_after(faults: impl IntoIterator<Item = Fault>, flags: &str) -> Vec<String> {
    let lab = Lab::filler(1);
    faults.into_iter().for_each(|fault| lab.fake.fail("blob", 1, fault));
    let ran = lab.ok(&format!("{FETCH} {flags}"));
    lab.assert_saved(&ran, 1);
    assert_no_secret(&(ran.stdout + &ran.stderr));
    let calls = lab.fake.calls("blob");
    assert!(calls.iter().all(|call| call.header("range").is_empty() == call.header("if-match").is_empty()));
    calls.iter().map(|call| call.header("range").into()).collect()
}

#[test]
fn a_cut_download_resumes_for_as_long_as_it_gains() {
    let cuts = vec![Fault::CutAfter(3000); 3];
    assert_eq!(ranges_after(cuts, "--retries 1"), ["", "bytes=3000-", "bytes=6000-", "bytes=9000-"]);
}

#[test]
fn a_stalled_download_resumes() {
    assert_eq!(ranges_after([Fault::StallAfter(3000)], "--call-timeout 2s").last().unwrap(), "bytes=3000-");
}

#[test]
fn an_expired_url_is_asked_for_again_and_the_download_goes_on() {
    assert_eq!(
        ranges_after([Fault::CutAfter(3000), Fault::expire_signatures()], ""),
        ["", "bytes=3000-", "bytes=3000-"]
    );
}

#[test]
fn a_blob_that_changed_is_started_over() {
    let change = Fault::change(|world| world.newest().blob = b"PK, but shorter".to_vec().into());
    assert_eq!(ranges_after([Fault::CutAfter(3000), change], ""), ["", "bytes=3000-", ""]);
}

#[test]
fn wrong_bytes_are_caught_even_in_a_resumed_part() {
    assert_eq!(ranges_after([Fault::CutAfter(3000), Fault::Corrupt], ""), ["", "bytes=3000-", ""]);
    let wrong_part = Reply::text(206, "x").header("Content-Range", "bytes 19999-19999/20000");
    assert_eq!(ranges_after([Fault::CutAfter(3000), Fault::Reply(wrong_part)], ""), ["", "bytes=3000-", ""]);
}

#[test]
fn what_is_not_the_trace_is_never_saved() {
    for (fault, cause) in [
        (Fault::Corrupt, "MD5"),
        (Fault::CutAfter(0), "connection broke"),
        (Fault::Reply(Reply::empty(200)), "empty"),
        (Fault::Reply(Reply::text(200, "<!DOCTYPE html><p>Sign in")), "web page"),
        (Fault::Reply(Reply::text(200, "Sign in").header("Content-Type", "text/html")), "web page"),
        (Fault::expire_signatures(), "AuthenticationFailed"),
        (Fault::status(404), "expired"),
    ] {
        let lab = Lab::filler(1);
        lab.fake.fail("blob", ALWAYS, fault);
        assert_no_secret(&lab.exits(1, &format!("{FETCH} --retries 1")).says(cause).stderr);
        assert_eq!(lab.files("out").len(), 0, "{cause}");
    }
}
