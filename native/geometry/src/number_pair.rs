//! Two short decimals at once, with vector instructions. This is what most coordinates are.
//!
//! Each is read as 8 digits before its point and 8 after, padded with zeros. That integer is below
//! 2^53, so it and 10^8 are exact doubles, and one division rounds correctly.

use wide::bytemuck::cast;
use wide::{f64x2, i16x8, i32x4, u8x32, u16x8, u64x2};

/// The pair ends within 32 bytes, and its last digits are read as a word of 8.
const WINDOW: usize = 40;

/// The numbers of `-?d{1,7}.d{1,8}`, `separator`, `-?d{1,7}.d{1,8}`, and where they end.
/// `None` leaves the text to `number::prefix`, which gives the same doubles.
#[inline(always)]
pub fn prefix(text: &[u8], separator: u8) -> Option<([f64; 2], usize)> {
    let window: &[u8; WINDOW] = text.first_chunk()?;
    let bytes = u8x32::from(*window.first_chunk::<32>()?);
    let values = bytes - u8x32::splat(b'0');
    let digits = values.min(u8x32::splat(9)).simd_eq(values).to_bitmask();
    let minuses = u64::from(bytes.simd_eq(u8x32::splat(b'-')).to_bitmask());
    // The bits beyond the 32 are set, so there are always four stops.
    let mut stops = !(u64::from(digits) | minuses);
    let mut next_stop = || {
        let at = stops.trailing_zeros() as usize;
        stops &= stops - 1;
        at
    };
    let (x_point, gap, y_point, end) = (next_stop(), next_stop(), next_stop(), next_stop());
    if end >= 32 {
        return None;
    }
    let signs = [minuses & 1, minuses >> (gap + 1) & 1];
    let starts = [signs[0] as usize, gap + 1 + signs[1] as usize];
    let wholes = [x_point.wrapping_sub(starts[0]), y_point.wrapping_sub(starts[1])];
    let scales = [gap - x_point - 1, end - y_point - 1];
    // Masking a place spares its bounds check.
    let byte = |at: usize| window[at & 31];
    let is_short = matches!((wholes, scales), ([1..=7, 1..=7], [1..=8, 1..=8]))
        && (minuses & !(1 | 2 << gap)).trailing_zeros() as usize >= end
        && (byte(x_point) == b'.' && byte(gap) == separator && byte(y_point) == b'.')
        && byte(end) | 0x20 != b'e';
    if !is_short {
        return None;
    }
    let word =
        |at: usize| u64::from_le_bytes(window[at & 31..][..8].try_into().expect("eight bytes"));
    let whole = [word(starts[0]) << (64 - 8 * wholes[0]), word(starts[1]) << (64 - 8 * wholes[1])];
    let fraction =
        [word(x_point + 1) & FIRST_BYTES[scales[0]], word(y_point + 1) & FIRST_BYTES[scales[1]]];
    let signed = cast::<_, u64x2>(magnitudes(whole, fraction)) | u64x2::from(signs) << 63;
    Some((cast(signed), end))
}

const FIRST_BYTES: [u64; 9] = {
    let (mut masks, mut count) = ([0; 9], 1);
    while count < 9 {
        masks[count] = u64::MAX >> (64 - 8 * count);
        count += 1;
    }
    masks
};

/// Each word holds eight digits or zero bytes, the first in its lowest byte.
#[inline(always)]
fn magnitudes(whole: [u64; 2], fraction: [u64; 2]) -> f64x2 {
    let weigh = |parts: i16x8, weight: i16| parts.dot(cast([[weight, 1]; 4]));
    let quads = |words: [u64; 2]| {
        let digits = cast::<_, u16x8>(words) & u16x8::splat(0x0f0f);
        weigh(cast((digits * u16x8::splat(10 << 8 | 1)) >> 8), 100)
    };
    let quads = i16x8::from_i32x8_saturate(cast([quads(whole), quads(fraction)]));
    let [whole, fraction]: [u64; 2] = cast(weigh(quads, 10_000));
    let doubles = |both: u64| f64x2::from_i32x4_lower2(cast::<_, i32x4>([both, 0]));
    (doubles(whole) * 1e8 + doubles(fraction)) / 1e8
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::number;

    const PADDING: &str = "                                        ";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn short_pairs_round_as_the_standard_parser_does(
            x in r"-?[0-9]{1,7}\.[0-9]{1,8}",
            y in r"-?[0-9]{1,4}\.[0-9]{1,8}",
            after in r"[,;) \t\n.][ -~]{40}",
        ) {
            for [x, y] in [[&x, &y], [&y, &x]] {
                let length = x.len() + 1 + y.len();
                let expected = [x, y].map(|number| number.parse::<f64>().unwrap().to_bits());
                let found = prefix(format!("{x},{y}{after}").as_bytes(), b',');
                let found = found.map(|(numbers, end)| (numbers.map(f64::to_bits), end));
                prop_assert_eq!(found, (length < 32).then_some((expected, length)));
            }
        }

        #[test]
        fn whatever_it_takes_the_portable_parser_reads_alike(
            text in r"([-+]?[0-9]{0,9}[-.e]?\.?[0-9]{0,10}[-,,, eE]){2}[-0-9]",
        ) {
            let text = text + PADDING;
            if let Some(([x, y], end)) = prefix(text.as_bytes(), b',') {
                let gap = text.find(',').unwrap();
                prop_assert_eq!(number::prefix(text.as_bytes()), Some((x, gap)));
                prop_assert_eq!(number::prefix(&text.as_bytes()[gap + 1..]), Some((y, end - gap - 1)));
            }
        }
    }

    #[test]
    fn near_misses_are_left_to_the_portable_parser() {
        for text in [
            "1.5,2.5e3",
            "1.5,2.5-3",
            "1-1.5,2.5",
            "--1.5,2.5",
            "1.5,-.5",
            "1.5;2.5",
            "1,2.5,3.5",
            "99999999.1,2.5",
        ] {
            assert_eq!(prefix(format!("{text}{PADDING}").as_bytes(), b','), None, "{text}");
        }
    }
}
