//! Downloads from Azurite, Microsoft's emulator of blob storage, with the fake handing out its URLs.

use std::{
    io::{self, BufRead, BufReader, Read},
    net::{Shutdown, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
};

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const ACCOUNT: &str = "aiprof";
const KEY: &[u8] = b"a key that only this test knows";
const VERSION: &str = "2021-12-02";

struct Azurite {
    process: Child,
    port: u16,
}

impl Azurite {
    fn start() -> Azurite {
        let mut process = Command::new("azurite-blob")
            .args([
                "--blobHost",
                "127.0.0.1",
                "--blobPort",
                "0",
                "--inMemoryPersistence",
                "--disableTelemetry",
                "--silent",
            ])
            .env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{}", BASE64_STANDARD.encode(KEY)))
            .stdout(Stdio::piped())
            .spawn()
            .expect("azurite-blob on PATH");
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| line.split_once("listens on http://127.0.0.1:")?.1.trim().parse().ok());
        Azurite { process, port: port.expect("Azurite to listen") }
    }
}

impl Drop for Azurite {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A URL with an account SAS that runs out in `minutes`.
fn signed_url(port: u16, path: &str, minutes: i64) -> String {
    let expiry = format!("{:.0}", Timestamp::now() + SignedDuration::from_mins(minutes));
    let signed = format!("{ACCOUNT}\nrwc\nb\nco\n\n{expiry}\n\n\n{VERSION}\n\n");
    let signature = BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY), signed.as_bytes()));
    let sas = [("sv", VERSION), ("ss", "b"), ("srt", "co"), ("sp", "rwc"), ("se", &expiry), ("sig", &signature)];
    url::Url::parse_with_params(&format!("http://127.0.0.1:{port}/{ACCOUNT}/{path}"), sas).unwrap().into()
}

/// A port that leads to `target`, and hangs up on each connection after a megabyte.
fn cutting_relay(target: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", target)).unwrap();
            let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from_client, &mut to_server));
            thread::spawn(move || {
                io::copy(&mut server.take(1 << 20), &mut client).and(client.shutdown(Shutdown::Both))
            });
        }
    });
    port
}

#[test]
#[ignore = "needs Azurite"]
fn download_resume_and_an_expired_signature() {
    let (azurite, lab) = (Azurite::start(), Lab::shop());
    let (port, blob) = (azurite.port, lab.fake.world().newest().blob.clone());
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    agent.put(signed_url(port, "traces", 60) + "&restype=container").send_empty().unwrap();
    agent.put(signed_url(port, "traces/a", 60)).header("x-ms-blob-type", "BlockBlob").send(&*blob.bytes).unwrap();

    let fetch = |folder: &str, urls: &[String]| {
        lab.fake.world().foreign_blob_urls = urls.into();
        let ran = lab.ok(&format!("ai-list --limit 1 | ai-fetch -v -o {folder}"));
        lab.assert_saved(&ran, 1);
        assert_no_secret(&ran.stderr);
        let statuses = ran.stderr.lines().filter_map(|line| line.split_once("/traces/a: ")?.1.split(' ').next());
        statuses.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(fetch("whole", &[signed_url(port, "traces/a", 60)]), "200");
    assert_eq!(fetch("resumed", &[signed_url(cutting_relay(port), "traces/a", 60)]), "200 206 206 206 206");
    assert_eq!(fetch("renewed", &[signed_url(port, "traces/a", -60), signed_url(port, "traces/a", 60)]), "403 200");
}
