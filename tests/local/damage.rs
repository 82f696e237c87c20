//! Files that are misnamed, cut short or no trace at all.

use std::{
    fs,
    io::{Cursor, Read, Write},
};

use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{ms_in, number};
use crate::support::{Shell, fixture};

fn zipped() -> Vec<u8> {
    fs::read(fixture("shop-net8-classic.nettrace.zip")).unwrap()
}

fn unzipped() -> Vec<u8> {
    let mut bytes = Vec::new();
    ZipArchive::new(Cursor::new(zipped())).unwrap().by_index(0).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn the_content_counts_and_not_the_name() {
    let shell = Shell::new();
    shell.write("trace.etl.zip", zipped());
    shell.write("trace", unzipped());
    shell.write("trace.nettrace", zip_of(&[("notes.nettrace", b"hello"), ("a\\b.txt", &unzipped())]));
    let summaries = shell.ok("ai-inspect trace.etl.zip trace trace.nettrace").records();
    assert_eq!(summaries.len(), 3);
    for summary in &summaries {
        assert!(summary["format"] == "nettrace" && summary["partial"].is_null());
        assert_eq!(summary["total_events"], summaries[0]["total_events"]);
    }
}

#[test]
fn a_file_cut_short_keeps_its_complete_blocks() {
    let shell = Shell::new();
    for whole in [zipped(), unzipped()] {
        shell.write("cut", &whole[..whole.len() / 2]);
        let ran = shell.ok("ai-hotpath -q --all cut").says("cut short after byte").says("the rundown");
        let profiles = ran.records();
        assert!(profiles.len() > 150 && profiles.iter().all(|profile| profile["partial"].is_string()));
        // Without names, a request is still charged no more than its own time.
        let slowest = &profiles[0];
        assert!(ms_in(slowest, "(unknown code)") > 0.0);
        assert!(number(&slowest["await_ms"]) < 110.0, "{slowest}");
        assert!(number(&slowest["await_ms"]) > 85.0 && number(&slowest["blocked_ms"]) > 25.0, "{slowest}");
    }
}

#[test]
fn a_cut_at_any_byte_gives_a_partial_result_or_a_reason() {
    let shell = Shell::new();
    for whole in [zipped(), unzipped()] {
        for length in (0..200).step_by(7).chain([1_000, 5_000, 200_000]) {
            shell.write("cut", &whole[..length]);
            let ran = shell.run("ai-inspect cut");
            match ran.status {
                Some(0) => assert!(ran.records()[0]["partial"].is_string(), "{length}"),
                status => assert!(status == Some(1) && ran.stderr.contains("; "), "{length}: {}", ran.stderr),
            }
        }
    }
}

#[test]
fn a_zip_that_lost_only_its_directory_is_whole() {
    let (shell, whole) = (Shell::new(), zipped());
    shell.write("cut", &whole[..whole.len() - 30]);
    assert!(shell.ok("ai-inspect cut").records()[0]["partial"].is_null());
}

#[test]
fn a_wrong_checksum_is_reported() {
    let (shell, mut bytes) = (Shell::new(), zipped());
    let directory = bytes.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap();
    bytes[directory + 16] ^= 1;
    shell.write("bad", bytes);
    shell.ok("ai-hotpath bad").says("checksum is wrong");
}

#[test]
fn what_is_no_trace_is_refused_by_name() {
    let trace = unzipped();
    let patched = |at: usize, value: u32| [&trace[..at], &value.to_le_bytes(), &trace[at + 4..100_000]].concat();
    let first_block_size = trace.windows(13).position(|name| name == b"MetadataBlock").unwrap() + 14;
    let mut bomb = zip_of(&[("a", &trace[..100_000])]);
    let directory = bomb.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap();
    bomb[directory + 24..][..4].copy_from_slice(&4_000_000_000_u32.to_le_bytes());

    let shell = Shell::new();
    for (bytes, reason) in [
        (Vec::new(), "the file is empty"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>Sign in</title>".to_vec(), "sign-in"),
        (b"\xd0\xcf\x11\xe0 and so on".to_vec(), "OLE compound file"),
        (b"Nettrace\0\0\0\0\x07\0\0\0\0\0\0\0".to_vec(), "nettrace version 7"),
        (patched(35, 2), "netperf version 2"),
        (patched(first_block_size, 3_000_000_000), "past the limit of 16 MiB"),
        (bomb, "past the limit of 1 GiB"),
        ([b"PK\x03\x04", &trace[100..99_000]].concat(), "damaged zip"),
        (zip_of(&[(&"n".repeat(60_000), b"")]), "nnn … nnn"),
        (zip_of(&[("readme.txt", b"hello")]), "holds no trace (readme.txt)"),
        (zip_of(&[("a", &trace[..1000]), ("b", &trace[..1000])]), "several traces (a, b)"),
    ] {
        shell.write("bad", bytes);
        assert_eq!(shell.exits(1, "ai-hotpath bad").says(reason).stdout, "");
    }
    // One bad file does not stop the others.
    assert_eq!(shell.exits(1, &format!("ai-inspect missing {}", super::SHOP)).says("missing").records().len(), 1);
}
