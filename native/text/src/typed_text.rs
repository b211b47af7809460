//! Which type holds a piece of text without changing its value, and that value.

use chrono::{NaiveDate, NaiveTime};
use gridwright_geometry::number;

/// What a value can be. A column gathers these as bits.
pub mod seen {
    /// An integer that a double holds too.
    pub const INTEGER: u16 = 1;
    /// One that only 64 bits hold.
    pub const LONG_INTEGER: u16 = 1 << 1;
    pub const FLOAT: u16 = 1 << 2;
    pub const BOOLEAN: u16 = 1 << 3;
    pub const DATE: u16 = 1 << 4;
    pub const LOCAL_TIME: u16 = 1 << 5;
    pub const UTC_TIME: u16 = 1 << 6;
    pub const TEXT: u16 = 1 << 7;
    /// JSON that is no string, and that no other type holds.
    pub const JSON: u16 = 1 << 9;
    /// What a string of JSON can be.
    pub const STRINGS: u16 = TEXT | DATE | LOCAL_TIME | UTC_TIME;
}

/// A double keeps every decimal number of so many digits.
const EXACT_DIGITS: usize = 15;

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// One of `seen`, for text that has no blanks around it.
#[inline]
pub fn classify(text: &[u8], decimal_mark: u8) -> u16 {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, rest) = unsigned.split_at(leading_digits(unsigned));
    // A leading zero or a plus marks a code, such as 00501, which a number would not give back.
    let is_plain = matches!(whole, [b'0'] | [b'1'..=b'9', ..]);
    match rest {
        [] if !is_plain || text == b"-0" => seen::TEXT,
        [] if whole.len() <= EXACT_DIGITS => seen::INTEGER,
        [] => integer(text).map_or(seen::TEXT, |_| seen::LONG_INTEGER),
        [mark, fraction @ ..] if *mark == decimal_mark && is_plain => {
            let digits = leading_digits(fraction);
            let is_short = digits == fraction.len() && whole.len() + digits <= EXACT_DIGITS;
            if digits > 0 && (is_short || is_exact(text)) { seen::FLOAT } else { seen::TEXT }
        }
        // Without a sign, 1E5 may as well be a code.
        [b'e' | b'E', b'-' | b'+', ..] if is_plain && is_exact(text) => seen::FLOAT,
        [b'-', _, _, b'-', _, _] if date(text).is_some() => seen::DATE,
        [b'-', .., b'Z'] if microseconds(text).is_some() => seen::UTC_TIME,
        [b'-', ..] if microseconds(text).is_some() => seen::LOCAL_TIME,
        _ if boolean(text).is_some() => seen::BOOLEAN,
        _ => seen::TEXT,
    }
}

/// Whether the nearest double, printed to as many digits, gives these digits.
fn is_exact(text: &[u8]) -> bool {
    fn digits(text: &[u8]) -> impl Iterator<Item = u8> {
        let mantissa = text.split(|byte| b"eE".contains(byte)).next().unwrap_or(text);
        let end =
            mantissa.iter().rposition(|byte| matches!(byte, b'1'..=b'9')).map_or(0, |at| at + 1);
        mantissa[..end]
            .iter()
            .copied()
            .filter(u8::is_ascii_digit)
            .skip_while(|&digit| digit == b'0')
    }
    const MOST_DIGITS: usize = 19;
    let Some(value) = float(text) else { return false };
    digits(text).eq(digits(ryu::Buffer::new().format(value).as_bytes()))
        || matches!(digits(text).count(), count @ 1..=MOST_DIGITS
            if digits(text).eq(digits(format!("{value:.*e}", count - 1).as_bytes())))
}

#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    /// So many digits cannot overflow.
    const SAFE_DIGITS: usize = 18;
    if (1..=SAFE_DIGITS).contains(&digits.len()) {
        return whole_number(digits).map(|value| sign * value as i64);
    }
    digits.first()?;
    digits.iter().try_fold(0_i64, |value, &digit| {
        value.checked_mul(10)?.checked_add(sign * i64::from(char::from(digit).to_digit(10)?))
    })
}

#[inline]
pub fn float(text: &[u8]) -> Option<f64> {
    number::whole(text).or_else(|| number::with_decimal_comma(text))
}

/// NaN and the infinities, as C's libraries print them.
pub fn non_finite(text: &[u8]) -> Option<f64> {
    let (is_negative, unsigned) = without_sign(text);
    let value = match &unsigned.to_ascii_lowercase()[..] {
        b"inf" | b"infinity" | [b'1', b'.', b'#', b'i', b'n', b'f', ..] => f64::INFINITY,
        b"nan"
        | [b'n', b'a', b'n', b'(', .., b')']
        | [b'1', b'.', b'#', b'q' | b's' | b'i', ..] => return Some(f64::NAN),
        _ => return None,
    };
    Some(if is_negative { -value } else { value })
}

fn without_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The number times ten to the `scale`, if that is whole.
pub fn decimal(text: &[u8], scale: u8) -> Option<i128> {
    let (is_negative, unsigned) = without_sign(text);
    let (whole, fraction) = match unsigned.split_at(leading_digits(unsigned)) {
        ([], [] | [_]) => return None,
        (whole, [b'.' | b',', fraction @ ..] | fraction @ []) => (whole, fraction),
        _ => return None,
    };
    let (kept, beyond) = fraction.split_at(fraction.len().min(scale.into()));
    let padding = std::iter::repeat_n(&b'0', usize::from(scale) - kept.len());
    let value = whole.iter().chain(kept).chain(padding).try_fold(0_i128, |value, &digit| {
        value.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    })?;
    beyond.iter().all(|&it| it == b'0').then_some(if is_negative { -value } else { value })
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    let is = |word: &[u8]| text.eq_ignore_ascii_case(word);
    (is(b"true") || is(b"false")).then(|| is(b"true"))
}

/// Takes few enough digits to fit.
#[inline(always)]
fn whole_number(digits: &[u8]) -> Option<u64> {
    let (mut value, mut are_digits) = (0_u64, true);
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        (value, are_digits) =
            (value.wrapping_mul(10).wrapping_add(digit.into()), are_digits & (digit < 10));
    }
    are_digits.then_some(value)
}

#[inline(always)]
fn unsigned(digits: &[u8]) -> Option<u32> {
    whole_number(digits).map(|value| value as u32)
}

/// The days since 1970 of `YYYY-MM-DD`.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    let [year @ .., b'-', m1, m2, b'-', d1, d2] = <&[u8; 10]>::try_from(text).ok()? else {
        return None;
    };
    days(unsigned(year)?, unsigned(&[*m1, *m2])?, unsigned(&[*d1, *d2])?)
}

#[inline]
pub fn days(year: u32, month: u32, day: u32) -> Option<i32> {
    NaiveDate::from_ymd_opt(year as i32, month, day).map(|date| date.to_epoch_days())
}

/// The microseconds since 1970 of `YYYY-MM-DD HH:MM:SS[.ffffff][Z]`, with a space or a T.
#[inline]
pub fn microseconds(text: &[u8]) -> Option<i64> {
    const PER_SECOND: i64 = 1_000_000;
    const FRACTION_DIGITS: usize = 6;
    let (day, time) = text.strip_suffix(b"Z").unwrap_or(text).split_at_checked(10)?;
    let &[b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = time else {
        return None;
    };
    let time =
        NaiveTime::from_hms_opt(unsigned(&[h1, h2])?, unsigned(&[m1, m2])?, unsigned(&[s1, s2])?)?;
    let fraction = match rest {
        [] => 0,
        [b'.', digits @ ..] if (1..=FRACTION_DIGITS).contains(&digits.len()) => {
            unsigned(digits)? * 10_u32.pow((FRACTION_DIGITS - digits.len()) as u32)
        }
        _ => return None,
    };
    let seconds = i64::from(date(day)?) * 86_400
        + i64::from(chrono::Timelike::num_seconds_from_midnight(&time));
    Some(seconds * PER_SECOND + i64::from(fraction))
}

/// The nanoseconds since 1970 of `YYYY-MM-DD[ HH:MM[:SS[.f]][Z|+HH[:MM]]]`, and whether it has a zone.
pub fn nanoseconds(text: &[u8]) -> Option<(i128, bool)> {
    let (day, rest) = text.split_at_checked(10)?;
    let (time, zone) = match rest {
        [] => (&b"00:00"[..], rest),
        [b' ' | b'T', rest @ ..] => {
            rest.split_at(rest.iter().take_while(|it| matches!(it, b'0'..=b':' | b'.')).count())
        }
        _ => return None,
    };
    let seconds_of = |hours: [u8; 2], minutes: [u8; 2], seconds: [u8; 2]| {
        let time =
            NaiveTime::from_hms_opt(unsigned(&hours)?, unsigned(&minutes)?, unsigned(&seconds)?)?;
        Some(i64::from(chrono::Timelike::num_seconds_from_midnight(&time)))
    };
    let (seconds, fraction) = match *time {
        [h1, h2, b':', m1, m2] => (seconds_of([h1, h2], [m1, m2], *b"00")?, 0),
        [h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..]
            if matches!(rest, [] | [b'.', _, ..]) =>
        {
            (
                seconds_of([h1, h2], [m1, m2], [s1, s2])?,
                if rest.is_empty() { 0 } else { decimal(rest, 9)? },
            )
        }
        _ => return None,
    };
    let ahead = match (zone.trim_ascii(), without_sign(zone.trim_ascii())) {
        (b"" | b"Z" | b"UTC", _) => 0,
        ([b'+' | b'-', ..], (is_behind, offset)) => {
            let (hours, minutes) = match *offset {
                [h1, h2] => ([h1, h2], *b"00"),
                [h1, h2, m1, m2] | [h1, h2, b':', m1, m2] => ([h1, h2], [m1, m2]),
                _ => return None,
            };
            seconds_of(hours, minutes, *b"00")? * if is_behind { -1 } else { 1 }
        }
        _ => return None,
    };
    let seconds = i64::from(date(day)?) * 86_400 + seconds - ahead;
    Some((i128::from(seconds) * 1_000_000_000 + fraction, !zone.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_given_only_if_it_keeps_the_value() {
        let cases: [(u16, &[&str]); 8] = [
            (seen::INTEGER, &["0", "-12", "999999999999999"]),
            (seen::LONG_INTEGER, &["9223372036854775807", "-9223372036854775808"]),
            (
                seen::FLOAT,
                &["1.50", "-0.001", "1e-7", "2.5E10", "0.30000000000000004", "0.10000000000000001"],
            ),
            (seen::BOOLEAN, &["true", "FALSE"]),
            (seen::DATE, &["2024-02-29", "0001-01-01"]),
            (seen::LOCAL_TIME, &["2024-02-29 23:59:59", "2024-02-29T01:02:03.5"]),
            (seen::UTC_TIME, &["2024-02-29T01:02:03Z"]),
            (
                seen::TEXT,
                &[
                    "00501",
                    "+1",
                    "-0",
                    "1E5",
                    "1.",
                    "-",
                    "NaN",
                    "1e+999",
                    "1e-999",
                    "2023-02-29",
                    "9223372036854775808",
                    "0.12345678901234567891234",
                    "2024-02-29 24:00:00",
                    "2024-02-29 01:02:03.1234567",
                ],
            ),
        ];
        for (expected, texts) in cases {
            texts
                .iter()
                .for_each(|text| assert_eq!(classify(text.as_bytes(), b'.'), expected, "{text}"));
        }
        assert_eq!(microseconds(b"1970-01-02T00:00:01.25Z"), Some(86_401_250_000));
    }
}
