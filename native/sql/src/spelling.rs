//! Values as text and back, as DuckDB's casts spell them. A file's columns get their types by stricter
//! rules, since nothing there may be rounded.

use chrono::NaiveDate;

use crate::calendar::{DAY, SECOND, split};
use crate::types::{Type, power_of_ten};
use crate::value::Value;

/// `None` if the text is no such value. A number is rounded to the type's digits.
pub(crate) fn read(text: &str, to: Type) -> Option<Value<'static>> {
    let trimmed = text.trim_ascii();
    Some(match to {
        Type::Boolean => match &*text.to_ascii_lowercase() {
            "true" | "t" | "yes" | "y" | "1" => true.into(),
            "false" | "f" | "no" | "n" | "0" => false.into(),
            _ => return None,
        },
        Type::Integer { .. } | Type::Decimal { .. } => {
            Value::Exact(read_exact(trimmed, to.scale())?)
        }
        Type::Float => Value::Real(trimmed.parse::<f32>().ok()?.into()),
        Type::Double => Value::Real(trimmed.parse().ok()?),
        Type::Bytes => Value::Bytes(read_bytes(text)?.into()),
        Type::Uuid => Value::Bytes(
            hex::decode(text.replace('-', "")).ok().filter(|it| it.len() == 16)?.into(),
        ),
        Type::Time => {
            let time = Cursor(trimmed.as_bytes()).time_and_offset();
            Value::Exact(
                (time.map(|it| it.0).or_else(|| Some(read_moment(trimmed)?.1))? / 1_000 * 1_000)
                    .into(),
            )
        }
        Type::Date => Value::Exact(read_moment(trimmed)?.0.into()),
        Type::Timestamp { has_zone, .. } => {
            let (days, time, offset) = read_moment(trimmed)?;
            let time = if has_zone { time - offset } else { time };
            Value::Exact(
                (i128::from(days) * i128::from(DAY) + i128::from(time)).div_euclid(to.tick()),
            )
        }
        Type::Text | Type::Null | Type::Other => return None,
    })
}

fn read_exact(text: &str, scale: u8) -> Option<i128> {
    let (is_negative, text) = text
        .strip_prefix('-')
        .map_or((false, text.strip_prefix('+').unwrap_or(text)), |it| (true, it));
    let (digits, exponent) = text
        .split_once(['e', 'E'])
        .map_or(Some((text, 0)), |it| Some((it.0, it.1.parse::<i16>().ok()?)))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.bytes().chain(fraction.bytes());
    (whole.len() + fraction.len() > 0 && digits.clone().all(|it| it.is_ascii_digit()))
        .then_some(())?;
    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale))
    else {
        return Some(0);
    };
    let mut next = || i128::from(digits.next().unwrap_or(b'0') - b'0');
    let size = (0..kept).try_fold(0_i128, |size, _| size.checked_mul(10)?.checked_add(next()))?;
    Some(size.checked_add((next() >= 5).into())? * if is_negative { -1 } else { 1 })
}

fn read_bytes(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.is_ascii().then(|| text.split('\\'))?;
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.strip_prefix('x')?.split_at_checked(2)?;
        bytes.extend(hex::decode(code).ok()?.into_iter().chain(rest.bytes()));
    }
    Some(bytes)
}

/// The days, and the nanoseconds of the time and of its offset. The year must have four digits, so that
/// no other order passes for it.
fn read_moment(text: &str) -> Option<(i32, i64, i64)> {
    let mut cursor = Cursor(text.as_bytes());
    let (year, separator) = (cursor.number(4, 6)?, cursor.one_of(b"-/")?);
    let (month, _, day) =
        (cursor.number(1, 2)?, cursor.one_of(&[separator])?, cursor.number(1, 2)?);
    let days = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?.to_epoch_days();
    let (time, offset) = if cursor.0.is_empty() {
        (0, 0)
    } else {
        cursor.one_of(b" T").and_then(|_| cursor.time_and_offset())?
    };
    Some((days, time, offset))
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn one_of(&mut self, signs: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|it| signs.contains(it.0))?;
        self.0 = rest;
        Some(*first)
    }

    fn number(&mut self, fewest_digits: usize, most_digits: usize) -> Option<i64> {
        let count = self.0.iter().take(most_digits).take_while(|it| it.is_ascii_digit()).count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        (count >= fewest_digits)
            .then(|| digits.iter().fold(0, |all, it| all * 10 + i64::from(it - b'0')))
    }

    /// They must be all that is left.
    fn time_and_offset(&mut self) -> Option<(i64, i64)> {
        let (hour, _, minute) =
            (self.number(1, 2)?, self.one_of(b":")?, self.number(1, 2).filter(|&it| it < 60)?);
        let second =
            self.one_of(b":").map_or(Some(0), |_| self.number(1, 2).filter(|&it| it < 60))?;
        let mut time = ((hour * 60 + minute) * 60 + second) * SECOND;
        if self.one_of(b".").is_some() {
            let mut step = SECOND;
            while let Some(digit) = self.number(1, 1) {
                step /= 10;
                time += digit * step;
            }
        }
        let offset = match self.one_of(b"+-") {
            Some(sign) => {
                let (hours, _, minutes) =
                    (self.number(2, 2)?, self.one_of(b":"), self.number(0, 2)?);
                (hours * 60 + minutes) * 60 * SECOND * if sign == b'-' { -1 } else { 1 }
            }
            None => 0,
        };
        (matches!(self.0, b"" | b"Z" | b" UTC") && time <= DAY).then_some((time, offset))
    }
}

pub(crate) fn write(value: &Value, own: Type) -> Result<String, String> {
    let exact = value.exact();
    Ok(match own {
        Type::Boolean => (exact != 0).to_string(),
        Type::Decimal { precision, scale: scale @ 1.. } => {
            let (size, unit, width) =
                (exact.unsigned_abs(), power_of_ten(scale) as u128, usize::from(scale));
            let whole = if precision == scale { String::new() } else { (size / unit).to_string() };
            format!("{}{whole}.{:0width$}", if exact < 0 { "-" } else { "" }, size % unit)
        }
        Type::Float => write_real(
            value.real(),
            format!("{:e}", value.real() as f32),
            (value.real() as f32).to_string(),
        ),
        Type::Double => {
            write_real(value.real(), format!("{:e}", value.real()), value.real().to_string())
        }
        Type::Text => value.text().into(),
        Type::Bytes => {
            let is_plain = |it: u8| (b' '..=b'~').contains(&it) && !b"\\'\"".contains(&it);
            value
                .bytes()
                .iter()
                .map(
                    |&it| if is_plain(it) { char::from(it).into() } else { format!("\\x{it:02X}") },
                )
                .collect()
        }
        Type::Uuid => {
            let digits = format!("{:0>32}", hex::encode(value.bytes()));
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|it| &digits[it]).join("-")
        }
        Type::Date | Type::Time | Type::Timestamp { .. } => {
            let (date, time) = split(exact, own)?;
            let (date, seconds) = (date.to_string().replace('+', ""), time / SECOND);
            let fraction = format!(".{:09}", time % SECOND);
            let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
            let time = format!(
                "{:02}:{:02}:{:02}{fraction}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            );
            match own {
                Type::Date => date,
                Type::Time => time,
                Type::Timestamp { has_zone: true, .. } => format!("{date} {time}+00"),
                _ => format!("{date} {time}"),
            }
        }
        _ => exact.to_string(),
    })
}

/// It is given the shortest digits, in both notations.
fn write_real(number: f64, scientific: String, plain: String) -> String {
    match scientific.split_once('e').and_then(|it| Some((it.0, it.1.parse::<i32>().ok()?))) {
        None if number.is_nan() => if number.is_sign_negative() { "-nan" } else { "nan" }.into(),
        None => plain,
        Some((_, -4..16)) if plain.contains('.') => plain,
        Some((_, -4..16)) => plain + ".0",
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
    }
}
