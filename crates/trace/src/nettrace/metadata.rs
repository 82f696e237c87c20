//! The records that describe types of event.

use crate::{
    bytes::Cursor,
    providers::{FieldType, Schema},
};

const OBJECT: u32 = 1;
const MAX_NESTING: usize = 16;

/// Versions 3 to 5. Fields that come in a version 5 tag are arrays and the like, which are not read by name.
pub fn parse_v3(mut record: Cursor) -> Option<(u32, Schema)> {
    let (id, provider) = (record.u32()?, record.utf16()?.decode());
    let mut schema = Schema { provider, id: record.u32()?, name: record.utf16()?.decode(), ..Schema::default() };
    // Old runtimes wrote field lists that break the format, and their events can still be counted.
    _ = record.skip(16).and_then(|record| fields_v3(record, &mut schema, 0));
    Some((id, schema))
}

fn fields_v3(record: &mut Cursor, schema: &mut Schema, depth: usize) -> Option<()> {
    for _ in 0..record.u32().filter(|_| depth < MAX_NESTING)? {
        match record.u32()? {
            OBJECT => _ = (fields_v3(record, schema, depth + 1)?, record.utf16()?),
            code => schema.fields.push((record.utf16()?.decode(), field_type(code))),
        }
    }
    Some(())
}

pub fn parse_v6(mut row: Cursor) -> Option<(u32, Schema)> {
    let (id, provider) = (row.varint()? as u32, row.counted_utf8()?);
    let mut schema = Schema { provider, id: row.varint()? as u32, name: row.counted_utf8()?, ..Schema::default() };
    fields_v6(&mut row, &mut schema, 0)?;
    Some((id, schema))
}

fn fields_v6(row: &mut Cursor, schema: &mut Schema, depth: usize) -> Option<()> {
    for _ in 0..row.u16()? {
        let mut field = row.sized_u16()?;
        match (field.counted_utf8()?, field.u8()?.into()) {
            (_, OBJECT) if depth < MAX_NESTING => fields_v6(&mut field, schema, depth + 1)?,
            (name, code) => schema.fields.push((name, field_type(code))),
        }
    }
    Some(())
}

/// The codes are those of `System.TypeCode`, with some added.
fn field_type(code: u32) -> FieldType {
    match code {
        5 | 6 | 23 | 26 => FieldType::Fixed(1),
        4 | 7 | 8 => FieldType::Fixed(2),
        3 | 9 | 10 | 13 | 24 | 25 => FieldType::Fixed(4),
        11 | 12 | 14 => FieldType::Fixed(8),
        15 | 17 => FieldType::Fixed(16),
        18 => FieldType::Text,
        _ => FieldType::Opaque,
    }
}
