//! Arrow's types for those that a user can name.

use arrow_schema::{DataType, Field, TimeUnit};
use gridwright_text::typed_text::nanoseconds;
use gridwright_text::value_type::ValueType;

use super::carried::is_text;

const INTEGERS: [(DataType, u8, bool); 8] = [
    (DataType::Int8, 8, true),
    (DataType::Int16, 16, true),
    (DataType::Int32, 32, true),
    (DataType::Int64, 64, true),
    (DataType::UInt8, 8, false),
    (DataType::UInt16, 16, false),
    (DataType::UInt32, 32, false),
    (DataType::UInt64, 64, false),
];

/// How many digits it has after the seconds.
pub(crate) fn digits_of(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

pub(crate) fn data_type_of(value_type: ValueType) -> DataType {
    match value_type {
        ValueType::String => DataType::Utf8,
        ValueType::Boolean => DataType::Boolean,
        ValueType::Integer { bits, is_signed } => INTEGERS
            .into_iter()
            .find(|it| (it.1, it.2) == (bits, is_signed))
            .map_or(DataType::Int64, |it| it.0),
        ValueType::Float32 => DataType::Float32,
        ValueType::Float64 => DataType::Float64,
        ValueType::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        ValueType::Date => DataType::Date32,
        ValueType::Timestamp { digits, is_utc } => {
            let unit = match digits {
                ..=3 => TimeUnit::Millisecond,
                4..=6 => TimeUnit::Microsecond,
                _ => TimeUnit::Nanosecond,
            };
            DataType::Timestamp(unit, is_utc.then(|| "UTC".into()))
        }
    }
}

/// `None` if text cannot spell its values.
pub(crate) fn value_type_of(data_type: &DataType) -> Option<ValueType> {
    Some(match data_type {
        _ if is_text(data_type) => ValueType::String,
        DataType::Boolean => ValueType::Boolean,
        DataType::Float32 => ValueType::Float32,
        DataType::Float64 => ValueType::Float64,
        &DataType::Decimal128(precision, scale) => {
            ValueType::Decimal { precision, scale: scale.try_into().ok()? }
        }
        DataType::Date32 => ValueType::Date,
        DataType::Timestamp(unit, zone) if *unit != TimeUnit::Second => {
            ValueType::Timestamp { digits: digits_of(*unit), is_utc: zone.is_some() }
        }
        _ => INTEGERS
            .iter()
            .find(|it| it.0 == *data_type)
            .map(|&(_, bits, is_signed)| ValueType::Integer { bits, is_signed })?,
    })
}

/// What messages call a type: as a user would name it, if one can.
pub(crate) fn type_name(data_type: &DataType) -> String {
    value_type_of(data_type).map_or_else(|| data_type.to_string(), |it| it.to_string())
}

/// The field with a type that the user chose. What described its own type is dropped.
pub(crate) fn retyped(field: &Field, value_type: ValueType) -> Field {
    let mut own = field.metadata().clone();
    own.retain(|key, _| key == crate::rows::field_marks::MEMBER_KEY);
    match data_type_of(value_type) {
        same if same == *field.data_type() => field.clone(),
        // Text such as NA becomes null.
        other => Field::new(field.name(), other, true).with_metadata(own),
    }
}

/// The type of a column of ISO 8601 text, by its first values. Both GeoPackage and FlatGeobuf mean
/// milliseconds in UTC, and their writers also put local times and dates there.
pub(crate) fn type_of_times<'a>(first: impl Iterator<Item = &'a [u8]> + Clone) -> DataType {
    const DATE_LENGTH: usize = "YYYY-MM-DD".len();
    let first = first.filter(|it| !it.is_empty());
    let Some(times) = first.clone().map(nanoseconds).collect::<Option<Vec<_>>>() else {
        return DataType::Utf8;
    };
    let zoned = times.iter().filter(|it| it.1).count();
    let has_digits =
        |digits: &u8| times.iter().all(|it| it.0 % 10_i128.pow((9 - digits).into()) == 0);
    let digits = [3, 6].into_iter().find(has_digits).unwrap_or(9);
    match zoned {
        0 if !times.is_empty() && first.clone().all(|it| it.len() == DATE_LENGTH) => {
            DataType::Date32
        }
        _ if zoned == 0 || zoned == times.len() => {
            data_type_of(ValueType::Timestamp { digits, is_utc: zoned == times.len() })
        }
        // Only text can tell the local ones from the others.
        _ => DataType::Utf8,
    }
}
