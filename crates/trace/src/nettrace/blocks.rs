//! Version 6, in which a file is a series of sized blocks.

use super::{Decoder, Header, metadata, unsupported};
use crate::{bytes::Cursor, container::Source, error::Halt, recording::Format};

const END_OF_STREAM: u8 = 0;
const TRACE: u8 = 1;
const EVENTS: u8 = 2;
const METADATA: u8 = 3;
const SEQUENCE_POINT: u8 = 4;
const STACKS: u8 = 5;
const THREADS: u8 = 6;
const REMOVE_THREADS: u8 = 7;
const LABEL_LISTS: u8 = 8;

pub fn read_header(source: &mut Source) -> Result<Header, Halt> {
    let (major, _minor) = (source.u32()?, source.u32()?);
    if major != 6 {
        return Err(unsupported(major.max(7)));
    }
    let parse = |mut block: Cursor| {
        let mut header = Header::parse(Format::Nettrace, major, &mut block)?;
        for _ in 0..block.u32()? {
            let (key, value) = (block.counted_utf8()?, block.counted_utf8()?);
            if key == "ProcessId" {
                header.pid = value.parse().unwrap_or(0);
            }
        }
        Some(header)
    };
    match next_block(source)? {
        (TRACE, block) => parse(block),
        _ => None,
    }
    .ok_or(Halt::malformed("header"))
}

/// Decodes the next block. False at the end of the file.
pub fn read_block(source: &mut Source, decoder: &mut Decoder) -> Result<bool, Halt> {
    let (kind, block) = next_block(source)?;
    let decoded = match kind {
        END_OF_STREAM => return Ok(false),
        EVENTS => decoder.events(block),
        METADATA => define(block, decoder),
        SEQUENCE_POINT => sequence_point(block, decoder),
        STACKS => decoder.stacks(block),
        THREADS => threads(block, decoder),
        REMOVE_THREADS => remove_threads(block, decoder),
        LABEL_LISTS => label_lists(block, decoder),
        _ => Some(()),
    };
    decoded.map(|()| true).ok_or_else(|| Halt::malformed("block"))
}

fn next_block(source: &mut Source) -> Result<(u8, Cursor<'_>), Halt> {
    let header = source.u32()?;
    Ok(((header >> 24) as u8, Cursor(source.take(header as usize & 0xff_ffff)?)))
}

fn define(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    block.sized_u16()?;
    while !block.is_empty() {
        let (id, schema) = metadata::parse_v6(block.sized_u16()?)?;
        decoder.define(id, schema);
    }
    Some(())
}

fn sequence_point(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    let flags = block.skip(8)?.u32()?;
    for _ in 0..block.u32()? {
        decoder.reached(block.varint()?, block.varint()? as u32);
    }
    decoder.forget_references();
    if flags & 1 != 0 {
        decoder.forget_threads(None);
    }
    if flags & 2 != 0 {
        decoder.type_ids.clear();
    }
    Some(())
}

fn threads(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    while !block.is_empty() {
        let mut row = block.sized_u16()?;
        let index = row.varint()?;
        let (mut pid, mut tid) = (decoder.pid(), index);
        while let Some(kind) = row.u8() {
            match kind {
                1 => _ = row.counted_utf8()?,
                2 => pid = row.varint()? as u32,
                3 => tid = row.varint()?,
                4 => _ = (row.counted_utf8()?, row.counted_utf8()?),
                _ => break,
            }
        }
        decoder.define_thread(index, pid, tid);
    }
    Some(())
}

fn remove_threads(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    while !block.is_empty() {
        let index = block.varint()?;
        decoder.reached(index, block.varint()? as u32);
        decoder.forget_threads(Some(index));
    }
    Some(())
}

/// Of all the labels, only the activity ID is of use here.
fn label_lists(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    const LAST: u8 = 0x80;

    let first = block.u32()?;
    for index in 0..block.u32()? {
        loop {
            let kind = block.u8()?;
            match kind & !LAST {
                1 => _ = decoder.activities.insert(first.wrapping_add(index), *block.array()?),
                2 | 3 => _ = block.skip(16)?,
                4 | 8 => _ = block.skip(8)?,
                5 => _ = (block.counted_utf8()?, block.counted_utf8()?),
                6 => _ = (block.counted_utf8()?, block.varint()?),
                7 | 9 | 10 => _ = block.u8()?,
                _ => return None,
            }
            if kind & LAST != 0 {
                break;
            }
        }
    }
    Some(())
}
