//! The EventPipe formats: netperf 3, and nettrace 4, 5 and 6.
//!
//! They are specified in microsoft/perfview, under `src/TraceEvent/EventPipe`. `objects` and `blocks` take a file apart
//! in the older and the newer way, and hand the pieces to one [`Decoder`].

mod blocks;
mod decoder;
mod ids;
mod metadata;
mod objects;
mod rows;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use self::decoder::Decoder;
use crate::{
    Error,
    bytes::Cursor,
    container::Source,
    error::Halt,
    recording::{Clock, Format, Recording},
};

const MAGIC: &[u8] = b"Nettrace";
const SERIALIZER: &[u8] = b"\x14\0\0\0!FastSerialization.1";

/// The runtime writes blocks of 100 KiB, and version 6 cannot express more than this.
const MAX_BLOCK_BYTES: u32 = 16 << 20;

pub fn is_event_pipe(head: &[u8]) -> bool {
    head.starts_with(MAGIC) || head.starts_with(SERIALIZER)
}

pub fn read(mut source: Source) -> Result<Recording, Error> {
    let mut decoder = match read_header(&mut source) {
        Ok(header) => Decoder::new(header),
        Err(halt) => return Err(Error::Damaged(halt.explain(0)?)),
    };
    let read_block = if decoder.version() < 6 { objects::read_block } else { blocks::read_block };
    let flaw = loop {
        let sound_until = source.offset();
        match read_block(&mut source, &mut decoder) {
            Ok(true) => {}
            Ok(false) => break source.at_end().err().map(|halt| halt.explain(sound_until)),
            Err(halt) => break Some(halt.explain(sound_until)),
        }
    };
    let mut recording = decoder.finish();
    recording.flaws.extend(flaw.transpose()?);
    Ok(recording)
}

/// What every version says about the whole trace.
struct Header {
    format: Format,
    version: u32,
    start: Option<Timestamp>,
    clock: Clock,
    pointer_size: usize,
    pid: u32,
}

impl Header {
    /// Reads the fields that all versions begin with.
    fn parse(format: Format, version: u32, fields: &mut Cursor) -> Option<Header> {
        let mut date = [0; 8];
        for part in &mut date {
            *part = fields.u16()? as i16;
        }
        let [year, month, _, day, hour, minute, second, millisecond] = date;
        let nanosecond = i32::from(millisecond.clamp(0, 999)) * 1_000_000;
        let start = DateTime::new(year, month as i8, day as i8, hour as i8, minute as i8, second as i8, nanosecond);
        let start = start.and_then(|start| TimeZone::UTC.to_timestamp(start)).ok();
        let clock = Clock::new(fields.u64()?, fields.u64()?)?;
        let pointer_size = Some(fields.u32()? as usize).filter(|size| matches!(size, 4 | 8))?;
        Some(Header { format, version, start, clock, pointer_size, pid: 0 })
    }
}

fn read_header(source: &mut Source) -> Result<Header, Halt> {
    if source.take(MAGIC.len())? != MAGIC {
        source.take(SERIALIZER.len() - MAGIC.len())?;
        return objects::read_header(source, Format::Netperf);
    }
    if source.u32()? == 0 {
        return blocks::read_header(source);
    }
    source.take(SERIALIZER.len() - 4)?;
    objects::read_header(source, Format::Nettrace)
}

fn unsupported(version: u32) -> Halt {
    Halt::Refused(Error::Unsupported(match version {
        ..3 => format!("it is netperf version {version}, from before .NET Core 2.1; versions 3 to 6 are read"),
        _ => format!("it is nettrace version {version}; versions 3 to 6 are read, so look for a newer aiprof"),
    }))
}
