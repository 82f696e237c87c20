//! Versions 3 to 5, in which a file is a series of tagged objects.

use super::{Decoder, Header, MAX_BLOCK_BYTES, metadata, rows, unsupported};
use crate::{Error, bytes::Cursor, container::Source, error::Halt, recording::Format};

const END_OF_FILE: u8 = 1;
const END_OBJECT: u8 = 6;
const MAX_NAME_BYTES: u32 = 256;
const HEADER_BYTES: usize = 48;

/// The type of an object.
struct Type {
    name: Vec<u8>,
    version: u32,
    oldest_reader: u32,
}

pub fn read_header(source: &mut Source, format: Format) -> Result<Header, Halt> {
    let kind = read_type(source)?.ok_or(Halt::Cut)?;
    if kind.name != b"Trace" && !kind.name.ends_with(b"EventPipeFile") {
        let name = String::from_utf8_lossy(&kind.name);
        return Err(Error::NotATrace(format!("it is a {name} file, such as an .etlx or a .gcdump, not a trace")).into());
    }
    if kind.version < 3 || kind.oldest_reader > 5 {
        return Err(unsupported(kind.version));
    }
    let mut fields = Cursor(source.take(HEADER_BYTES)?);
    let header = Header::parse(format, kind.version.min(5), &mut fields);
    let header = header.zip(fields.u32()).map(|(header, pid)| Header { pid, ..header });
    end_object(source)?;
    header.ok_or(Halt::malformed("header"))
}

/// Decodes the next block. False at the end of the file.
pub fn read_block(source: &mut Source, decoder: &mut Decoder) -> Result<bool, Halt> {
    let Some(kind) = read_type(source)? else { return Ok(false) };
    let size = source.u32()?;
    if size > MAX_BLOCK_BYTES {
        let (offset, limit) = (source.offset() - 4, MAX_BLOCK_BYTES >> 20);
        let claim = format!("the block at byte {offset} claims {size} bytes, past the limit of {limit} MiB");
        return Err(Error::PastLimit(claim).into());
    }
    source.take((source.offset().wrapping_neg() % 4) as usize)?;
    let block = Cursor(source.take(size as usize)?);
    let decoded = match &*kind.name {
        b"EventBlock" if decoder.version() == 3 => netperf_events(block, decoder),
        b"EventBlock" => decoder.events(block),
        b"MetadataBlock" => rows::for_each(block, 4, |row| define(row.payload, decoder)),
        b"StackBlock" => decoder.stacks(block),
        b"SPBlock" => sequence_point(block, decoder),
        _ => Some(()),
    };
    decoded.ok_or_else(|| Halt::malformed("block"))?;
    end_object(source)?;
    Ok(true)
}

fn read_type(source: &mut Source) -> Result<Option<Type>, Halt> {
    match source.array()? {
        [END_OF_FILE] => return Ok(None),
        [4 | 5] => source.take(2)?, // the type is an object too, of no type
        _ => return Err(Halt::malformed("block header")),
    };
    let (version, oldest_reader, length) = (source.u32()?, source.u32()?, source.u32()?);
    if length > MAX_NAME_BYTES {
        let claim = format!("a block's name claims {length} bytes, past the limit of {MAX_NAME_BYTES}");
        return Err(Error::PastLimit(claim).into());
    }
    let name = source.take(length as usize)?.to_vec();
    end_object(source)?;
    Ok(Some(Type { name, version, oldest_reader }))
}

fn end_object(source: &mut Source) -> Result<(), Halt> {
    if source.array()? == [END_OBJECT] { Ok(()) } else { Err(Halt::malformed("block")) }
}

fn define(payload: Cursor, decoder: &mut Decoder) -> Option<()> {
    let (id, schema) = metadata::parse_v3(payload)?;
    decoder.define(id, schema);
    Some(())
}

fn sequence_point(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    for _ in 0..block.skip(8)?.u32()? {
        decoder.reached(block.u64()?, block.u32()?);
    }
    decoder.forget_references();
    Some(())
}

/// In version 3 each event carries its own stack, and metadata comes as events of type 0.
fn netperf_events(mut block: Cursor, decoder: &mut Decoder) -> Option<()> {
    while !block.is_empty() {
        let mut event = block.sized_u32()?;
        let (metadata, thread, ticks) = (event.u32()?, event.u32()?.into(), event.u64()?);
        let activity = event.array()?;
        let payload = event.skip(16)?.sized_u32()?;
        if metadata == 0 {
            define(payload, decoder)?;
            continue;
        }
        decoder.define_stack(1, event.sized_u32()?);
        decoder.event(&rows::Row { metadata, thread, ticks, activity, payload, stack: 1, ..rows::Row::ZERO })?;
    }
    Some(())
}
