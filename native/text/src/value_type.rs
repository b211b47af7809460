//! The types that a user can give a column, and which text each of them takes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::coordinates::is_nan;
use crate::typed_text::{self, seen};
use crate::values::is_null;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ValueType {
    String,
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    /// With 3, 6 or 9 digits after the seconds.
    Timestamp {
        digits: u8,
        is_utc: bool,
    },
}

const fn signed(bits: u8) -> ValueType {
    ValueType::Integer { bits, is_signed: true }
}

const fn unsigned(bits: u8) -> ValueType {
    ValueType::Integer { bits, is_signed: false }
}

const fn timestamp(digits: u8, is_utc: bool) -> ValueType {
    ValueType::Timestamp { digits, is_utc }
}

/// Each with its own name, and then those of Arrow and SQL.
const NAMES: [(ValueType, &[&str]); 19] = [
    (ValueType::String, &["string", "text", "varchar", "utf8", "str"]),
    (ValueType::Boolean, &["bool", "boolean"]),
    (signed(8), &["int8", "tinyint"]),
    (signed(16), &["int16", "smallint"]),
    (signed(32), &["int32"]),
    (signed(64), &["int64", "bigint", "integer", "int", "long"]),
    (unsigned(8), &["uint8"]),
    (unsigned(16), &["uint16"]),
    (unsigned(32), &["uint32"]),
    (unsigned(64), &["uint64"]),
    (ValueType::Float32, &["float32"]),
    (ValueType::Float64, &["double", "float64", "float"]),
    (ValueType::Date, &["date", "date32"]),
    (timestamp(3, false), &["timestamp[ms]"]),
    (timestamp(6, false), &["timestamp", "timestamp[us]", "datetime"]),
    (timestamp(9, false), &["timestamp[ns]"]),
    (timestamp(3, true), &["timestamptz[ms]"]),
    (timestamp(6, true), &["timestamptz", "timestamptz[us]"]),
    (timestamp(9, true), &["timestamptz[ns]"]),
];

impl ValueType {
    pub const INT64: Self = signed(64);

    /// The type that holds all values of these `seen` kinds, unless only text does.
    pub fn inferred_from(bits: u16) -> Option<Self> {
        let types = [
            Self::INT64,
            Self::Float64,
            Self::Boolean,
            Self::Date,
            timestamp(6, false),
            timestamp(6, true),
        ];
        types.into_iter().find(|it| bits != 0 && bits & !it.inferred_kinds() == 0)
    }

    /// The `seen` kinds of text that it gives back as they were.
    pub fn inferred_kinds(self) -> u16 {
        match self {
            Self::String => seen::STRINGS,
            Self::Boolean => seen::BOOLEAN,
            Self::Integer { .. } => seen::INTEGER | seen::LONG_INTEGER,
            Self::Float32 | Self::Float64 | Self::Decimal { .. } => seen::INTEGER | seen::FLOAT,
            Self::Date => seen::DATE,
            Self::Timestamp { is_utc: false, .. } => seen::LOCAL_TIME,
            Self::Timestamp { is_utc: true, .. } => seen::UTC_TIME,
        }
    }

    /// The whole number that stands for the text, if this is no type of floats or strings.
    pub fn whole_value(self, text: &[u8]) -> Option<i128> {
        match self {
            Self::String | Self::Float32 | Self::Float64 => None,
            Self::Boolean => match text {
                b"0" | b"1" => Some((text == b"1").into()),
                _ => typed_text::boolean(text).map(Into::into),
            },
            Self::Integer { bits, is_signed } => {
                let least = if is_signed { -1 << (bits - 1) } else { 0 };
                typed_text::decimal(text, 0).filter(|it| (least..least + (1 << bits)).contains(it))
            }
            Self::Decimal { precision, scale } => typed_text::decimal(text, scale)
                .filter(|it| it.unsigned_abs() < 10_u128.pow(precision.into())),
            Self::Date => {
                const DAY: i128 = 86_400_000_000_000;
                let (nanoseconds, _) = typed_text::nanoseconds(text)?;
                (nanoseconds % DAY == 0).then_some(nanoseconds / DAY)
            }
            Self::Timestamp { digits, is_utc } => {
                let (nanoseconds, has_zone) = typed_text::nanoseconds(text)?;
                let unit = 10_i128.pow((9 - digits).into());
                let fits = nanoseconds % unit == 0 && i64::try_from(nanoseconds / unit).is_ok();
                (fits && (is_utc || !has_zone)).then_some(nanoseconds / unit)
            }
        }
    }

    /// The number that stands for the text, if this is a type of floats.
    pub fn float_value(self, text: &[u8]) -> Option<f64> {
        match typed_text::float(text) {
            Some(value) => {
                Some(value).filter(|&it| self == Self::Float64 || (it as f32).is_finite())
            }
            None => typed_text::non_finite(text),
        }
    }

    /// Whether text without blanks around it is one of its values, or a null.
    pub fn takes(self, text: &[u8]) -> bool {
        let is_value = match self {
            Self::String => true,
            Self::Float32 | Self::Float64 => self.float_value(text).is_some(),
            _ => self.whole_value(text).is_some(),
        };
        is_value || stands_for_null(text)
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Float32 | Self::Float64 | Self::Decimal { .. })
    }
}

/// Whether text that is no value of a column's type means that there is none.
pub fn stands_for_null(text: &[u8]) -> bool {
    is_null(text) || is_nan(text)
}

impl FromStr for ValueType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        const MOST_DIGITS: u8 = 38;
        let name = name.replace(' ', "").to_ascii_lowercase();
        let decimal = || {
            let (precision, scale) =
                name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
            ((1..=MOST_DIGITS).contains(&precision) && scale <= precision)
                .then_some(Self::Decimal { precision, scale })
        };
        let named = NAMES.iter().find(|(_, names)| names.contains(&&*name)).map(|it| it.0);
        named.or_else(decimal).ok_or_else(|| {
            format!(
                "{name:?} is none of string, bool, int8 to int64, uint8 to uint64, float32, double, \
                 decimal(P,S), date, timestamp and timestamptz"
            )
        })
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => f.write_str(NAMES.iter().find(|it| it.0 == *self).ok_or(fmt::Error)?.1[0]),
        }
    }
}

impl TryFrom<String> for ValueType {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<ValueType> for String {
    fn from(value_type: ValueType) -> Self {
        value_type.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_takes_only_what_it_can_hold() {
        let cases: [(&str, &[&str], &[&str]); 8] = [
            ("int8", &["-128", "+127", "007", "12.0", "NA"], &["128", "1.5", "many", "-", "."]),
            ("uint64", &["18446744073709551615"], &["-1", "18446744073709551616"]),
            ("decimal(4,2)", &["12.34", "-.5", "1.230"], &["123.4", "1.234"]),
            ("float32", &["0.1", "-inf", "NaN"], &["1e39", "x"]),
            ("bool", &["TRUE", "0"], &["2", "yes"]),
            ("date", &["2024-02-29", "2024-02-29 00:00:00"], &["2023-02-29", "2024-02-29 01:00"]),
            (
                "timestamp",
                &["2024-02-29", "2024-02-29T01:02"],
                &["2024-02-29T01:02:03Z", "2024-02-29 01:02:03.1234567"],
            ),
            ("timestamptz[ns]", &["2024-02-29 01:02:03.1234567+02"], &["9999-12-31"]),
        ];
        for (name, taken, refused) in cases {
            let value_type: ValueType = name.parse().unwrap();
            assert_eq!(value_type.to_string(), name);
            taken.iter().for_each(|it| assert!(value_type.takes(it.as_bytes()), "{name} {it}"));
            refused.iter().for_each(|it| assert!(!value_type.takes(it.as_bytes()), "{name} {it}"));
        }
        assert_eq!(timestamp(3, true).whole_value(b"1970-01-01T00:00:00.5-01:30"), Some(5_400_500));
    }
}
