//! Traces built from the formats' documented layouts, for what no recorded trace has.

pub mod etl;
pub mod nettrace;

pub const PID: u32 = 1874;
pub const NO_ACTIVITY: [u8; 16] = [0; 16];

/// The activity `/#PID/1/number/`, for a number up to 10.
pub fn activity(number: u8) -> [u8; 16] {
    let first = u32::from(0x10 | number);
    let mut guid = [0; 16];
    guid[..4].copy_from_slice(&first.to_le_bytes());
    guid[12..].copy_from_slice(&((first + 0x599d_99ad) ^ PID).to_le_bytes());
    guid
}

pub fn utf16(texts: &[&str]) -> Vec<u8> {
    texts.iter().flat_map(|text| text.encode_utf16().chain([0])).flat_map(u16::to_le_bytes).collect()
}

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().copied().flat_map(u32::to_le_bytes).collect()
}

/// Gives methods addresses, and makes the runtime's events that name them.
#[derive(Default)]
pub struct Code(Vec<String>);

impl Code {
    /// The addresses of a stack, innermost first, from its methods, outermost first.
    pub fn stack(&mut self, methods: &[&str]) -> Vec<u64> {
        let mut address = |method: &&str| {
            let index = self.0.iter().position(|known| known == method).unwrap_or_else(|| {
                self.0.push(method.to_string());
                self.0.len() - 1
            });
            Self::start(index) + 8
        };
        methods.iter().rev().map(&mut address).collect()
    }

    fn start(index: usize) -> u64 {
        0x1000_0000 + 0x100 * index as u64
    }

    /// The payloads of the rundown's method events.
    pub fn rundown(&self) -> Vec<Vec<u8>> {
        let payload = |(index, method): (usize, &String)| {
            let (owner, name) = method.rsplit_once('.').unwrap();
            let ids = [index as u64, 1, Self::start(index)].map(u64::to_le_bytes).concat();
            [ids, words(&[0x100, 0, 8]), utf16(&[owner, name, "void  ()"])].concat()
        };
        self.0.iter().enumerate().map(payload).collect()
    }
}
