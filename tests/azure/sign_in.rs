use fake_azure::{APP_ID, Fault, Reply};
#[cfg(unix)]
use fake_azure::{CLIENT_SECRET, TENANT};

use super::*;

#[test]
fn a_token_record_carries_the_app_and_serves_the_next_tool() {
    let lab = Lab::filler(2);
    let token = &lab.ok("ai-token --app shop-insights | tee token").records()[0];
    assert_eq!((text(&token["audience"]), text(&token["app_id"])), ("dataplane", APP_ID));
    assert!(text(&token["expires_on"]).parse::<Timestamp>().unwrap() > Timestamp::now());

    let before = lab.fake.sign_ins().len();
    let listed = lab.ok("unset AIPROF_APP; ai-list <token");
    assert_eq!((listed.records().len(), lab.fake.sign_ins().len()), (2, before));
    assert_no_secret(&listed.stdout);
    assert!(lab.ok("ai-token --raw --audience arm").stdout.starts_with("fake-token,"));
}

#[test]
fn tokens_in_the_environment_serve_a_whole_script() {
    let lab = Lab::filler(6);
    let ran = lab.ok("export AIPROF_TOKENS=$(ai-token --all); ai-list --app shop-insights | ai-resolve | ai-fetch");
    lab.assert_saved(&ran, 6);
    assert_eq!(lab.fake.sign_ins().len(), 3);
    assert_no_secret(&lab.exits(2, "AIPROF_TOKENS=$(ai-token --raw) ai-list").says("ai-token --all").stderr);
    assert_no_secret(&lab.exits(1, "ai-token --raw | ai-fetch").stderr);
}

#[test]
fn a_given_token_that_has_expired_gives_way_to_a_sign_in() {
    let lab = Lab::filler(2);
    let token = r#"{"kind":"token","audience":"dataplane","access_token":"x","expires_on":"2020-01-01T00:00:00Z"}"#;
    let stale = format!("AIPROF_TOKENS='{token}'");
    assert_eq!(lab.ok(&format!("{stale} ai-list")).records().len(), 2);
    lab.exits(1, &format!("{stale} PATH=$TOOLS ai-list")).says("has expired");
}

#[test]
fn each_way_to_fail_has_its_own_message() {
    let lab = Lab::filler(2);
    lab.exits(1, r#"FAKE_AZ_ERROR="Please run 'az login' to setup account." ai-list"#).says("not signed in");
    lab.exits(1, "PATH=$TOOLS ai-list").says("(az) is not on PATH");
    lab.exits(1, "FAKE_AZ_ERROR='AADSTS50020: no such user in the tenant' ai-token").says("wrong tenant");
    lab.exits(1, "ai-list --app 99999999-7a41-4c8b-9e36-0b8f6a2d4c11").says("no access to this app");
    lab.exits(1, "FAKE_AZ_SECONDS=600 ai-token --call-timeout 50ms").says("az did not answer");
    lab.exits(1, "AZURE_CLIENT_SECRET=x ai-token").says("AZURE_TENANT_ID is not set");
    lab.fake.fail(
        "arm",
        ALWAYS,
        Fault::Reply(Reply::error(401, "InvalidAuthenticationTokenTenant", "Not that issuer.")),
    );
    lab.exits(1, "ai-list apps").says("wrong tenant");
}

#[test]
#[cfg(unix)]
fn an_odd_answer_from_az_is_not_quoted() {
    let lab = Lab::filler(1);
    for answer in [r#"{"accessToken":"fake-token","tokenType":"Bearer"}"#, r#""fake-token""#, "fake-token"] {
        lab.write("answer", answer);
        let install = r#"printf '#!/bin/sh\ncat "%s/answer"' "$PWD" >az; chmod +x az;"#;
        assert_no_secret(&lab.exits(1, &format!("{install} PATH=$PWD:$PATH ai-token")).says("az").stderr);
    }
}

#[test]
fn being_signed_out_is_spelled_out_once_for_a_batch() {
    let lab = Lab::filler(6);
    let ran = lab.exits(1, "ai-list | FAKE_AZ_ERROR='az login' ai-fetch");
    assert_eq!((ran.stderr.matches("not signed in").count(), ran.stderr.lines().count()), (1, 6), "{}", ran.stderr);
}

#[test]
#[cfg(target_os = "linux")] // elsewhere the system's store ignores SSL_CERT_FILE
fn identities_come_from_the_usual_variables() {
    let lab = Lab::filler(2);
    lab.write("federated", CLIENT_SECRET);
    let client = format!("AZURE_TENANT_ID={TENANT} AZURE_CLIENT_ID=app PATH=$TOOLS");
    let managed = format!("IDENTITY_ENDPOINT={}/msi/token IDENTITY_HEADER={CLIENT_SECRET}", lab.fake.url("login"));
    for (variables, how) in [
        (format!("{client} AZURE_CLIENT_SECRET={CLIENT_SECRET}"), "client_secret"),
        (format!("{client} AZURE_FEDERATED_TOKEN_FILE=federated"), "client_assertion"),
        (format!("{managed} AIPROF_CREDENTIAL=managed-identity HTTPS_PROXY=http://127.0.0.1:9"), "managed identity"),
        (managed.clone(), "az"),
    ] {
        let before = lab.fake.sign_ins().len();
        lab.fake.fail("ingested", 1, Fault::ExpireTokens);
        assert_no_secret(&lab.ok(&format!("{variables} ai-list -v")).stderr);
        let sign_ins = &lab.fake.sign_ins()[before..];
        assert!(sign_ins.len() == 2 && sign_ins.iter().all(|line| line.starts_with(how)), "{sign_ins:?}");
    }
    lab.exits(1, &format!("{client} AZURE_CLIENT_SECRET=mistyped ai-token")).says("AADSTS7000215");
    for status in [200, 400] {
        lab.fake.fail(
            "login",
            1,
            Fault::Reply(Reply::text(status, r#"{"access_token":"fake-token","expires_in":"fake-token"}"#)),
        );
        assert_no_secret(&lab.exits(1, &format!("{client} AZURE_CLIENT_SECRET={CLIENT_SECRET} ai-token")).stderr);
    }
    lab.exits(1, &format!("{client} AZURE_CLIENT_SECRET={CLIENT_SECRET} ai-token --tenant other")).says("wrong tenant");
}

#[test]
fn each_cloud_has_its_own_audiences_and_keeps_its_tokens() {
    let lab = Lab::filler(2);
    lab.ok("ai-token --all --cloud usgov; AIPROF_CLOUD=china ai-token --all --tenant contoso");
    let asked = lab.fake.sign_ins().join("\n");
    for scope in [
        "azure.us/",
        "insights.us/",
        "usgovcloudapi.net/",
        "services.azure.cn/",
        "insights.azure.cn/",
        "chinacloudapi.cn/",
    ] {
        assert!(asked.contains(scope), "no {scope} in {asked}");
    }
    assert!(asked.contains("--tenant contoso"));
    lab.ok("ai-list --cloud china");
    lab.exits(2, "AIPROF_TOKENS=$(ai-token --cloud usgov) ai-list").says("for the usgov cloud");
}
