//! From a value of one type to that of another.

use std::ops::RangeInclusive;

use gridwright_runtime::error::excerpt;

use crate::calendar::{DAY, split};
use crate::spelling;
use crate::types::{Type, power_of_ten};
use crate::value::{Computed, Value};

pub(crate) fn is_possible(from: Type, to: Type) -> bool {
    let is_countable = |it: Type| it.is_number() || it == Type::Boolean;
    match (from, to) {
        (Type::Other, _) | (_, Type::Other) => false,
        (Type::Null | Type::Text, _) | (_, Type::Text) => true,
        (Type::Timestamp { has_zone, .. }, Type::Time) => !has_zone,
        _ => {
            from == to || is_countable(from) && is_countable(to) || from.has_date() && to.has_date()
        }
    }
}

/// Whether each value stays as it is held.
pub(crate) fn changes_nothing(from: Type, to: Type) -> bool {
    let (own, other) = (from.range(), to.range());
    match (from, to) {
        (Type::Null, _) | (Type::Float, Type::Double) => true,
        (Type::Timestamp { .. }, Type::Timestamp { .. }) => from.tick() == to.tick(),
        _ if from.digits().is_some() && to.digits().is_some() => {
            from.scale() == to.scale() && other.contains(own.start()) && other.contains(own.end())
        }
        _ => from == to,
    }
}

/// A half goes away from zero.
#[inline]
pub(crate) fn divide_rounding(number: i128, divisor: i128) -> i128 {
    number / divisor
        + if (number % divisor).abs() >= divisor - divisor / 2 { number.signum() } else { 0 }
}

/// The conversion of 64 bits is much quicker.
#[inline(always)]
pub(crate) fn as_real(number: i128) -> f64 {
    i64::try_from(number).map_or_else(|_| number as f64, |it| it as f64)
}

/// What a cast works out once for all its rows.
pub(crate) struct Cast {
    from: Type,
    to: Type,
    range: RangeInclusive<i128>,
    /// Between the units of the two types, whichever is larger.
    factor: i128,
}

impl Cast {
    pub fn new(from: Type, to: Type) -> Self {
        let factor = match from.has_date() {
            true => from.tick().max(to.tick()) / from.tick().min(to.tick()),
            false => power_of_ten(from.scale().abs_diff(to.scale())),
        };
        Self { from, to, range: to.range(), factor }
    }

    #[inline]
    pub fn apply(&self, value: &Value) -> Computed<'static> {
        if self.to == Type::Text {
            return spelling::write(value, self.from).map(Value::of_text);
        }
        let fits = |it: &Value| !matches!(it, Value::Exact(exact) if !self.range.contains(exact));
        self.convert(value).filter(fits).ok_or_else(|| {
            let text = excerpt(spelling::write(value, self.from).unwrap_or_default().as_bytes());
            match self.from {
                Type::Text => format!("{text:?} cannot be read as {}", self.to),
                _ => format!("{text} does not fit {}", self.to),
            }
        })
    }

    #[inline]
    fn convert(&self, value: &Value) -> Option<Value<'static>> {
        let &Self { from, to, factor, .. } = self;
        Some(match *value {
            Value::Bytes(_) => spelling::read(&value.text(), to)?,
            Value::Real(real) if to == Type::Boolean => (real != 0.0).into(),
            Value::Real(real) if to == Type::Float => Value::Real(
                Some(real as f32).filter(|it| it.is_finite() || !real.is_finite())?.into(),
            ),
            Value::Real(real) if to == Type::Double => Value::Real(real),
            Value::Real(real) => {
                let whole = if to.is_integer() {
                    real.round_ties_even()
                } else {
                    (real * as_real(factor)).round()
                };
                Value::Exact((whole.abs() < i128::MAX as f64).then_some(whole as i128)?)
            }
            Value::Exact(exact) => match to {
                Type::Boolean => (exact != 0).into(),
                // Where the digits are more than the float has, the whole part is taken by itself.
                Type::Float if exact.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS => {
                    Value::Real((exact as f32 / factor as f32).into())
                }
                Type::Float => Value::Real(
                    ((exact / factor) as f32 + (exact % factor) as f32 / factor as f32).into(),
                ),
                Type::Double if exact.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                    Value::Real(as_real(exact) / as_real(factor))
                }
                Type::Double => {
                    Value::Real(as_real(exact / factor) + as_real(exact % factor) / as_real(factor))
                }
                Type::Time => Value::Exact(
                    (divide_rounding(split(exact, from).ok()?.1.into(), 1_000) * 1_000)
                        .min(DAY.into()),
                ),
                Type::Date => Value::Exact(exact.div_euclid(factor)),
                _ if from.tick() < to.tick() || from.scale() > to.scale() => {
                    Value::Exact(divide_rounding(exact, factor))
                }
                _ => Value::Exact(exact.checked_mul(factor)?),
            },
        })
    }
}
