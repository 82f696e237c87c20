use fake_azure::{Fault, Reply, SITE_ID, Session, TENANT, connection_string};
use serde_json::{Map, json};

use super::*;

const ENABLE: &str = "ai-profiler enable -v --site $SITE --yes";
const FEATURE: &str = "APPINSIGHTS_PROFILERFEATURE_VERSION";
const CONNECTION: &str = "APPLICATIONINSIGHTS_CONNECTION_STRING";
const ELSEWHERE: &str = "99999999-2222-3333-4444-555555555555";

fn with_settings(settings: Value) -> Lab {
    let lab = Lab::filler(2);
    lab.fake.world().site.settings = serde_json::from_value(settings).unwrap();
    lab
}

fn settings(lab: &Lab) -> Value {
    lab.fake.world().site.settings.clone().into()
}

fn writes(lab: &Lab) -> usize {
    lab.count("arm PUT") + lab.count("arm PATCH")
}

/// Each check's verdict, by name.
fn verdicts(ran: &Ran) -> Value {
    let checks = ran.records()[0]["checks"].as_array().unwrap().clone();
    checks.iter().map(|check| (text(&check["name"]).into(), check["ok"].clone())).collect::<Map<_, _>>().into()
}

#[test]
fn status_tells_the_three_states_apart() {
    let lab = Lab::filler(2);
    lab.ok("ai-profiler status").shows(r#""state":"active","sessions":2,"samples":6"#);
    lab.fake.world().sessions.iter_mut().for_each(|session| session.samples.clear());
    lab.ok("ai-profiler status").shows(r#""state":"no_samples""#).shows("will not help");
    lab.fake.world().newest().start -= SignedDuration::from_hours(99);
    lab.fake.world().newest().start -= SignedDuration::from_hours(99);
    lab.ok("ai-profiler status").shows("not for over a day");
    lab.fake.world().sessions.clear();
    lab.ok("ai-profiler status").shows(r#""state":"off""#).shows("ai-profiler enable");
}

#[test]
fn status_checks_the_site() {
    let lab = with_settings(json!({ CONNECTION: format!("InstrumentationKey={ELSEWHERE}") }));
    let mut world = lab.fake.world();
    (world.site.always_on, world.site.tier, world.site.web_job) = (false, "Free", Some("Stopped"));
    drop(world);
    let wrong = json!({ "connection": false, "settings": false, "always_on": false, "tier": false, "webjob": false });
    assert_eq!(verdicts(&lab.ok("ai-profiler status --site $SITE")), wrong);

    lab.fake.fail("appsettings/list", ALWAYS, Fault::status(403));
    let ran = lab.ok("ai-profiler status --site $SITE").shows("config/list/action");
    assert_eq!((&verdicts(&ran)["settings"], &verdicts(&ran)["tier"]), (&Value::Null, &false.into()));
    lab.exits(1, "ai-profiler status --site ${SITE}2").says("not found");
}

#[test]
fn enable_keeps_every_other_setting_and_writes_only_once() {
    let lab =
        with_settings(json!({ "DB_PASSWORD": "keep-me-private", "Empty": "", FEATURE.to_lowercase(): "disabled" }));
    lab.fake.world().site.always_on = false;
    lab.fake.world().site.web_job = Some("Running");
    lab.exits(2, "yes | ai-profiler enable --site $SITE").says("restart").says(FEATURE).says("--yes");
    assert_eq!(writes(&lab), 0);

    let ran = lab.ok(ENABLE);
    assert!(verdicts(&ran).as_object().unwrap().values().all(|ok| ok == true), "{}", ran.stdout);
    assert_no_secret(&(ran.stdout + &ran.stderr));
    let expected = json!({
        "DB_PASSWORD": "keep-me-private", "Empty": "", FEATURE.to_lowercase(): "1.0.0",
        CONNECTION: connection_string(), "DiagnosticServices_EXTENSION_VERSION": "~3",
    });
    assert_eq!((settings(&lab), writes(&lab)), (expected, 2));
    lab.ok(ENABLE).says("nothing was changed");
    assert_eq!(writes(&lab), 2);
}

#[test]
fn enable_never_repoints_a_site() {
    for theirs in [
        json!({ CONNECTION.to_lowercase(): format!("InstrumentationKey={ELSEWHERE}") }),
        json!({ "APPINSIGHTS_INSTRUMENTATIONKEY": ELSEWHERE }),
        json!({ CONNECTION: connection_string().replace(APP_ID, ELSEWHERE) }),
    ] {
        let lab = with_settings(theirs);
        lab.exits(1, ENABLE).says("another app");
        assert_eq!(writes(&lab), 0);
    }
    let reference = "@Microsoft.KeyVault(VaultName=v;SecretName=s)";
    let lab = with_settings(json!({ CONNECTION: reference }));
    lab.ok(ENABLE).says("left as it is");
    assert_eq!((&settings(&lab)[CONNECTION], &settings(&lab)[FEATURE]), (&reference.into(), &"1.0.0".into()));
}

#[test]
fn enable_writes_nothing_that_it_could_not_read() {
    for reply in [Reply::empty(200), Reply::json(200, json!({})), Reply::error(403, "AuthorizationFailed", "No.")] {
        let lab = Lab::filler(2);
        lab.fake.fail_after(1, "appsettings/list", 1, Fault::Reply(reply));
        lab.exits(1, ENABLE);
        assert_eq!(writes(&lab), 0);
    }
}

#[test]
fn enable_keeps_a_setting_that_came_meanwhile_and_verifies_its_write() {
    let lab = Lab::filler(2);
    lab.fake.fail("config/web", 1, Fault::change(|world| _ = world.site.settings.insert("NEW".into(), "1".into())));
    lab.ok(ENABLE);
    assert_eq!(settings(&lab)["NEW"], "1");

    let lab = Lab::filler(2);
    lab.fake.fail("PUT", 1, Fault::Reply(Reply::json(200, json!({}))));
    lab.exits(1, ENABLE).says("not as written").says(FEATURE);
    lab.fake.fail("PUT", 1, Fault::Reply(Reply::error(400, "BadRequest", "keep-me-private is too long")));
    assert_no_secret(&lab.exits(1, ENABLE).says("BadRequest").stderr);
}

#[test]
fn enable_handles_slots_linux_and_small_plans() {
    let lab = Lab::filler(2);
    lab.fake.world().site.linux = true;
    lab.exits(1, ENABLE).says("Azure.Monitor.OpenTelemetry.Profiler").says("AddAzureMonitorProfiler()");
    lab.fake.world().site.linux = false;
    lab.fake.world().site.tier = "Dynamic";
    lab.exits(1, ENABLE).says("Basic or above");
    assert_eq!(writes(&lab), 0);
    lab.fake.world().site.tier = "Basic";
    lab.fake.world().site.id = format!("{SITE_ID}/slots/staging");
    lab.ok("ai-profiler enable --yes --site https://portal.azure.com/#resource$SITE/slots/staging/appServices");
    assert_eq!(lab.count("PUT /slots/staging/config/appsettings"), 1);
}

#[test]
fn now_waits_for_the_new_trace_and_then_for_its_ids() {
    let lab = Lab::filler(2);
    let mut session = Session {
        indexed: false,
        samples: Vec::new(),
        ..Session::filler(5, Timestamp::now().round(jiff::Unit::Second).unwrap())
    };
    session.blob = fs::read(crate::support::fixture("shop-net10-otel.nettrace.zip")).unwrap().into();
    lab.fake.fail_after(1, "ingested", 1, Fault::change(move |world| world.sessions.push(session.clone())));
    lab.fake.fail_after(1, "query POST", 1, Fault::change(|world| world.newest().indexed = true));
    let ran = lab
        .ok("ai-profiler now | ai-fetch | ai-hotpath --limit 1")
        .says(&format!("#@{TENANT}/resource/subscriptions/"));
    assert_eq!(column(&ran.says("Profile now"), "request_id"), ["408528bb1a66ff45"]);
    assert!(lab.fake.calls("query POST").iter().all(|call| call.header("cache-control") == "no-cache"));
    assert_eq!(lab.exits(1, "ai-profiler now --timeout 100ms").says("no new trace").stdout, "");
}

#[test]
fn check_reports_what_differs_and_nothing_private() {
    let lab = Lab::shop();
    let good = lab.ok("ai-profiler check --site $SITE").shows("24 of 24");
    assert!(!good.stdout.contains("skipped") && writes(&lab) == 0, "{}", good.stdout);
    lab.fake.fail("rollups", 1, Fault::Reply(Reply::json(200, json!([{ "method": "shop" }]))));
    lab.fake.fail("Metadata", 1, Fault::Reply(Reply::json(200, json!({ "region": "shop" }))));
    lab.fake.fail("appsettings", 1, Fault::Reply(Reply::error(400, "shop", SITE_ID)));
    let bad = lab
        .exits(1, "ai-profiler check --site $SITE")
        .shows("none has function")
        .shows("no redisCacheRegion")
        .shows("HTTP 400");
    let report = (good.stdout + &bad.stdout).to_lowercase();
    assert_no_secret(&report);
    assert!(
        !["shop", "web-", "127.0", "checkout", &APP_ID[..8], &TENANT[..8]]
            .iter()
            .any(|private| report.contains(private)),
        "{report}"
    );
}
