//! The operations on numbers. One whose result does not fit its type fails, and never wraps.

use std::ops::RangeInclusive;

use crate::cast::divide_rounding;
use crate::operation::Operator;
use crate::types::{MOST_DIGITS, Type, power_of_ten};
use crate::value::{Computed, Value};

/// Makes results of one type.
pub(crate) struct Arithmetic {
    result: Type,
    range: RangeInclusive<i128>,
}

impl Arithmetic {
    pub fn new(result: Type) -> Self {
        Self { result, range: result.range() }
    }

    #[inline(always)]
    pub fn exact(&self, what: &str, result: Option<i128>) -> Computed<'static> {
        let result = result.filter(|it| self.range.contains(it)).map(Value::Exact);
        result.ok_or_else(|| {
            format!(
                "a result of {what} does not fit {}; CAST its operands to a wider type",
                self.result
            )
        })
    }

    #[inline(always)]
    fn real(&self, result: f64) -> Computed<'static> {
        Ok(Value::Real(if self.result == Type::Float { (result as f32).into() } else { result }))
    }

    #[inline]
    pub fn apply(&self, operator: Operator, left: &Value, right: &Value) -> Computed<'static> {
        let by_zero = || Err(format!("{} divides by zero; guard it with CASE", operator.sign()));
        if let (&Value::Real(left), &Value::Real(right)) = (left, right) {
            return self.real(match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::IntegerDivide if right == 0.0 => return by_zero(),
                Operator::Divide | Operator::IntegerDivide => left / right,
                Operator::Remainder => left % right,
            });
        }
        let (left, right) = (left.exact(), right.exact());
        let result = match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            _ if right == 0 => return by_zero(),
            Operator::Divide | Operator::IntegerDivide => left.checked_div(right),
            Operator::Remainder => {
                left.checked_div(right).filter(|it| self.range.contains(it)).map(|_| left % right)
            }
        };
        self.exact(operator.sign(), result)
    }

    pub fn negate(&self, value: &Value) -> Computed<'static> {
        if let Value::Real(real) = value {
            self.real(-real)
        } else {
            self.exact("-", value.exact().checked_neg())
        }
    }

    pub fn abs(&self, value: &Value) -> Computed<'static> {
        if let Value::Real(real) = value {
            self.real(real.abs())
        } else {
            self.exact("abs", value.exact().checked_abs())
        }
    }

    /// The value has so many digits after its point, unless it is a float.
    pub fn round(&self, value: &Value, scale: u8, digits: i32) -> Computed<'static> {
        if let &Value::Real(real) = value {
            let factor = 10_f64.powf(digits.unsigned_abs().into());
            let rounded = if digits < 0 {
                (real / factor).round() * factor
            } else {
                (real * factor).round() / factor
            };
            return self.real(if rounded.is_finite() {
                rounded
            } else if digits < 0 && real.is_finite() {
                0.0
            } else {
                real
            });
        }
        let dropped = (i64::from(scale) - i64::from(digits)).max(0);
        if dropped > MOST_DIGITS.into() {
            return Ok(Value::Exact(0));
        }
        let rounded = divide_rounding(value.exact(), power_of_ten(dropped as u8));
        self.exact("round", rounded.checked_mul(power_of_ten(digits.min(0).unsigned_abs() as u8)))
    }
}
