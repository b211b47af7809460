//! From text to a column of a type.

use std::sync::Arc;

use arrow_array::builder::NullBufferBuilder;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, UInt64Type,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray,
};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use gridwright_text::typed_text;
use gridwright_text::value_type::{ValueType, stands_for_null};

use super::value_types::value_type_of;

/// Blanks around a value that is no text mean nothing.
#[inline(always)]
fn parsed<T>(
    value: Option<&[u8]>,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<Option<T>, ArrowError> {
    let Some(text) = value.map(<[u8]>::trim_ascii) else { return Ok(None) };
    match parse(text) {
        None if !stands_for_null(text) => Err(ArrowError::ParseError(format!(
            "{:?} is not of its column's type",
            String::from_utf8_lossy(text)
        ))),
        value => Ok(value),
    }
}

fn numbers<'a, T: ArrowPrimitiveType>(
    data_type: &DataType,
    values: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> Result<ArrayRef, ArrowError> {
    let (mut all, mut nulls) =
        (Vec::with_capacity(values.len()), NullBufferBuilder::new(values.len()));
    for value in values {
        let number = parsed(value, &parse)?;
        nulls.append(number.is_some());
        all.push(number.unwrap_or_default());
    }
    Ok(Arc::new(
        PrimitiveArray::<T>::new(all.into(), nulls.finish()).with_data_type(data_type.clone()),
    ))
}

pub(crate) fn column<'a>(
    data_type: &DataType,
    values: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
) -> Result<ArrayRef, ArrowError> {
    let value_type = value_type_of(data_type).unwrap_or(ValueType::String);
    let long = |text: &[u8]| value_type.whole_value(text).map(|it| it as i64);
    // The spellings that give a column its type unasked have quicker parsers.
    match data_type {
        DataType::Int64 => numbers::<Int64Type>(data_type, values, |it| {
            typed_text::integer(it).or_else(|| long(it))
        }),
        DataType::UInt64 => {
            numbers::<UInt64Type>(data_type, values, |it| long(it).map(|it| it as u64))
        }
        _ if data_type.is_integer() => {
            cast(&numbers::<Int64Type>(&DataType::Int64, values, long)?, data_type)
        }
        DataType::Float64 => numbers::<Float64Type>(data_type, values, |it| {
            typed_text::float(it).or_else(|| typed_text::non_finite(it))
        }),
        DataType::Float32 => numbers::<Float32Type>(data_type, values, |it| {
            value_type.float_value(it).map(|it| it as f32)
        }),
        DataType::Decimal128(..) => {
            numbers::<Decimal128Type>(data_type, values, |it| value_type.whole_value(it))
        }
        DataType::Date32 => numbers::<Date32Type>(data_type, values, |it| {
            typed_text::date(it).or_else(|| long(it).map(|it| it as i32))
        }),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            numbers::<TimestampMillisecondType>(data_type, values, long)
        }
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            numbers::<TimestampMicrosecondType>(data_type, values, |it| {
                typed_text::microseconds(it)
                    .filter(|_| zone.is_some() || !it.ends_with(b"Z"))
                    .or_else(|| long(it))
            })
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            numbers::<TimestampNanosecondType>(data_type, values, long)
        }
        DataType::Boolean => {
            let booleans = values.map(|it| parsed(it, |it| long(it).map(|it| it == 1)));
            Ok(Arc::new(booleans.collect::<Result<BooleanArray, _>>()?))
        }
        DataType::Binary => Ok(Arc::new(values.collect::<BinaryArray>())),
        _ => Ok(Arc::new(StringArray::try_from_binary(values.collect())?)),
    }
}
