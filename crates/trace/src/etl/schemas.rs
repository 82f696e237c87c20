//! Telling what an ETW event is: by its provider's GUID, or from the description that it carries.

use super::record::{Guid, Kind, Record};
use crate::{
    bytes::Cursor,
    providers::{self, FieldType, Schema},
};

/// The task of the records that say which PDB belongs to an image.
pub const IMAGE_IDS: &str = "KernelTraceControl";
/// The provider of the records that bring the user half of a stack, and nothing else.
pub const EVENT_TRACING: &str = "Microsoft-Windows-Kernel-EventTracing";

const PROVIDERS: [(&str, &str); 11] = [
    ("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4", providers::RUNTIME),
    ("a669021c-c450-4609-a035-5af59af4df18", providers::RUNDOWN),
    ("2e5dba47-a3d2-4d16-8ee0-6671ffdcd7b5", providers::TASKS),
    ("a62adddb-6b4b-519d-7ba1-f983d81623e0", providers::INSIGHTS_SDK),
    ("adb401e1-5296-51f8-c125-5fda75826144", providers::DIAGNOSTIC_SOURCE),
    ("af2d5796-946b-50cb-5f76-166a609afcbb", providers::OPEN_TELEMETRY_SDK),
    ("ee799f41-cfa5-550b-bf2c-344747c1c668", providers::ASP_NET),
    ("06a01367-79d3-4594-8eb3-c721603c4679", providers::CLASSIC_ASP_NET),
    ("de4649c9-15e8-4fea-9d85-1cdda520c334", providers::IIS),
    ("b3e675d7-2554-4f18-830b-2762732560de", IMAGE_IDS),
    ("b675ec37-bdb6-4648-bc92-f3fdc74d3ca2", EVENT_TRACING),
];

/// A classic event's opcode stands in for its ID.
pub fn of(record: &Record) -> Schema {
    let (guid, id, opcode) = match record.kind {
        Kind::Event { provider, id, opcode } => (provider, id.into(), opcode),
        Kind::Classic { task, opcode } => (task, opcode.into(), opcode),
        Kind::Kernel { .. } => return Schema::default(),
    };
    let guid = spell(&guid);
    let known = PROVIDERS.iter().find(|(known, _)| *known == guid).map(|(_, name)| name.to_string());
    let own_name = || Cursor::at(record.provider_name?, 2)?.c_string();
    let mut schema = Schema { provider: known.or_else(own_name).unwrap_or(guid), id, opcode, ..Schema::default() };
    // The fields up to one that cannot be read are still of use.
    _ = record.schema.and_then(|description| describe(Cursor(description), &mut schema));
    schema
}

/// The usual spelling, in which the first three groups are little-endian numbers.
pub fn spell(guid: &Guid) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut guid = *guid;
    [0..4, 4..6, 6..8].into_iter().for_each(|group| guid[group].reverse());
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&guid[group])).join("-")
}

/// The layout and the type codes are those of TraceLoggingProvider.h.
fn describe(mut description: Cursor, schema: &mut Schema) -> Option<()> {
    const MORE: u8 = 0x80;
    const ARRAY: u8 = 0x60;
    const STRUCT: u8 = 24;

    let skip_tags = |description: &mut Cursor| std::iter::from_fn(|| description.u8()).find(|tag| tag & MORE == 0);
    skip_tags(description.skip(2)?)?;
    schema.name = description.c_string()?;
    while !description.is_empty() {
        let (name, code) = (description.c_string()?, description.u8()?);
        if code & MORE != 0 && description.u8()? & MORE != 0 {
            skip_tags(&mut description)?;
        }
        let kind = match code & !MORE {
            code if code & ARRAY != 0 => return None,
            STRUCT => continue,
            1 => FieldType::Text,
            2 => FieldType::NarrowText,
            22 => FieldType::CountedText,
            3 | 4 => FieldType::Fixed(1),
            5 | 6 => FieldType::Fixed(2),
            7 | 8 | 11 | 13 | 20 => FieldType::Fixed(4),
            9 | 10 | 12 | 17 | 21 => FieldType::Fixed(8),
            15 | 18 => FieldType::Fixed(16),
            _ => return None,
        };
        schema.fields.push((name, kind));
    }
    Some(())
}
