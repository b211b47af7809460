//! The type that holds the values of several, for a column that has no others inside it.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, TimeUnit};
use gridwright_text::value_type::ValueType;

use super::carried::{is_bytes, is_text, value_type};
use super::facts::ColumnFacts;
use super::value_types::{data_type_of, digits_of};
use super::walk::item_of;

/// The types of one family hold values of one kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Text,
    Bytes,
    Integer,
    Float,
    Decimal,
    Timestamp,
    Time,
    Duration,
    Date,
    List,
    Struct,
    Map,
    Other,
}

impl Family {
    pub fn of(data_type: &DataType) -> Self {
        match value_type(data_type) {
            it if is_text(it) => Self::Text,
            it if is_bytes(it) => Self::Bytes,
            it if it.is_integer() => Self::Integer,
            it if it.is_floating() => Self::Float,
            it if it.is_numeric() => Self::Decimal,
            it if item_of(it).is_some() => Self::List,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Time32(_) | DataType::Time64(_) => Self::Time,
            DataType::Duration(_) => Self::Duration,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Struct(_) => Self::Struct,
            DataType::Map(..) => Self::Map,
            _ => Self::Other,
        }
    }
}

/// A file's type for the column, and what is known of its values.
pub(super) type Held<'a> = (&'a DataType, ColumnFacts);

/// Whether some type could hold the values of both. Data frames turn integers with gaps into floats.
pub(super) fn are_compatible((a, of_a): Held, (b, of_b): Held) -> bool {
    use Family::{Decimal, Float, Integer, Other};
    match (value_type(a), value_type(b), Family::of(a), Family::of(b)) {
        (DataType::Timestamp(_, own), DataType::Timestamp(_, other), ..) => {
            own.is_some() == other.is_some() || of_a.has_assumed_zone || of_b.has_assumed_zone
        }
        (DataType::Struct(own), DataType::Struct(other), ..) => {
            own.len() == other.len() && own.iter().all(|it| other.find(it.name()).is_some())
        }
        (a, b, Other, Other) => a == b,
        (_, _, Integer, Float | Decimal) | (_, _, Float | Decimal, Integer) => true,
        (_, _, own, other) => own == other,
    }
}

fn bits(data_type: &DataType) -> u8 {
    8 * value_type(data_type).primitive_width().unwrap_or(0) as u8
}

/// No type holds both the largest unsigned integers and negative ones, so the values choose.
fn integers(all: &[Held]) -> DataType {
    let widest = |is_signed| {
        all.iter()
            .filter(|it| value_type(it.0).is_signed_integer() == is_signed)
            .map(|it| bits(it.0))
            .max()
    };
    let needs_last_bit =
        || all.iter().any(|it| it.1.range.is_some_and(|(_, most)| most > i64::MAX.into()));
    let (bits, is_signed) = match (widest(true), widest(false).unwrap_or(0)) {
        (None, unsigned) => (unsigned, false),
        (Some(_), 64) => (64, !needs_last_bit()),
        (Some(signed), unsigned) => (signed.max(2 * unsigned), true),
    };
    data_type_of(ValueType::Integer { bits, is_signed })
}

fn decimals(all: &[Held]) -> DataType {
    let digits = all.iter().map(|it| match *value_type(it.0) {
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale) => {
            (i16::from(precision) - i16::from(scale), scale)
        }
        ref integer => ((1_u128 << bits(integer)).ilog10() as i16 + 1, 0),
    });
    let (whole, scale) = digits.fold((0, 0), |most, it| (most.0.max(it.0), most.1.max(it.1)));
    match (whole + i16::from(scale)).min(DECIMAL256_MAX_PRECISION.into()) as u8 {
        precision @ ..=DECIMAL128_MAX_PRECISION => DataType::Decimal128(precision, scale),
        precision => DataType::Decimal256(precision, scale),
    }
}

fn unit_of(data_type: &DataType) -> Option<TimeUnit> {
    use DataType::{Duration, Time32, Time64, Timestamp};
    match value_type(data_type) {
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => Some(*unit),
        _ => None,
    }
}

/// The finest of their units that reaches all their values: nanoseconds end in the year 2262.
fn finest_unit(all: &[Held]) -> Option<TimeUnit> {
    let reaches = |unit: &TimeUnit| {
        all.iter().filter_map(|it| Some((unit_of(it.0)?, it.1.range?))).all(
            |(own, (least, most))| {
                let factor = 10_i128.pow(digits_of(*unit).saturating_sub(digits_of(own)).into());
                [least, most].iter().all(|it| i64::try_from(it * factor).is_ok())
            },
        )
    };
    all.iter().filter_map(|it| unit_of(it.0)).filter(reaches).max_by_key(|it| digits_of(*it))
}

/// For types that `are_compatible`. If it `keeps_first`, that one stays wherever Parquet stores all alike.
pub(super) fn common_type(all: &[Held], keeps_first: bool) -> DataType {
    use DataType::{
        Binary, Date32, Duration, FixedSizeBinary, Float64, LargeBinary, LargeUtf8, Timestamp, Utf8,
    };
    let (first, types) = (all[0].0, || all.iter().map(|it| value_type(it.0)));
    let has = |family| types().any(|it| Family::of(it) == family);
    let is_large = types().any(|it| matches!(it, LargeUtf8 | LargeBinary));
    let unit = finest_unit(all).unwrap_or(TimeUnit::Microsecond);
    match Family::of(first) {
        _ if all.iter().all(|it| it.0 == first) => first.clone(),
        Family::Text | Family::Bytes if keeps_first && !matches!(first, FixedSizeBinary(_)) => {
            first.clone()
        }
        Family::Text => {
            if is_large {
                LargeUtf8
            } else {
                Utf8
            }
        }
        Family::Bytes => {
            if is_large {
                LargeBinary
            } else {
                Binary
            }
        }
        _ if has(Family::Float) && has(Family::Integer) => Float64,
        _ if has(Family::Decimal) => decimals(all),
        Family::Integer => integers(all),
        Family::Float | Family::Time => {
            types().max_by_key(|it| (bits(it), unit_of(it).map(digits_of))).unwrap_or(first).clone()
        }
        Family::Duration => Duration(unit),
        Family::Date => Date32,
        Family::Timestamp => {
            let declared =
                all.iter().filter(|it| !it.1.has_assumed_zone).map(|it| value_type(it.0));
            let mut zones = declared.filter_map(|it| {
                if let Timestamp(_, zone) = it { Some(zone.clone()) } else { None }
            });
            let utc = || Some("UTC".into());
            let zone = zones.next().unwrap_or_else(utc);
            Timestamp(unit, if keeps_first || zones.all(|it| it == zone) { zone } else { utc() })
        }
        _ => value_type(first).clone(),
    }
}
