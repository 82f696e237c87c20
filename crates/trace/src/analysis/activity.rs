//! Activity paths, which .NET packs into a GUID so that a child's ID starts with its parent's.

const CHECKSUM_SEED: u32 = 0x599d_99ad;

/// The numbers of the path, or `None` for an ordinary GUID.
pub fn path(guid: &[u8; 16], pid: u32) -> Option<Vec<u32>> {
    let word = |index: usize| u32::from_le_bytes(guid.as_chunks().0[index]);
    let checksum = (0..3).fold(CHECKSUM_SEED, |sum, index| sum.wrapping_add(word(index)));
    // Runtimes before .NET Framework 4.6.2 left the process ID out.
    if ![pid, 0].contains(&(checksum ^ word(3))) {
        return None;
    }
    let nibble = |index: usize| u32::from(guid[index / 2] >> (4 - 4 * (index % 2)) & 0xf);
    let (mut numbers, mut at) = (Vec::new(), 0);
    while at < 24 {
        let code = nibble(at);
        at += 1;
        match code {
            // 11 starts the number of an activity that is nested too deeply, which is some descendant of this one.
            0 | 11 => break,
            1..=10 => numbers.push(code),
            _ => {
                let high = if at % 2 == 1 { nibble(at) } else { 0 };
                let bytes = guid[..12].get(at.div_ceil(2)..)?.get(..code as usize - 11)?;
                numbers.push(bytes.iter().rev().fold(high, |number, &byte| number << 8 | u32::from(byte)));
                at = 2 * (at.div_ceil(2) + bytes.len());
            }
        }
    }
    Some(numbers)
}

/// The path as the service spells it: `/#1874/1/189/`.
pub fn spell(path: &[u32], pid: u32) -> String {
    path.iter().fold(format!("/#{pid}/"), |text, number| format!("{text}{number}/"))
}

#[test]
fn a_recorded_guid() {
    let guid = 0x1d2c_0100_0000_0000_0000_0000_cfa3_9e59_u128.to_be_bytes();
    assert_eq!(spell(&path(&guid, 26117).unwrap(), 26117), "/#26117/1/300/");
    assert_eq!(path(&guid, 5), None);
}
