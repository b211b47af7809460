//! What one aggregate has seen of one group. Two states merge in any order.

use arrow_buffer::i256;

use super::plan::Call;
use crate::arithmetic::Arithmetic;
use crate::cast::as_real;
use crate::operation::Aggregate;
use crate::types::{MOST_DIGITS, Type, power_of_ten};
use crate::value::Value;

#[derive(Clone, Default)]
pub(super) struct State {
    /// Of the values that are not null.
    pub count: u64,
    total: Total,
}

#[derive(Clone, Default)]
enum Total {
    #[default]
    None,
    /// So wide that only the whole sum can be too large, whatever the order.
    Exact(i256),
    /// With what rounding has lost, so that the order hardly matters.
    Real(f64, f64),
    Extreme(Value<'static>),
}

impl State {
    #[inline(always)]
    pub fn add(&mut self, function: Aggregate, value: Value) {
        self.count += 1;
        match (function, value) {
            (Aggregate::Count | Aggregate::CountDistinct, _) => {}
            (Aggregate::Least | Aggregate::Greatest, value) => self.offer(function, value),
            (_, Value::Real(real)) => self.add_real(real, 0.0),
            (_, value) => self.add_exact(i256::from_i128(value.exact())),
        }
    }

    #[inline(always)]
    fn add_exact(&mut self, more: i256) {
        match &mut self.total {
            Total::Exact(sum) => *sum = sum.wrapping_add(more),
            none => *none = Total::Exact(more),
        }
    }

    #[inline(always)]
    fn add_real(&mut self, more: f64, more_lost: f64) {
        let (before, lost) =
            if let Total::Real(sum, lost) = self.total { (sum, lost) } else { (0.0, 0.0) };
        let sum = before + more;
        let rounding =
            if before.abs() >= more.abs() { (before - sum) + more } else { (more - sum) + before };
        self.total = Total::Real(sum, lost + more_lost + rounding);
    }

    #[inline(always)]
    fn offer(&mut self, function: Aggregate, value: Value) {
        let is_beyond = |order: std::cmp::Ordering| {
            if function == Aggregate::Least { order.is_lt() } else { order.is_gt() }
        };
        if !matches!(&self.total, Total::Extreme(known) if !is_beyond(value.compare(known))) {
            self.total = Total::Extreme(value.into_owned());
        }
    }

    /// What it holds beyond its own size.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        if let Total::Extreme(value) = &self.total { value.bytes().len() } else { 0 }
    }

    pub fn merge(&mut self, function: Aggregate, other: Self) {
        self.count += other.count;
        match other.total {
            Total::None => {}
            Total::Exact(sum) => self.add_exact(sum),
            Total::Real(sum, lost) => self.add_real(sum, lost),
            Total::Extreme(value) => self.offer(function, value),
        }
    }

    pub fn result(self, call: &Call) -> Result<Option<Value<'static>>, String> {
        let divisor = if call.function == Aggregate::Average { self.count as f64 } else { 1.0 };
        Ok(Some(match self.total {
            _ if matches!(call.function, Aggregate::Count | Aggregate::CountDistinct) => {
                Value::Exact(self.count.into())
            }
            Total::None => return Ok(None),
            Total::Extreme(value) => value,
            Total::Real(sum, lost) => {
                Value::Real(if sum.is_finite() { sum + lost } else { sum } / divisor)
            }
            Total::Exact(sum) if call.function == Aggregate::Average => {
                let (low, high) = sum.to_parts();
                let sum = sum.to_i128().map_or(high as f64 * 2_f64.powi(128) + low as f64, as_real);
                Value::Real(sum / (divisor * as_real(power_of_ten(call.argument.result.scale()))))
            }
            Total::Exact(sum) => Arithmetic::new(Type::Decimal {
                precision: MOST_DIGITS,
                scale: call.result.scale(),
            })
            .exact("sum", sum.to_i128())?,
        }))
    }

    pub fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.count.to_le_bytes());
        match &self.total {
            Total::None => {}
            Total::Exact(sum) => out.extend([0].into_iter().chain(sum.to_le_bytes())),
            Total::Real(sum, lost) => {
                out.extend([1].into_iter().chain(sum.to_le_bytes()).chain(lost.to_le_bytes()))
            }
            Total::Extreme(value) => {
                out.push(2);
                value.save(out);
            }
        }
    }

    pub fn load(saved: &[u8]) -> Option<Self> {
        let (count, rest) = saved.split_first_chunk()?;
        let total = match rest.split_first() {
            None => Total::None,
            Some((0, sum)) => Total::Exact(i256::from_le_bytes(sum.try_into().ok()?)),
            Some((1, both)) => Total::Real(
                f64::from_le_bytes(*both.first_chunk()?),
                f64::from_le_bytes(*both.last_chunk()?),
            ),
            Some((_, value)) => Total::Extreme(Value::load(value)?),
        };
        Some(Self { count: u64::from_le_bytes(*count), total })
    }
}
