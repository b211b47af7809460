//! Both numbers of a line in one vector.
//!
//! Each gets a lane of 16 bytes: 8 digits before its point and 8 after, padded with zeros. That
//! integer is below 2^53, so it and 10^8 are exact, and one division rounds correctly.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::point_line::PointLine;

const LANE: usize = 16;
/// A line ends within 32 bytes, and its second number is read as a whole lane.
const WINDOW: usize = 32 + LANE;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
}

/// Where a lane's digits come from: by the place of the point, and of the last digit after it.
const SHUFFLES: [[[u8; LANE]; 8]; 8] = {
    const ZERO: u8 = 0x80;
    let (mut all, mut at) = ([[[ZERO; LANE]; 8]; 8], 0);
    while at < 8 * 8 * LANE {
        let (point, last, place) = (at / LANE / 8, at / LANE % 8, at % LANE);
        if place + point >= 8 && place <= 8 + last {
            all[point][last][place] = (place + point + place / 8 - 8) as u8;
        }
        at += 1;
    }
    all
};

#[target_feature(enable = "avx2,bmi1,bmi2")]
pub fn leading_points(mut text: &[u8], separator: u8, found: &mut [PointLine]) -> usize {
    for (count, slot) in found.iter_mut().enumerate() {
        let Some(line) = text.first_chunk().and_then(|window| line(window, separator)) else {
            return count;
        };
        (*slot, text) = (line, &text[line.length + 1..]);
    }
    found.len()
}

#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn line(window: &[u8; WINDOW], separator: u8) -> Option<PointLine> {
    let bytes = vector(window, &window[LANE..])?;
    let places = |found| u64::from(_mm256_movemask_epi8(found) as u32);
    let places_of = |byte: u8| places(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8)));
    let first = |places: u64| places.trailing_zeros() as usize;
    let (end, gap, points) =
        (first(places_of(b'\n')), first(places_of(separator)), places_of(b'.'));
    let (x_point, y_point) = (first(points), first(_blsr_u64(points)));
    // Each of these wraps if the marks are out of order. A mark that is missing is at 64.
    let x = [x_point, gap.wrapping_sub(x_point + 2)];
    let y = [y_point.wrapping_sub(gap + 1), end.wrapping_sub(y_point + 2)];
    if x[0] | x[1] | y[0] | y[1] >= 8 {
        return None;
    }
    // The digits become the ten lowest signed bytes.
    let shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8((0x80 - b'0') as i8));
    let digits = places(_mm256_cmpgt_epi8(_mm256_set1_epi8(i8::MIN + 10), shifted));
    let (starts, minuses) = (1 | 2 << gap, places_of(b'-'));
    let points_after_digits = (1 << x_point | 1 << y_point) & digits << 1;
    if first(!(digits | minuses & starts | points_after_digits | 1 << gap)) != end {
        return None;
    }
    // A sign saturates to the digit 0.
    let values =
        _mm256_subs_epu8(vector(window, &window[gap + 1..])?, _mm256_set1_epi8(b'0' as i8));
    let shuffle = vector(&SHUFFLES[x[0]][x[1]], &SHUFFLES[y[0]][y[1]])?;
    let signs = _mm_set_epi64x((minuses >> (gap + 1) << 63) as i64, (minuses << 63) as i64);
    let numbers =
        _mm_or_pd(magnitudes(_mm256_shuffle_epi8(values, shuffle)), _mm_castsi128_pd(signs));
    let point = [_mm_cvtsd_f64(numbers), _mm_cvtsd_f64(_mm_unpackhi_pd(numbers, numbers))];
    Some(PointLine { point, length: end })
}

/// A lane from the start of each.
#[inline]
#[target_feature(enable = "avx2")]
fn vector(low: &[u8], high: &[u8]) -> Option<__m256i> {
    let lanes: [[u8; LANE]; 2] = [*low.first_chunk()?, *high.first_chunk()?];
    // SAFETY: any 32 bytes are a vector.
    Some(unsafe { transmute::<[[u8; LANE]; 2], __m256i>(lanes) })
}

#[inline]
#[target_feature(enable = "avx2")]
fn magnitudes(digits: __m256i) -> __m128d {
    let twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
    let fours =
        _mm_packus_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256::<1>(fours));
    let eights = _mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10_000));
    let wholes = _mm_cvtepi32_pd(_mm_shuffle_epi32::<0b10_00>(eights));
    let fractions = _mm_cvtepi32_pd(_mm_shuffle_epi32::<0b11_01>(eights));
    let scale = _mm_set1_pd(1e8);
    _mm_div_pd(_mm_add_pd(_mm_mul_pd(wholes, scale), fractions), scale)
}
