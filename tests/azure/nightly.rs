//! The scripts.

use fake_azure::Fault;

use super::*;

const NIGHTLY: &str = r#""$SCRIPTS/nightly.sh" 'my archive'"#;

fn reports(lab: &Lab) -> Vec<String> {
    let pages = lab.files("my archive/reports").into_iter().filter(|name| name.ends_with(".html"));
    pages.map(|name| fs::read_to_string(lab.path("my archive/reports").join(name)).unwrap()).collect()
}

#[test]
fn nightly_is_silent_on_success_and_reports_each_trace_once() {
    let lab = Lab::filler(1);
    lab.fake.world().newest().load_recording("shop-net8-classic");
    lab.fake.fail("blob", 1, Fault::status(404));
    lab.exits(1, NIGHTLY).says("expired");
    for _ in 0..2 {
        let ran = lab.ok(NIGHTLY);
        assert_eq!(ran.stdout + &ran.stderr, "");
        assert!(matches!(&reports(&lab)[..], [page] if page.contains("AuthorisePaymentAsync")));
    }
    assert_eq!((lab.count("blob"), lab.files("my archive").len()), (2, 3));
    lab.exits(1, &format!("FAKE_AZ_ERROR='az login' {NIGHTLY}")).says("not signed in");
}

#[test]
fn nightly_covers_what_a_killed_run_saved_and_names_a_damaged_trace_once() {
    let lab = Lab::filler(2);
    lab.fake.world().newest().load_recording("shop-net8-classic");
    lab.ok("ai-list | ai-fetch -o 'my archive'");
    lab.exits(1, NIGHTLY).says("web-1");
    lab.ok(NIGHTLY);
    assert_eq!(reports(&lab).len(), 1);
}

#[test]
fn the_demos_tour_finds_the_culprit() {
    Lab::shop()
        .ok(r#"bash "$SCRIPTS/demo.sh" --in-the-fake"#)
        .shows("culprit is Shop.Checkout.AuthorisePaymentAsync")
        .shows("Shop.Stock.ReserveItem");
}
