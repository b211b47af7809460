//! The types of expressions, and those of Arrow that they stand for.

use std::fmt;
use std::ops::RangeInclusive;

use arrow_schema::{DataType, Field, TimeUnit};
use serde::{Deserialize, Serialize};

pub(crate) const MOST_DIGITS: u8 = 38;
const UUID_EXTENSION: &str = "arrow.uuid";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// That of a bare `NULL`.
    Null,
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Double,
    Text,
    Bytes,
    Uuid,
    /// In days.
    Date,
    /// In nanoseconds.
    Time,
    /// In microseconds, unless it has nanoseconds. One with a zone is an instant, and is taken in UTC.
    Timestamp {
        has_nanoseconds: bool,
        has_zone: bool,
    },
    /// Lists, structs and the like, which can only be passed on, counted and grouped.
    Other,
}

pub(crate) fn power_of_ten(exponent: u8) -> i128 {
    10_i128.pow(exponent.into())
}

impl Type {
    pub(crate) const INTEGER: Self = Self::signed(32);
    pub(crate) const BIGINT: Self = Self::signed(64);
    pub(crate) const HUGEINT: Self = Self::signed(128);
    pub(crate) const TIMESTAMP: Self = Self::Timestamp { has_nanoseconds: false, has_zone: false };

    pub(crate) const fn signed(bits: u8) -> Self {
        Self::Integer { bits, is_signed: true }
    }

    pub(crate) fn of(field: &Field) -> Self {
        match field.data_type() {
            DataType::FixedSizeBinary(16)
                if field.extension_type_name() == Some(UUID_EXTENSION) =>
            {
                Self::Uuid
            }
            other => Self::of_arrow(other),
        }
    }

    fn of_arrow(data_type: &DataType) -> Self {
        use DataType as Arrow;
        match *data_type {
            Arrow::Null => Self::Null,
            Arrow::Boolean => Self::Boolean,
            _ if data_type.is_integer() => Self::Integer {
                bits: 8 * data_type.primitive_width().unwrap_or(8) as u8,
                is_signed: data_type.is_signed_integer(),
            },
            Arrow::Decimal32(precision, scale @ 0..)
            | Arrow::Decimal64(precision, scale @ 0..)
            | Arrow::Decimal128(precision, scale @ 0..)
            | Arrow::Decimal256(precision @ ..=MOST_DIGITS, scale @ 0..) => {
                Self::Decimal { precision, scale: scale as u8 }
            }
            Arrow::Float16 | Arrow::Float32 => Self::Float,
            _ if data_type.is_numeric() => Self::Double,
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Self::Text,
            Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
                Self::Bytes
            }
            Arrow::Date32 | Arrow::Date64 => Self::Date,
            Arrow::Time32(_) | Arrow::Time64(_) => Self::Time,
            Arrow::Timestamp(unit, ref zone) => Self::Timestamp {
                has_nanoseconds: unit == TimeUnit::Nanosecond,
                has_zone: zone.is_some(),
            },
            Arrow::Dictionary(_, ref values) => Self::of_arrow(values),
            _ => Self::Other,
        }
    }

    /// That of a column which is computed.
    pub(crate) fn as_arrow(self) -> DataType {
        match self {
            // Parquet's readers differ on a column without a type.
            Self::Null | Self::Other => DataType::Int32,
            Self::Boolean => DataType::Boolean,
            Self::Integer { bits, is_signed } => match (bits, is_signed) {
                (8, true) => DataType::Int8,
                (16, true) => DataType::Int16,
                (32, true) => DataType::Int32,
                (64, true) => DataType::Int64,
                (8, false) => DataType::UInt8,
                (16, false) => DataType::UInt16,
                (32, false) => DataType::UInt32,
                (64, false) => DataType::UInt64,
                _ => DataType::Decimal128(MOST_DIGITS, 0),
            },
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Text => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Uuid => DataType::FixedSizeBinary(16),
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp { has_nanoseconds, has_zone } => DataType::Timestamp(
                if has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
                has_zone.then(|| "UTC".into()),
            ),
        }
    }

    pub(crate) fn as_field(self) -> Field {
        let mut field = Field::new("", self.as_arrow(), true);
        if self == Self::Uuid {
            field.metadata_mut().insert("ARROW:extension:name", UUID_EXTENSION);
        }
        field
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    pub(crate) fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub(crate) fn is_number(self) -> bool {
        self.is_real() || self.digits().is_some()
    }

    pub(crate) fn has_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp { .. })
    }

    /// For an integer or a decimal: how many it may have before the point, and after it.
    pub(crate) fn digits(self) -> Option<(u8, u8)> {
        match self {
            Self::Decimal { precision, scale } => Some((precision.saturating_sub(scale), scale)),
            Self::Integer { .. } => {
                Some(((self.range().end().ilog10() as u8 + 1).min(MOST_DIGITS), 0))
            }
            _ => None,
        }
    }

    pub(crate) fn scale(self) -> u8 {
        if let Self::Decimal { scale, .. } = self { scale } else { 0 }
    }

    /// Of the whole numbers that stand for its values.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        match self {
            Self::Integer { bits, is_signed: true } => {
                i128::MIN >> (128 - bits)..=i128::MAX >> (128 - bits)
            }
            Self::Integer { bits, is_signed: false } => 0..=(1 << bits) - 1,
            Self::Decimal { precision, .. } => {
                1 - power_of_ten(precision)..=power_of_ten(precision) - 1
            }
            Self::Date => Self::INTEGER.range(),
            _ => Self::BIGINT.range(),
        }
    }

    /// For a date or a time: the nanoseconds of one step.
    pub(crate) fn tick(self) -> i128 {
        match self {
            Self::Date => 86_400_000_000_000,
            Self::Timestamp { has_nanoseconds: false, .. } => 1_000,
            _ => 1,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Null => "NULL",
            Self::Boolean => "BOOLEAN",
            Self::Integer { bits, is_signed } => {
                let name = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"]
                    [bits.ilog2() as usize - 3];
                return write!(f, "{}{name}", if is_signed { "" } else { "U" });
            }
            Self::Decimal { precision, scale } => return write!(f, "DECIMAL({precision},{scale})"),
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Text => "VARCHAR",
            Self::Bytes => "BLOB",
            Self::Uuid => "UUID",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::Timestamp { has_zone: true, .. } => "TIMESTAMPTZ",
            Self::Timestamp { has_nanoseconds: true, .. } => "TIMESTAMP_NS",
            Self::Timestamp { .. } => "TIMESTAMP",
            Self::Other => "a nested or special type",
        })
    }
}
