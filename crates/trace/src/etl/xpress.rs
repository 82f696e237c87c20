//! Plain XPRESS, the LZ77 of [MS-XCA] section 2.4. The crates that have it reject real buffers, or panic on cut ones.

use crate::bytes::Cursor;

/// Copying this many bytes whatever the length is much quicker than a copy of the exact length.
const STRIDE: usize = 16;

/// Makes `output` the first `length` bytes that `input` expands to.
pub fn expand(input: &[u8], length: usize, output: &mut Vec<u8>) -> Option<()> {
    output.resize(length + 2 * STRIDE, 0);
    let (mut input, mut written, mut spare_nibble) = (Cursor(input), 0, None);
    while written < length {
        // A flag for each item, highest first: 1 for a match. The bit after them stops the count of literals.
        let mut flags = u64::from(input.u32()?) << 32 | 1 << 31;
        loop {
            let literals = flags.leading_zeros() as usize;
            let wanted = literals.min(length - written);
            match input.0.first_chunk::<{ 2 * STRIDE }>() {
                Some(ahead) => output[written..written + 2 * STRIDE].copy_from_slice(ahead),
                None => output[written..written + wanted].copy_from_slice(input.0.get(..wanted)?),
            }
            input.skip(wanted)?;
            written += wanted;
            flags = flags << literals << 1;
            if flags == 0 || written == length {
                break;
            }

            let token = usize::from(input.u16()?);
            let count = match token % 8 {
                7 => long_count(&mut input, &mut spare_nibble)?,
                short => short + 3,
            };
            let count = count.min(length - written);
            repeat(output, written, written.checked_sub(token / 8 + 1)?, count);
            written += count;
        }
    }
    output.truncate(length);
    Some(())
}

/// A match's length goes on in a nibble, whose byte it shares with the next long match, then in 1, 2 and 4 bytes.
fn long_count(input: &mut Cursor, spare_nibble: &mut Option<u8>) -> Option<usize> {
    let nibble = match spare_nibble.take() {
        Some(nibble) => nibble,
        None => {
            let byte = input.u8()?;
            *spare_nibble = Some(byte >> 4);
            byte & 0xf
        }
    };
    if nibble < 15 {
        return Some(usize::from(nibble) + 10);
    }
    Some(match input.u8()? {
        255 => match input.u16()? {
            0 => (input.u32()? as usize).checked_add(3)?,
            count => usize::from(count) + 3,
        },
        byte => usize::from(byte) + 25,
    })
}

#[inline(always)]
fn repeat(output: &mut [u8], to: usize, from: usize, count: usize) {
    let mut done = 0;
    while done < count {
        // A match may overlap its own output. What has been copied repeats too, so each step can be twice the last.
        let available = to + done - from;
        if to - from >= STRIDE {
            output.copy_within(from + done..from + done + STRIDE, to + done);
            done += STRIDE;
        } else {
            let step = available.min(count - done);
            output.copy_within(from..from + step, to + done);
            done += step;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn expanded(input: &[u8], length: usize) -> Option<Vec<u8>> {
        let mut output = Vec::new();
        expand(input, length, &mut output).map(|()| output)
    }

    #[test]
    fn literals_and_an_overlapping_match() {
        let input = [
            0,
            0,
            0,
            0b0001_0000, // three literals, then a match
            b'a',
            b'b',
            b'c', //
            2 << 3 | 7,
            0, // three back, and long
            0x0f,
            255,
            0x26,
            0x01, // 294 + 3 bytes
        ];
        assert_eq!(expanded(&input, 300).unwrap(), b"abc".repeat(100));
        assert_eq!(expanded(&input, 301), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_shorter_length_gives_the_start_of_the_same_bytes(tail: Vec<u8>, length in 0..400_usize) {
            let input = [&[0; 4][..], &[7; 32], &tail].concat();
            if let Some(whole) = expanded(&input, length) {
                prop_assert_eq!(expanded(&input, length / 2).unwrap(), &whole[..length / 2]);
            }
        }
    }
}
