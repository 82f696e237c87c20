//! Reading little-endian data from a borrowed slice. Every read is `None` when the slice is too short.

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// A cursor at `offset` in `bytes`.
    pub fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        bytes.get(offset..).map(Cursor)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(length)?;
        Some(taken)
    }

    pub fn skip(&mut self, length: usize) -> Option<&mut Self> {
        self.take(length)?;
        Some(self)
    }

    pub fn array<const N: usize>(&mut self) -> Option<&'a [u8; N]> {
        let taken;
        (taken, self.0) = self.0.split_first_chunk()?;
        Some(taken)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array::<1>().map(|[byte]| *byte)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().copied().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().copied().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().copied().map(u64::from_le_bytes)
    }

    /// An address of 4 or 8 bytes.
    pub fn pointer(&mut self, size: usize) -> Option<u64> {
        if size == 4 { self.u32().map(u64::from) } else { self.u64() }
    }

    /// All the addresses that are left.
    pub fn pointers(mut self, size: usize) -> impl Iterator<Item = u64> + use<'a> {
        std::iter::from_fn(move || self.pointer(size))
    }

    /// Seven bits to a byte, lowest first.
    #[inline(always)]
    pub fn varint(&mut self) -> Option<u64> {
        // Nearly all are this short, and a branch for each length is predicted better than one loop.
        match *self.0 {
            [low @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                return Some(low.into());
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                return Some(u64::from(low & 0x7f) | u64::from(high) << 7);
            }
            _ => {}
        }
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// UTF-16 text up to its terminator.
    pub fn utf16(&mut self) -> Option<Utf16<'a>> {
        let units = self.0.as_chunks::<2>().0.iter().position(|unit| *unit == [0, 0])?;
        Some(Utf16(&self.take(2 * units + 2)?[..2 * units]))
    }

    /// Single-byte text up to its terminator.
    pub fn c_string(&mut self) -> Option<String> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(String::from_utf8_lossy(&self.take(length + 1)?[..length]).into())
    }

    /// UTF-8 text after its length as a varint.
    pub fn counted_utf8(&mut self) -> Option<String> {
        let length = self.varint()?.try_into().ok()?;
        Some(String::from_utf8_lossy(self.take(length)?).into())
    }

    /// The bytes after a 16-bit length.
    pub fn sized_u16(&mut self) -> Option<Cursor<'a>> {
        let length = self.u16()?;
        self.take(length.into()).map(Cursor)
    }

    /// The bytes after a 32-bit length.
    pub fn sized_u32(&mut self) -> Option<Cursor<'a>> {
        let length = self.u32()?;
        self.take(length as usize).map(Cursor)
    }
}

/// Little-endian UTF-16 that is decoded only if someone needs it.
#[derive(Clone, Copy)]
pub struct Utf16<'a>(pub &'a [u8]);

impl Utf16<'_> {
    fn units(self) -> impl Iterator<Item = u16> {
        self.0.as_chunks().0.iter().copied().map(u16::from_le_bytes)
    }

    pub fn decode(self) -> String {
        char::decode_utf16(self.units()).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    pub fn is(self, ascii: &str) -> bool {
        self.0.len() == 2 * ascii.len() && self.units().eq(ascii.bytes().map(u16::from))
    }
}
