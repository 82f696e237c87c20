//! Downloading a blob from its signed URL, whole or not at all.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    sync::mpsc,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use fast_md5::Md5;
use ureq::{
    Body,
    http::{Method, Response},
};
use url::Url;

use crate::{
    Azure, Error, ErrorKind, Result,
    client::MOST_REDIRECTS,
    http::{Attempt, Fault, Request, Retry, header, redirect},
};

pub(crate) const DOWNLOAD: &str = "the download";
const CHUNK_BYTES: usize = 128 << 10;
const FLUSH_BYTES: u64 = 32 << 20;
/// How far the disk may run ahead of the checksum.
const CHUNKS_IN_FLIGHT: usize = 32;

/// Hears how many bytes are saved, and of how many.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

/// What the first reply said of the blob, and how much of it is on disk.
#[derive(Default)]
struct Transfer {
    etag: Option<String>,
    length: Option<u64>,
    checksum: Option<(Vec<u8>, Md5)>,
    saved: u64,
}

impl Azure {
    /// Fills `file` and returns its length. `sign` gives a URL for the blob, and is asked again if that expires.
    pub(crate) fn download_blob(&self, sign: &dyn Fn() -> Result<Url>, file: &File, progress: Progress) -> Result<u64> {
        let (mut url, mut redirects) = (sign()?, 0);
        let (mut transfer, mut furthest) = (Transfer::default(), 0);
        let mut retry = Retry::new(self.http.policy);
        let mut refusals = 0;
        loop {
            let request = transfer.request(&url);
            let fault = match self.http.attempt(&request, &retry, None) {
                Ok(response) => match (response.status().as_u16(), response) {
                    (200 | 206, response) => match transfer.receive(response, file, progress) {
                        Ok(()) => return Ok(transfer.saved),
                        Err(fault) => fault,
                    },
                    (412 | 416, _) => transfer.start_over("the blob changed"),
                    (401 | 403, _) if refusals < 3 => {
                        (url, refusals) = (sign()?, refusals + 1);
                        continue;
                    }
                    (status, response) => match redirect(&url, status, response.headers()) {
                        Some(target) if redirects < MOST_REDIRECTS => {
                            (url, redirects) = (target, redirects + 1);
                            continue;
                        }
                        _ => return Err(refusal(request.host(), &response)),
                    },
                },
                Err(fault) => fault,
            };
            // A download that gets further each time will end, so only failures in a row count.
            if transfer.etag.is_some() && transfer.saved > furthest {
                (furthest, refusals, retry) = (transfer.saved, 0, Retry::new(self.http.policy));
            }
            retry.wait_after(&request, fault)?;
        }
    }
}

impl Transfer {
    fn request(&self, url: &Url) -> Request<'static> {
        let request = Request::new(DOWNLOAD, Method::GET, url.clone()).header("accept-encoding", "identity");
        match &self.etag {
            Some(etag) if self.saved > 0 => {
                request.header("range", format!("bytes={}-", self.saved)).header("if-match", etag)
            }
            _ => request,
        }
    }

    fn start_over(&mut self, cause: &str) -> Fault {
        *self = Transfer::default();
        Fault::Broken(cause.into())
    }

    fn receive(&mut self, response: Response<Body>, mut file: &File, progress: Progress) -> Attempt<()> {
        let (head, body) = response.into_parts();
        let field = |name| header(&head.headers, name);
        if head.status == 206 {
            let range = field("content-range").and_then(|range| range.strip_prefix("bytes ")?.split_once('-'));
            let total = range.and_then(|(_, rest)| rest.split_once('/')?.1.parse().ok());
            let same_blob = field("etag").is_none_or(|etag| Some(etag) == self.etag.as_deref());
            let fits = range.is_some_and(|(first, _)| first.parse() == Ok(self.saved));
            if !same_blob || !fits || self.length.is_some_and(|length| Some(length) != total) {
                return Err(self.start_over("the wrong part of the blob came"));
            }
            self.length = total;
        } else {
            let md5 = field("content-md5").or(field("x-ms-blob-content-md5"));
            *self = Transfer {
                etag: field("etag").map(String::from),
                length: body.content_length(),
                checksum: md5.and_then(|md5| BASE64_STANDARD.decode(md5).ok()).map(|md5| (md5, Md5::new())),
                saved: 0,
            };
            file.set_len(0).and_then(|()| file.rewind()).map_err(disk_fault)?;
            if body.mime_type() == Some("text/html") {
                return Err(not_a_trace("a web page"));
            }
        }
        self.copy(body.into_reader(), file, progress)?;
        if self.saved == 0 {
            return Err(not_a_trace("an empty reply"));
        }
        if self.length.is_some_and(|length| length != self.saved) {
            return Err(Fault::Broken("the blob was cut short".into()));
        }
        match self.checksum.take().map(|(expected, md5)| md5.finalize()[..] == expected) {
            Some(false) => Err(self.start_over("what came does not match the blob's MD5")),
            _ => Ok(()),
        }
    }

    /// The checksum and the flush to disk are each about as slow as a fast network, so they have threads of their own.
    fn copy(&mut self, mut body: impl Read, mut file: &File, progress: Progress) -> Attempt<()> {
        let Transfer { checksum, saved, length, .. } = self;
        let hashing = checksum.is_some();
        thread::scope(|scope| {
            let (to_hash, filled) = mpsc::sync_channel::<(Vec<u8>, usize)>(CHUNKS_IN_FLIGHT);
            let (to_reuse, spare) = mpsc::channel();
            let hashed = to_reuse.clone();
            scope.spawn(move || {
                for (chunk, count) in filled {
                    checksum.iter_mut().for_each(|(_, md5)| md5.update(&chunk[..count]));
                    _ = hashed.send(chunk);
                }
            });
            let (to_flush, due) = mpsc::sync_channel(1);
            let flusher = scope.spawn(move || due.iter().try_for_each(|()| file.sync_data()));
            let mut fill = || loop {
                let mut chunk = spare.try_recv().unwrap_or_else(|_| vec![0; CHUNK_BYTES]);
                let count = body.read(&mut chunk).map_err(ureq::Error::from)?;
                if count == 0 {
                    return Ok(());
                }
                if *saved == 0 && is_markup(&chunk[..count]) {
                    return Err(not_a_trace("a web page"));
                }
                file.write_all(&chunk[..count]).map_err(disk_fault)?;
                *saved += count as u64;
                if *saved % FLUSH_BYTES < count as u64 {
                    _ = to_flush.try_send(());
                }
                progress(*saved, *length);
                if hashing { _ = to_hash.send((chunk, count)) } else { _ = to_reuse.send(chunk) }
            };
            let outcome = fill();
            drop(to_flush);
            // A network file system may not say that it is full until it is flushed.
            flusher.join().expect("the flush panicked").and_then(|()| file.sync_data()).map_err(disk_fault)?;
            outcome
        })
    }
}

fn is_markup(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    let opens = |tag: &&str| start.get(..tag.len()).is_some_and(|head| head.eq_ignore_ascii_case(tag.as_bytes()));
    ["<!doctype", "<html", "<?xml"].iter().any(opens)
}

fn not_a_trace(what: &str) -> Fault {
    let next = "a proxy or a network's sign-in page may be in the way, so check HTTPS_PROXY and try again";
    Fault::Fatal(ErrorKind::Malformed.error(format!("the download got {what}, not a trace; {next}")))
}

fn disk_fault(error: io::Error) -> Fault {
    Fault::Fatal(ErrorKind::Disk.error(format!("cannot write the file: {error}; make room, or choose another -o")))
}

/// It quotes only the error's code, since storage puts the signature in the message.
fn refusal(host: &str, response: &Response<Body>) -> Error {
    let status = response.status().as_u16();
    let code = header(response.headers(), "x-ms-error-code").map(|code| format!(" ({code})")).unwrap_or_default();
    let (kind, next) = match status {
        404 | 410 => (ErrorKind::NotFound, "the trace has expired"),
        401 | 403 => (ErrorKind::Denied, "a fresh URL did not help, so check the storage account's firewall"),
        _ => (ErrorKind::Rejected, "try again later"),
    };
    kind.error(format!("the download got {status}{code} from {host}; {next}")).with_status(status)
}
