//! CSV fields of the commonest types. They are those that Arrow's formatter gives, which takes
//! several times as long, and which still prints every other value.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, Int64Array, StringArray};
use arrow_schema::{DataType, Field, TimeUnit};
use chrono::{DateTime, Datelike, Timelike};
use gridwright_geometry::wkb::plain_point;
use gridwright_geometry::write::write_wkt_point;

use super::csv_fields::write_field;
use super::field_marks::RAW_TEXT_KEY;

pub(crate) enum QuickFields<'a> {
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float64(&'a [f64]),
    /// With their scale.
    Decimals(&'a [i128], usize),
    /// With their steps in a second. They have no zone.
    Times(Int64Array, i64),
    Strings(&'a StringArray),
    RawText(&'a BinaryArray),
    Hex(&'a BinaryArray),
    Points(&'a BinaryArray),
    None,
}

impl<'a> QuickFields<'a> {
    pub fn of(field: &Field, array: &'a ArrayRef, is_geometry: bool) -> Self {
        match array.data_type() {
            DataType::Binary if is_geometry => Self::Points(array.as_binary()),
            _ if is_geometry => Self::None,
            DataType::Binary if field.metadata().contains_key(RAW_TEXT_KEY) => {
                Self::RawText(array.as_binary())
            }
            DataType::Binary => Self::Hex(array.as_binary()),
            DataType::Utf8 => Self::Strings(array.as_string()),
            DataType::Int32 => Self::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => Self::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Float64 => Self::Float64(array.as_primitive::<Float64Type>().values()),
            &DataType::Decimal128(_, scale @ 1..) => {
                Self::Decimals(array.as_primitive::<Decimal128Type>().values(), scale as usize)
            }
            DataType::Timestamp(unit, None) => {
                let steps = match unit {
                    TimeUnit::Second => 1,
                    TimeUnit::Millisecond => 1_000,
                    TimeUnit::Microsecond => 1_000_000,
                    TimeUnit::Nanosecond => 1_000_000_000,
                };
                arrow_cast::cast(array, &DataType::Int64)
                    .map_or(Self::None, |it| Self::Times(it.as_primitive().clone(), steps))
            }
            _ => Self::None,
        }
    }

    /// Adds the field of a value that is not null. `None`, with nothing added, if it cannot.
    #[inline]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Int32(values) => {
                out.extend_from_slice(itoa::Buffer::new().format(values[row]).as_bytes())
            }
            Self::Int64(values) => {
                out.extend_from_slice(itoa::Buffer::new().format(values[row]).as_bytes())
            }
            Self::Float64(values) => {
                out.extend_from_slice(ryu::Buffer::new().format(values[row]).as_bytes())
            }
            Self::Decimals(values, scale) => {
                write_decimal(out, values[row].try_into().ok()?, *scale)
            }
            Self::Times(values, steps) => write_time(out, values.value(row), *steps)?,
            Self::Strings(values) => write_field(out, values.value(row).as_bytes()),
            Self::RawText(values) => write_field(out, values.value(row)),
            Self::Hex(values) => {
                let (bytes, start) =
                    (Some(values.value(row)).filter(|it| !it.is_empty())?, out.len());
                let digit = |half: u8| half + if half < 10 { b'0' } else { b'a' - 10 };
                out.resize(start + 2 * bytes.len(), 0);
                out[start..]
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(bytes)
                    .for_each(|(pair, byte)| *pair = [digit(byte >> 4), digit(byte & 15)]);
            }
            Self::Points(values) => {
                let point = plain_point(values.value(row))?;
                out.push(b'"');
                write_wkt_point(out, point);
                out.push(b'"');
            }
            Self::None => return None,
        }
        Some(())
    }
}

fn write_decimal(out: &mut Vec<u8>, value: i64, scale: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((value < 0).then_some(b'-'));
    if whole.is_empty() {
        out.push(b'0')
    } else {
        out.extend_from_slice(whole)
    }
    out.push(b'.');
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

/// The last `N` digits of a number.
#[inline(always)]
fn digits<const N: usize>(number: u32) -> [u8; N] {
    std::array::from_fn(|at| b'0' + (number / 10_u32.pow((N - 1 - at) as u32) % 10) as u8)
}

fn write_time(out: &mut Vec<u8>, value: i64, steps: i64) -> Option<()> {
    let time = DateTime::from_timestamp(value.div_euclid(steps), 0)?.naive_utc();
    let year = u32::try_from(time.year()).ok().filter(|&year| year <= 9999)?;
    out.extend_from_slice(&digits::<4>(year));
    for (mark, number) in [
        (b'-', time.month()),
        (b'-', time.day()),
        (b'T', time.hour()),
        (b':', time.minute()),
        (b':', time.second()),
    ] {
        let [tens, ones] = digits(number);
        out.extend_from_slice(&[mark, tens, ones]);
    }
    if let nanoseconds @ 1.. = (value.rem_euclid(steps) * (1_000_000_000 / steps)) as u32 {
        let unused =
            [1_000, 1_000_000].into_iter().filter(|&unit| nanoseconds.is_multiple_of(unit)).count();
        out.push(b'.');
        out.extend_from_slice(&digits::<9>(nanoseconds)[..9 - 3 * unused]);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{Decimal128Array, Float64Array, Int32Array};
    use arrow_cast::display::{ArrayFormatter, FormatOptions};
    use gridwright_geometry::wkb::write_point;

    use super::*;
    use crate::rows::columns::geometry_at;

    #[test]
    fn a_field_is_what_the_general_printer_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0, -1, i64::MIN, i64::MAX, 253_402_300_799, 253_402_300_800, -62_167_219_201];
        let rounded = |_| (random.i64(..) >> random.u8(..64)) / 1000 * [1, 1000][random.usize(..2)];
        let numbers = Vec::from_iter((0..5_000).map(rounded).chain(edges));
        let (all, floats) =
            (|| numbers.iter().copied(), || numbers.iter().map(|&it| f64::from_bits(it as u64)));
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(all())),
            Arc::new(Int32Array::from_iter_values(all().map(|it| it as i32))),
            Arc::new(Float64Array::from_iter_values(
                floats().chain(all().map(|it| it as f64 / 8.0)).chain([f64::INFINITY]),
            )),
            Arc::new(BinaryArray::from_iter_values(all().map(i64::to_le_bytes))),
        ];
        for scale in [1, 5, 30] {
            let decimals = Decimal128Array::from_iter_values(all().map(i128::from));
            columns.push(Arc::new(decimals.with_precision_and_scale(38, scale).unwrap()));
        }
        for unit in
            [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond]
        {
            columns.push(arrow_cast::cast(&columns[0], &DataType::Timestamp(unit, None)).unwrap());
        }
        let point = |(x, y)| {
            let mut wkb = Vec::new();
            write_point(&mut wkb, x, y);
            wkb
        };
        let points: ArrayRef = Arc::new(BinaryArray::from_iter_values(
            floats().zip(all().map(|it| it as f64)).map(point),
        ));
        for (column, is_geometry) in columns.iter().map(|it| (it, false)).chain([(&points, true)]) {
            let quick = QuickFields::of(&Field::new("", DataType::Null, true), column, is_geometry);
            let (general, mut printed) =
                (ArrayFormatter::try_new(column, &FormatOptions::new()).unwrap(), 0);
            for row in 0..column.len() {
                let (mut found, mut text, mut expected) = (Vec::new(), Vec::new(), Vec::new());
                if quick.write(row, &mut found).is_some() {
                    match is_geometry {
                        true => geometry_at(column, None, row).unwrap().write_wkt(&mut text),
                        false => text.extend(general.value(row).to_string().bytes()),
                    }
                    write_field(&mut expected, &text);
                    printed += 1;
                }
                assert_eq!(str::from_utf8(&found), str::from_utf8(&expected));
            }
            assert!(printed > 2_000, "{}", column.data_type());
        }
    }
}
