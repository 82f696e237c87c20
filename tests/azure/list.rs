use fake_azure::Sample;

use super::*;

#[test]
fn traces_come_newest_first_and_ten_by_default() {
    let lab = Lab::shop();
    let ran = lab.ok("ai-list").says("of 24");
    assert_eq!(column(&ran, "cut"), [true; 10]);
    let all = lab.ok("ai-list traces --all");
    let times: Vec<Timestamp> = column(&all, "trigger_time").iter().map(|time| text(time).parse().unwrap()).collect();
    assert!(times.len() == 24 && times.is_sorted_by(|a, b| a > b));
    assert_eq!(column(&all, "artifact_id").iter().filter(|id| id.is_null()).count(), 18);
    assert_eq!(column(&lab.ok("ai-list --limit 2"), "cut"), [Value::Null, Value::Null]);
}

#[test]
fn filters_choose_traces_and_requests() {
    let lab = Lab::shop();
    let newest = lab.fake.world().newest().start;
    for (arguments, count) in [
        ("--role SHOP-WORKER", 4),
        ("--instance web-0", 12),
        ("--trigger cpu", 2),
        ("--since 8h", 4),
        ("--since P1D --until 2h", 6),
        (&format!("--around {}", newest.strftime("%H:%M")), 2),
        ("requests", 489 + 23 * 3),
        ("requests --role shop-worker", 12),
        ("requests --instance WEB-1 --since 2h", 3),
        ("requests --trigger cpu", 6),
        ("requests --slower-than 140ms", 6),
        ("requests --success false", 3),
        ("requests --operation CHECKOUT", 34),
        ("requests --operation 'get /checkout'", 34),
        ("requests --operation /orders", 23),
        ("requests --operation /orders/1234", 23),
        ("requests --operation order", 46),
        ("insights --role shop-web", 2),
    ] {
        assert_eq!(lab.ok(&format!("ai-list {arguments} --all")).records().len(), count, "{arguments}");
    }
    lab.exits(2, "ai-list --slower-than 1s").says("ai-list requests");
    lab.exits(2, "ai-list --since 03/04/2026").says("is not a time");
    lab.exits(2, "ai-list --since 1h --until 2h").says("before --until");
}

#[test]
fn requests_come_slowest_first_even_without_their_logged_row() {
    let records = Lab::shop().ok("ai-list requests --all").records();
    assert_eq!((text(&records[0]["request_id"]), &records[0]["duration_ms"]), ("408528bb1a66ff45", &151.137.into()));
    assert!(records.is_sorted_by(|a, b| a["duration_ms"].as_f64() >= b["duration_ms"].as_f64()));
    let unlogged: Vec<_> = records.iter().filter(|record| record["result_code"].is_null()).collect();
    assert!(matches!(unlogged[..], [one] if one["operation"] == "GET /orders/{id}" && one["duration_ms"].is_number()));
}

#[test]
fn an_empty_result_says_what_was_asked_and_what_to_try() {
    let lab = Lab::shop();
    assert_eq!(lab.ok("ai-list --role api").says(APP_ID).says("--role api").says("shop-worker").stdout, "");
    lab.ok("ai-list --since 5m").says("ai-profiler status");
    lab.ok("ai-list requests --operation nothing").says("GET /checkout");
    lab.ok("ai-list requests --slower-than 3s").says("the slowest took 151 ms");
    assert_eq!(lab.ok("ai-list -q --since 5m | ai-resolve | ai-fetch | ai-hotpath").stderr, "");
}

#[test]
fn an_id_is_found_as_a_ticket_spells_it() {
    let lab = Lab::shop();
    let (request, operation) = ("408528bb1a66ff45", "16cc50baf7736285f5f23e6bf1d1e87f");
    for id in [
        request.into(),
        format!("' {} '", operation.to_uppercase()),
        format!("00-{operation}-{request}-01"),
        format!("'|{operation}.{request}.'"),
    ] {
        assert_eq!(column(&lab.ok(&format!("ai-list requests --id {id}")), "request_id"), [request]);
    }
}

#[test]
fn an_id_that_was_never_profiled_names_requests_nearby() {
    let lab = Lab::shop();
    let like = lab.fake.world().newest().samples.iter().find(|it| it.operation == "GET /checkout").unwrap().clone();
    let timestamp = like.timestamp - SignedDuration::from_mins(20);
    lab.fake.world().unprofiled.push(Sample { request_id: "aa".into(), operation_id: "bb".into(), timestamp, ..like });
    assert_eq!(lab.ok("ai-list requests -q --id bb").says("never profiled").says("--id 408528bb1a66ff45").stdout, "");
    lab.ok("ai-list requests --id cc").says("no request with that ID was logged");
}

#[test]
fn filter_values_stay_text_in_a_query() {
    let lab = Lab::filler(2);
    let odd = "a' or 1==1 //\\\n\"; é\t";
    lab.fake.world().newest().role = odd.trim().into();
    lab.write("odd", odd);
    assert_eq!(lab.ok(r#"ai-list requests --role "$(cat odd)""#).records().len(), 3);
    for flag in ["--instance", "--id", "--operation"] {
        let ran = lab.ok(&format!(r#"ai-list requests {flag} "$(cat odd)""#));
        assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("", 1));
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    assert_eq!(Lab::shop().ok("ai-list requests --all | head -n 1").stderr, "");
}
