//! One `.etl` file: its header, and where its buffers are.
//!
//! A quiet CPU's buffer is written long after the events in it, so merging by time has to jump about in the file. That
//! is why a zipped log is inflated once into a store, which is memory while small and a nameless temporary file beyond.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom, Write},
};

use jiff::{SignedDuration, Timestamp};
use tempfile::SpooledTempFile;

use super::{
    record::{self, Kind},
    xpress,
};
use crate::{Error, bytes::Cursor, container::Member, error::Halt};

const HEADER_BYTES: usize = 72;
/// The largest that Windows allows.
const MAX_BUFFER_BYTES: usize = 16 << 20;
const IN_MEMORY_BYTES: usize = 32 << 20;

trait Store: Read + Seek {}
impl<T: Read + Seek> Store for T {}

pub struct Log {
    pub header: Header,
    /// Each CPU's buffers, in order of time.
    pub cpus: BTreeMap<u16, Vec<Buffer>>,
    /// Why it is incomplete.
    pub flaw: Option<String>,
    store: Box<dyn Store>,
    /// Where in the store it begins.
    base: u64,
    packed: Vec<u8>,
}

/// What the first record says about the log.
#[derive(Clone, Copy)]
pub struct Header {
    pub pointer_size: usize,
    pub events_lost: u32,
    pub ticks_per_second: u64,
    pub start: Option<Timestamp>,
    pub start_ticks: u64,
    circular: bool,
    buffers_written: u32,
    /// What compressed buffers are compressed with, if that is not plain XPRESS.
    other_codec: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub offset: u64,
    stored: usize,
    /// The length of its records.
    pub used: usize,
    compressed: bool,
    cpu: u16,
    sequence: u64,
}

/// There is no magic number, but the first record is always the log's header.
pub fn is_etl(head: &[u8]) -> bool {
    matches!(head.get(HEADER_BYTES..), Some([_, _, 1 | 2, 0xc0, _, _, 0, 0, ..]))
}

impl Log {
    pub fn open(member: &Member) -> Result<Log, Error> {
        let mut source = member.source()?;
        let mut spool = member.is_deflated().then(|| SpooledTempFile::new(IN_MEMORY_BYTES));
        let (mut header, mut cpus) = (None, BTreeMap::<u16, Vec<Buffer>>::new());
        let (mut count, mut expanded, mut sound_until) = (0, 0, 0);
        let mut index = || -> Result<(), Halt> {
            while !source.at_end()? {
                let head: [u8; HEADER_BYTES] = source.array()?;
                // A file of a fixed size ends in zeros.
                if head == [0; HEADER_BYTES] {
                    break;
                }
                let buffer = Buffer::parse(&head, sound_until)?;
                let records = source.take(buffer.stored)?;
                let header = match header {
                    Some(header) => header,
                    None => *header.insert(Header::parse(&head, records).ok_or_else(|| Halt::malformed("header"))?),
                };
                if let Some(codec) = header.other_codec.filter(|_| buffer.compressed) {
                    return Err(unsupported_codec(codec).into());
                }
                if let Some(spool) = &mut spool {
                    spool.write_all(&head).and_then(|()| spool.write_all(records)).map_err(Error::NoRoom)?;
                }
                expanded += buffer.used as u64;
                member.allow(expanded)?;
                cpus.entry(buffer.cpu).or_default().push(buffer);
                (count, sound_until) = (count + 1, source.offset());
            }
            // A cut that falls between two buffers shows only in their number.
            if header.is_some_and(|header| !header.circular && count < header.buffers_written) {
                Err(Halt::Cut)
            } else {
                Ok(())
            }
        };
        let flaw = index().err().map(|halt| halt.explain(sound_until)).transpose()?;
        let Some(header) = header else { return Err(Error::Damaged(flaw.unwrap_or_default())) };
        if header.circular {
            cpus.values_mut().for_each(|buffers| buffers.sort_by_key(|buffer| buffer.sequence));
        }
        let (store, base): (Box<dyn Store>, u64) = match spool {
            Some(spool) => (Box::new(spool), 0),
            None => member.file().map(|(file, offset)| (Box::new(file) as _, offset))?,
        };
        Ok(Log { header, cpus, flaw, store, base, packed: Vec::new() })
    }

    /// Makes `records` those of the buffer.
    pub fn load(&mut self, buffer: &Buffer, records: &mut Vec<u8>) -> Result<(), Halt> {
        let (bytes, length) =
            if buffer.compressed { (&mut self.packed, buffer.stored) } else { (&mut *records, buffer.used) };
        bytes.resize(length, 0);
        let start = SeekFrom::Start(self.base + buffer.offset + HEADER_BYTES as u64);
        self.store.seek(start).and_then(|_| self.store.read_exact(bytes)).map_err(Error::Io)?;
        if buffer.compressed {
            xpress::expand(&self.packed, buffer.used, records).ok_or_else(|| Halt::malformed("compressed buffer"))?;
        }
        Ok(())
    }
}

impl Buffer {
    fn parse(head: &[u8; HEADER_BYTES], offset: u64) -> Result<Buffer, Halt> {
        const WIDE_CPU: u16 = 0x20;
        const COMPRESSED: u16 = 0x40;

        let read = |mut fields: Cursor| {
            let (size, sequence, cpu) = (fields.u32()?, fields.skip(20)?.u64()?, fields.skip(8)?.u16()?);
            Some((size as usize, sequence, cpu, fields.skip(6)?.u32()? as usize, fields.u16()?))
        };
        let (size, sequence, cpu, used, flags) = read(Cursor(head)).ok_or(Halt::Cut)?;
        let (claimed, compressed) = (size.max(used), flags & COMPRESSED != 0);
        if claimed > MAX_BUFFER_BYTES {
            let limit = MAX_BUFFER_BYTES >> 20;
            let claim = format!("the buffer at byte {offset} claims {claimed} bytes, past the limit of {limit} MiB");
            return Err(Error::PastLimit(claim).into());
        }
        if size.min(used) < HEADER_BYTES || !compressed && used > size {
            return Err(Halt::malformed("buffer"));
        }
        let cpu = if flags & WIDE_CPU != 0 { cpu } else { cpu & 0xff };
        Ok(Buffer { offset, stored: size - HEADER_BYTES, used: used - HEADER_BYTES, compressed, cpu, sequence })
    }
}

impl Header {
    fn parse(buffer_head: &[u8], records: &[u8]) -> Option<Header> {
        const CIRCULAR: u32 = 0x2;
        const NAMES_CODEC: u32 = 0x0400_0000;
        const XPRESS: u32 = 3;
        const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;

        let (record, _) =
            record::parse(records).filter(|(record, _)| record.kind == Kind::Kernel { group: 0, opcode: 0 })?;
        let mut fields = record.payload;
        let (mode, buffers_written) = (fields.skip(32)?.u32()?, fields.u32()?);
        let pointer_size = Some(fields.skip(4)?.u32()? as usize).filter(|size| matches!(size, 4 | 8))?;
        let (events_lost, cpu_megahertz) = (fields.u32()?, fields.u32()?);
        // Two pointers, the time zone and the time of booting.
        let (counter_frequency, file_time) = (fields.skip(2 * pointer_size + 184)?.u64()?, fields.u64()?);
        let ticks_per_second = match fields.u32()? {
            2 => 10_000_000,
            3 => u64::from(cpu_megahertz) * 1_000_000,
            _ => counter_frequency,
        };
        let seconds = (file_time / 10_000_000) as i64 - SECONDS_FROM_1601_TO_1970;
        let start = Timestamp::from_duration(SignedDuration::new(seconds, (file_time % 10_000_000) as i32 * 100)).ok();
        let codec = Cursor::at(buffer_head, 44)?.u32()?;
        (ticks_per_second > 0).then_some(Header {
            pointer_size,
            events_lost,
            ticks_per_second,
            start,
            start_ticks: record.ticks,
            circular: mode & CIRCULAR != 0,
            buffers_written,
            other_codec: (mode & NAMES_CODEC != 0 && codec != XPRESS).then_some(codec),
        })
    }
}

fn unsupported_codec(codec: u32) -> Error {
    let name = match codec {
        2 => "LZNT1".into(),
        4 => "XPRESS Huffman".into(),
        _ => format!("codec {codec}"),
    };
    Error::Unsupported(format!(
        "its buffers are compressed with {name}, which is not read; rewrite it with `xperf -merge`"
    ))
}
