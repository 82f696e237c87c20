//! The records in a buffer. They come with five kinds of header, each in a 32-bit and a 64-bit form.

use crate::bytes::Cursor;

pub type Guid = [u8; 16];

/// What a record says it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Kernel { group: u8, opcode: u8 },
    Classic { task: Guid, opcode: u8 },
    Event { provider: Guid, id: u16, opcode: u8 },
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: Kind,
    pub version: u8,
    pub pointer_size: usize,
    /// Zero when the header has none. A kernel record may have the logger's.
    pub pid: u32,
    pub tid: u32,
    pub ticks: u64,
    pub activity: &'a Guid,
    /// Its own stack, and the size of an address in that.
    pub stack: Option<(Cursor<'a>, usize)>,
    /// The description of a self-describing event, and the name of its provider.
    pub schema: Option<&'a [u8]>,
    pub provider_name: Option<&'a [u8]>,
    pub payload: Cursor<'a>,
}

#[derive(PartialEq)]
enum Header {
    System,
    Compact,
    PerfInfo,
    Classic {
        length: usize,
    },
    Event,
    /// A driver's trace message, which is only counted.
    Message,
}

/// The kind of header that `bytes` start with, and the size of a pointer in its record.
fn header(bytes: &[u8]) -> Option<(Header, usize)> {
    let [_, _, kind, flags] = *bytes.first_chunk()?;
    Some(match kind {
        _ if flags & 0xd0 == 0x90 => (Header::Message, 8),
        _ if flags & 0xc0 != 0xc0 => return None,
        0x01 | 0x02 => (Header::System, 4 * usize::from(kind)),
        0x03 | 0x04 => (Header::Compact, 4 * usize::from(kind - 2)),
        0x10 | 0x11 => (Header::PerfInfo, 4 * usize::from(kind - 0x0f)),
        0x12 | 0x13 => (Header::Event, 4 * usize::from(kind - 0x11)),
        0x0a => (Header::Classic { length: 48 }, 4),
        0x14 => (Header::Classic { length: 48 }, 8),
        0x0b => (Header::Classic { length: 72 }, 4),
        0x15 => (Header::Classic { length: 72 }, 8),
        _ => return None,
    })
}

/// The time of the record that `bytes` start with, if it has one.
#[inline]
pub fn ticks(bytes: &[u8]) -> Option<u64> {
    match header(bytes)?.0 {
        Header::Message => None,
        Header::PerfInfo => Cursor::at(bytes, 8)?.u64(),
        _ => Cursor::at(bytes, 16)?.u64(),
    }
}

/// The record that `bytes` start with, and the distance to the next.
#[inline]
pub fn parse(bytes: &[u8]) -> Option<(Record<'_>, usize)> {
    let (header, pointer_size) = header(bytes)?;
    let is_kernel = matches!(header, Header::System | Header::Compact | Header::PerfInfo);
    let size = usize::from(Cursor::at(bytes, if is_kernel { 4 } else { 0 })?.u16()?);
    let mut fields = Cursor(bytes.get(..size)?);
    let (first, [flags, _, opcode, group]) = (fields.u16()?, *fields.skip(2)?.array()?);
    let mut record = Record {
        kind: Kind::Kernel { group, opcode },
        version: first as u8,
        pointer_size,
        pid: 0,
        tid: 0,
        ticks: 0,
        activity: &[0; 16],
        stack: None,
        schema: None,
        provider_name: None,
        payload: fields,
    };
    if !matches!(header, Header::PerfInfo | Header::Message) {
        (record.tid, record.pid, record.ticks) = (fields.u32()?, fields.u32()?, fields.u64()?);
    }
    match header {
        Header::System => _ = fields.skip(8)?,
        Header::Compact => {}
        Header::Message => record.kind = Kind::Classic { task: [0; 16], opcode: 0 },
        Header::PerfInfo => {
            record.ticks = fields.u64()?;
            fields.skip(8 * usize::from((first >> 8 & 7) + (first >> 15)))?; // hardware counters
        }
        Header::Classic { length } => {
            record.kind = Kind::Classic { task: *fields.array()?, opcode: flags };
            fields.skip(length - 40)?;
        }
        Header::Event => {
            let (provider, id, [version, _, _, opcode]) = (*fields.array()?, fields.u16()?, *fields.array()?);
            (record.kind, record.version) = (Kind::Event { provider, id, opcode }, version);
            record.activity = fields.skip(18)?.array()?;
            if flags & 1 != 0 {
                read_extended_items(&mut fields, &mut record)?;
            }
        }
    }
    record.payload = fields;
    Some((record, size.next_multiple_of(8)))
}

fn read_extended_items<'a>(fields: &mut Cursor<'a>, record: &mut Record<'a>) -> Option<()> {
    loop {
        let (size, kind, more) = (fields.u16()?, fields.u16()?, fields.u16()? & 1 != 0);
        let data = Cursor(fields.0).sized_u16()?.0;
        match kind {
            5 => record.stack = Some((Cursor::at(data, 8)?, 4)),
            6 => record.stack = Some((Cursor::at(data, 8)?, 8)),
            11 => record.schema = Some(data),
            12 => record.provider_name = Some(data),
            _ => {}
        }
        fields.skip(usize::from(size).max(8 + data.len()).next_multiple_of(8) - 6)?;
        if !more {
            return Some(());
        }
    }
}
