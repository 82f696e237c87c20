//! The rows of an event block, in versions 4 to 6.

use crate::bytes::Cursor;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub metadata: u32,
    pub sequence: u32,
    /// The thread that wrote the event: for a sample, the sampler.
    pub writer: u64,
    pub thread: u64,
    pub stack: u32,
    pub ticks: u64,
    /// Before version 6.
    pub activity: &'a [u8; 16],
    /// From version 6.
    pub labels: u32,
    pub payload: Cursor<'a>,
}

impl<'a> Row<'a> {
    pub const ZERO: Row<'static> = Row {
        metadata: 0,
        sequence: 0,
        writer: 0,
        thread: 0,
        stack: 0,
        ticks: 0,
        activity: &[0; 16],
        labels: 0,
        payload: Cursor(&[]),
    };

    /// Becomes the next row, which gives only the fields in which it differs from this one.
    #[inline(always)]
    fn advance(&mut self, block: &mut Cursor<'a>, version: u32) -> Option<()> {
        let flags = block.u8()?;
        if flags & 1 != 0 {
            self.metadata = block.varint()? as u32;
        }
        if flags & 2 != 0 {
            self.sequence = self.sequence.wrapping_add(block.varint()? as u32);
            self.writer = block.varint()?;
            block.varint()?; // the processor
        }
        self.sequence = self.sequence.wrapping_add(1);
        if flags & 4 != 0 {
            self.thread = block.varint()?;
        }
        if flags & 8 != 0 {
            self.stack = block.varint()? as u32;
        }
        self.ticks = self.ticks.wrapping_add(block.varint()?);
        if flags & 16 != 0 {
            if version < 6 { self.activity = block.array()? } else { self.labels = block.varint()? as u32 }
        }
        if flags & 32 != 0 && version < 6 {
            block.skip(16)?; // the related activity
        }
        let size = if flags & 128 != 0 { block.varint()? as usize } else { self.payload.0.len() };
        self.payload = Cursor(block.take(size)?);
        Some(())
    }

    fn read_in_full(&mut self, block: &mut Cursor<'a>, version: u32) -> Option<()> {
        const SORTED: u32 = 1 << 31;

        let mut row = block.sized_u32()?;
        let size = row.0.len();
        (self.metadata, self.sequence) = (row.u32()? & !SORTED, row.u32()?);
        (self.thread, self.writer) = (row.u64()?, row.u64()?);
        (self.stack, self.ticks) = (row.skip(4)?.u32()?, row.u64()?);
        if version < 6 {
            self.activity = row.array()?;
            row.skip(16)?;
            block.take((size.wrapping_neg() % 4).min(block.0.len()))?;
        } else {
            self.labels = row.u32()?;
        }
        self.payload = row.sized_u32()?;
        Some(())
    }
}

#[inline(always)]
pub fn for_each<'a>(mut block: Cursor<'a>, version: u32, mut visit: impl FnMut(&Row<'a>) -> Option<()>) -> Option<()> {
    let header_size = usize::from(block.u16()?);
    let compressed = block.u16()? & 1 != 0;
    block.skip(header_size.checked_sub(4)?)?;
    let mut row: Row<'a> = Row::ZERO;
    while !block.is_empty() {
        if compressed {
            row.advance(&mut block, version)?
        } else {
            row.read_in_full(&mut block, version)?
        }
        visit(&row)?;
    }
    Some(())
}
