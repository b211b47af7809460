//! Decimal numbers, correctly rounded.
//!
//! Coordinates are nearly always `-?digits[.digits]`. If the digits make an integer of at most
//! 2^53, both it and the power of ten are exact doubles, so one division rounds correctly. Anything
//! else goes to the general parser.

const WINDOW: usize = 32;
const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
const DIVISORS: [f64; 17] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16];

/// The finite number that `text` starts with, and its length.
#[inline(always)]
pub fn prefix(text: &[u8]) -> Option<(f64, usize)> {
    let (value, length) = read(text);
    (length > 0).then_some((value, length))
}

/// The finite number that is all of `text`.
#[inline]
pub fn whole(text: &[u8]) -> Option<f64> {
    prefix(text).filter(|&(_, length)| length == text.len()).map(|(value, _)| value)
}

/// Like `whole`, for a number written with a decimal comma.
pub fn with_decimal_comma(text: &[u8]) -> Option<f64> {
    let mut copy = [0; 128];
    let copy = copy.get_mut(..text.len())?;
    copy.copy_from_slice(text);
    copy[memchr::memchr(b',', text)?] = b'.';
    whole(copy)
}

/// The length is 0 if there is no number. A pair comes back in registers, where an `Option` would
/// pass through memory.
#[inline(never)]
fn read(text: &[u8]) -> (f64, usize) {
    text.first_chunk()
        .map_or_else(|| short(text), plain)
        .or_else(|| general(text))
        .unwrap_or_default()
}

/// A field that is only a sign, digits and a point, too short for `plain`'s window.
#[inline(always)]
fn short(text: &[u8]) -> Option<(f64, usize)> {
    /// So many digits fit a double exactly, and the one division then rounds rightly.
    const LONGEST: usize = 15;
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    digits.first().filter(|it| it.is_ascii_digit() && digits.len() <= LONGEST)?;
    let (mut mantissa, mut scale) = (0_i64, None);
    for (at, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => mantissa = mantissa * 10 + i64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some(digits.len() - at - 1),
            _ => return None,
        }
    }
    let magnitude = mantissa as f64 / DIVISORS[scale.unwrap_or(0)];
    Some((if digits.len() < text.len() { -magnitude } else { magnitude }, text.len()))
}

fn general(text: &[u8]) -> Option<(f64, usize)> {
    // The largest double is left out: a file's box ends one double above its contents.
    fast_float2::parse_partial(text).ok().filter(|(value, _): &(f64, _)| value.abs() < f64::MAX)
}

#[inline(always)]
fn plain(window: &[u8; WINDOW]) -> Option<(f64, usize)> {
    let negative = window[0] == b'-';
    let mut end = usize::from(negative);
    let (mut mantissa, whole_digits) = digits(window, end);
    end += whole_digits;
    let mut scale = 0;
    if window[end] == b'.' {
        let (fraction, count) = digits(window, end + 1);
        mantissa = mantissa * POWERS[count] + fraction;
        (scale, end) = (count, end + 1 + count);
        if count == 8 {
            let (fraction, count) = digits(window, end);
            mantissa = mantissa.checked_mul(POWERS[count])?.checked_add(fraction)?;
            (scale, end) = (scale + count, end + count);
        }
    }
    let goes_on = window[end].is_ascii_digit() | (window[end] | 0x20 == b'e');
    if goes_on | (whole_digits == 0) | (mantissa > 1 << 53) {
        return None;
    }
    let magnitude = mantissa as i64 as f64 / DIVISORS[scale];
    Some((f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63), end))
}

/// The value and count of up to eight digits at `start`, without a branch on their number.
#[inline(always)]
fn digits(window: &[u8; WINDOW], start: usize) -> (u64, usize) {
    let values = word(window, start);
    let above_nine = (values.wrapping_add(EVERY_BYTE * 0x76) | values) & (EVERY_BYTE * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    (value(values.unbounded_shl(64 - 8 * count)), count as usize)
}

/// Eight bytes, with each digit turned into its value.
#[inline(always)]
fn word(window: &[u8; WINDOW], start: usize) -> u64 {
    u64::from_le_bytes(window[start..start + 8].try_into().expect("eight bytes"))
        ^ (EVERY_BYTE * 0x30)
}

/// The number that eight digit values spell, the first in the lowest byte.
#[inline(always)]
fn value(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn all_paths_round_as_the_standard_parser_does(
            number in r"[-+]?[0-9]{1,10}(\.[0-9]{0,19})?([eE]-?[0-9]{1,2})?",
            after in r"[,;) \t\n-][ -~]{32}",
        ) {
            let expected = Some((number.parse::<f64>().unwrap().to_bits(), number.len()));
            for text in [format!("{number}{after}"), number] {
                let found = prefix(text.as_bytes()).map(|(value, length)| (value.to_bits(), length));
                prop_assert_eq!(found, expected);
            }
        }
    }

    #[test]
    fn only_finite_numbers_count() {
        for text in ["", "-", ".", "nan", "inf", "1e999", "1.7976931348623157e308", "0x10", "1 2"] {
            assert_eq!(whole(text.as_bytes()), None, "{text}");
        }
    }
}
