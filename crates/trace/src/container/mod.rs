//! Finding the traces in a file or a zip. Names mislead, so everything goes by content.

mod source;

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use flate2::bufread::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

pub use self::source::Source;
use crate::{Error, bytes::Cursor, etl, nettrace};

const GIB: u64 = 1 << 30;
/// A two-minute trace of a busy server is around 1 GiB.
const MAX_BYTES: u64 = 64 * GIB;
/// Traces inflate 5 to 30 times. Only what inflates past 1 GiB is held to this.
const MAX_INFLATION: u64 = 200;
const MAX_MEMBERS: usize = 10_000;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Enough of a file to tell what it is.
const HEAD_BYTES: u64 = 128;

/// A plain file, or one file in a zip.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    file: PathBuf,
    offset: u64,
    stored_bytes: u64,
    deflated: bool,
    /// The length and checksum that the zip promises.
    promised: Option<(u64, u32)>,
}

/// What a file holds.
pub enum Contents {
    EventPipe(Member),
    /// ETL files to be merged, and the others beside them, which may be symbols.
    Etl {
        logs: Vec<Member>,
        others: Vec<Member>,
    },
}

pub fn open(path: &Path) -> Result<Contents, Error> {
    let metadata = path.metadata().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Error::NotATrace("there is no such file; check the path, or give an ID to ai-fetch first".into())
        }
        _ => error.into(),
    })?;
    if !metadata.is_file() {
        let what = if metadata.is_dir() { "a folder; name the trace files in it" } else { "a pipe; save it first" };
        return Err(Error::NotATrace(format!("it is {what}")));
    }
    let whole = Member {
        name: String::new(),
        file: path.into(),
        offset: 0,
        stored_bytes: metadata.len(),
        deflated: false,
        promised: None,
    };
    let head = whole.head()?;
    let zipped = head.starts_with(b"PK");
    let members = if zipped { zip_members(&whole)? } else { vec![whole] };

    let (mut event_pipes, mut logs, mut others) = (Vec::new(), Vec::new(), Vec::new());
    let mut unreadable = None;
    for member in members {
        let head = member.head()?;
        if nettrace::is_event_pipe(&head) {
            event_pipes.push(member);
        } else if etl::is_etl(&head) {
            logs.push(member);
        } else {
            unreadable = unreadable.or(wrapper(&head));
            others.push(member);
        }
    }
    match (event_pipes.len(), logs.is_empty()) {
        (1, true) => Ok(Contents::EventPipe(event_pipes.remove(0))),
        (0, false) => Ok(Contents::Etl { logs, others }),
        (0, true) => Err(match unreadable {
            Some(what) if zipped => Error::Unsupported(format!("the zip holds {what}")),
            Some(what) => Error::Unsupported(format!("it is {what}")),
            None if zipped && others.is_empty() => {
                Error::NotATrace("it is an empty or damaged zip; download it again".into())
            }
            None if zipped => Error::NotATrace(format!(
                "the zip holds no trace ({}), or is cut short before it; download it again",
                names(&others)
            )),
            None => Error::NotATrace(describe(&head).into()),
        }),
        _ => Err(Error::NotATrace(format!(
            "the zip holds several traces ({}); unzip it and name the ones you want",
            names(&[event_pipes, logs].concat())
        ))),
    }
}

impl Member {
    /// Its bytes, unchecked and on this thread.
    pub fn reader(&self) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(&self.file)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let stored = file.take(self.stored_bytes);
        Ok(match self.deflated {
            true => Box::new(DeflateDecoder::new(BufReader::with_capacity(1 << 16, stored))),
            false => Box::new(stored),
        })
    }

    /// Its bytes, inflated on another thread while this one decodes them.
    pub fn source(&self) -> Result<Source, Error> {
        self.allow(self.promised.map_or(self.stored_bytes, |(length, _)| length))?;
        Ok(Source::spawn(self.reader()?, self.limit(), self.promised.map(|(_, checksum)| checksum)))
    }

    /// Refuses it if it may not expand to this many bytes.
    pub fn allow(&self, bytes: u64) -> Result<(), Error> {
        if bytes > self.limit() { Err(source::past_limit(self.limit())) } else { Ok(()) }
    }

    pub fn is_deflated(&self) -> bool {
        self.deflated
    }

    /// The file that holds it, and where in that it is stored.
    pub fn file(&self) -> io::Result<(File, u64)> {
        Ok((File::open(&self.file)?, self.offset))
    }

    fn limit(&self) -> u64 {
        self.stored_bytes.saturating_mul(MAX_INFLATION).clamp(GIB, MAX_BYTES)
    }

    fn head(&self) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        // A member that is cut short or damaged is still told by as much as there is.
        _ = self.reader()?.take(HEAD_BYTES).read_to_end(&mut head);
        Ok(head)
    }
}

fn zip_members(whole: &Member) -> Result<Vec<Member>, Error> {
    let Ok(mut archive) = ZipArchive::new(BufReader::new(File::open(&whole.file)?)) else {
        return Ok(salvage(whole));
    };
    if archive.len() > MAX_MEMBERS {
        return Err(Error::PastLimit(format!("the zip holds more than the limit of {MAX_MEMBERS} files")));
    }
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let Ok(entry) = archive.by_index_raw(index) else { return Ok(salvage(whole)) };
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let deflated = entry.compression() == CompressionMethod::Deflated;
        if entry.encrypted() || !deflated && entry.compression() != CompressionMethod::Stored {
            let how = if entry.encrypted() { "a password".into() } else { format!("method {}", entry.compression()) };
            return Err(Error::Unsupported(format!("{name} is zipped with {how}, which is not read; unzip it first")));
        }
        members.extend(entry.data_start().map(|offset| Member {
            name,
            offset,
            stored_bytes: entry.compressed_size(),
            deflated,
            promised: Some((entry.size(), entry.crc32())),
            ..whole.clone()
        }));
    }
    Ok(members)
}

/// The members of a zip that has lost its directory, which comes last, from the header before each.
fn salvage(whole: &Member) -> Vec<Member> {
    let member_at = |offset: u64| {
        let mut header = Vec::new();
        Member { offset, stored_bytes: 1 << 17, ..whole.clone() }.reader().ok()?.read_to_end(&mut header).ok()?;
        let mut fields = Cursor(header.strip_prefix(ZIP_MAGIC)?);
        let deflated = Some(fields.skip(4)?.u16()?).filter(|method| matches!(method, 0 | 8))? == 8;
        let declared = fields.skip(8)?.u32()?;
        let (name_length, extra_length) = (fields.skip(4)?.u16()?, fields.u16()?);
        let name = String::from_utf8_lossy(fields.take(name_length.into())?).replace('\\', "/");
        let offset = offset + 30 + u64::from(name_length) + u64::from(extra_length);
        // A zip that was written as a stream gives no length here, and its member runs to the end.
        let rest = whole.stored_bytes.saturating_sub(offset);
        let stored_bytes = if declared == 0 && !name.ends_with('/') { rest } else { rest.min(declared.into()) };
        Some(Member { name, offset, stored_bytes, deflated, ..whole.clone() })
    };
    std::iter::successors(member_at(0), |last| member_at(last.offset + last.stored_bytes)).take(MAX_MEMBERS).collect()
}

/// A format that may have a trace inside, with what to do about it.
fn wrapper(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            "an OLE compound file, such as an older .diagsession; open it in PerfView and save the .etl inside"
        }
        [b'M', b'S', b'C', b'F', ..] => "a cabinet (.cab) file; extract it first",
        [0x1f, 0x8b, ..] => "a gzip file; gunzip it first",
        [b'7', b'z', 0xbc, 0xaf, ..] => "a 7z archive; extract it first",
        [b'P', b'K', 3, 4, ..] => "another zip; unzip the outer one first",
        _ => return None,
    })
}

fn describe(head: &[u8]) -> &'static str {
    match String::from_utf8_lossy(head).trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace()).as_bytes() {
        _ if head.is_empty() => "the file is empty; download it again",
        [b'<', ..] => "it is an HTML or XML page, such as a sign-in or error page, not a trace; get it with ai-fetch",
        [b'{' | b'[', ..] => "it is JSON, not a trace; pipe records in on stdin instead",
        _ => "it is not a nettrace, netperf or ETL trace, nor a zip of one; get it with ai-fetch",
    }
}

fn names(members: &[Member]) -> String {
    let mut names: Vec<&str> = members.iter().take(5).map(|member| &*member.name).collect();
    names.extend((members.len() > 5).then_some("and more"));
    names.join(", ")
}
