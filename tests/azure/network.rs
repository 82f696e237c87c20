//! Company networks: a private CA, and proxies.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use super::*;

/// A proxy that tunnels only to loopback. It reports the head of each CONNECT.
fn start_proxy() -> (u16, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (report, heads)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let target = head.strip_prefix("CONNECT 127.0.0.1:").unwrap().split(' ').next().unwrap().parse().unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", target)).unwrap();
            report.send(head).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from_client, &mut to_server));
            thread::spawn(move || io::copy(&mut server, &mut client));
        }
    });
    (port, heads)
}

#[test]
#[cfg(target_os = "linux")] // elsewhere the system's store ignores SSL_CERT_FILE
fn https_works_with_the_systems_store_and_only_with_it() {
    let (lab, stranger) = (Lab::new(World { https: true, ..filler(4) }), Lab::filler(1));
    lab.fake.fail("blob", 1, fake_azure::Fault::CutAfter(5000));
    lab.assert_saved(&lab.ok("ai-list --app shop-insights | ai-fetch"), 4);
    lab.write("other.pem", stranger.ok("cat $SSL_CERT_FILE").stdout);
    let calls = lab.count("");
    lab.exits(1, "SSL_CERT_FILE=other.pem ai-list").says("add that CA");
    assert_eq!(lab.count(""), calls);
}

#[test]
#[cfg(target_os = "linux")]
fn https_goes_through_the_proxy_unless_no_proxy_says_not() {
    let (lab, (port, heads)) = (Lab::new(World { https: true, ..filler(1) }), start_proxy());
    let proxy = format!("export HTTPS_PROXY=http://me:hunter2@127.0.0.1:{port};");
    let ran = lab.ok(&format!("{proxy} ai-list | ai-fetch -v"));
    let tunnels: Vec<String> = heads.try_iter().collect();
    assert!(tunnels.len() == 3 && tunnels.iter().all(|head| head.contains("Basic bWU6aHVudGVyMg==")), "{tunnels:?}");
    assert!(!ran.stderr.contains("hunter2"));
    lab.ok(&format!("{proxy} NO_PROXY='corp.example, 127.0.0.1' ai-list"));
    assert_eq!(heads.try_iter().count(), 0);
    lab.exits(1, "https_proxy=127.0.0.1:9 ai-list --retries 0").says("HTTPS_PROXY");
}

#[test]
fn plain_http_is_never_proxied() {
    let (lab, (port, heads)) = (Lab::filler(1), start_proxy());
    lab.ok(&format!("p=http://127.0.0.1:{port}; ALL_PROXY=$p HTTP_PROXY=$p HTTPS_PROXY=$p ai-list"));
    assert_eq!(heads.try_iter().count(), 0);
    lab.exits(2, "AIPROF_ARM_URL=ftp://127.0.0.1:9 ai-list").says("loopback only");
}
