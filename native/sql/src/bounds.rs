//! Whether a condition can hold for some rows, to judge by the statistics of their columns.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use arrow_array::ArrayRef;

use crate::evaluate::Rows;
use crate::expression::Expression;
use crate::operation::{DatePart, Operation};
use crate::types::Type;
use crate::value::Value;

/// What is known of one column in some rows.
#[derive(Clone)]
pub struct ColumnBounds {
    /// Two values, between which lie all but NaN. They need not occur themselves.
    pub range: Option<ArrayRef>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
    pub may_have_nan: bool,
}

impl ColumnBounds {
    pub const UNKNOWN: Self =
        Self { range: None, may_have_nulls: true, may_have_values: true, may_have_nan: true };
}

/// Whether a condition may be true, and whether it may be false. It may always be null.
type Outcomes = (bool, bool);

const OPEN: Outcomes = (true, true);

impl Expression {
    /// False only if it is true for none of the rows.
    pub fn may_hold(&self, columns: &[ColumnBounds]) -> bool {
        self.outcomes(columns).0
    }

    fn outcomes(&self, columns: &[ColumnBounds]) -> Outcomes {
        let each = self.operands.iter().map(|it| it.outcomes(columns));
        let bounds = match (&self.operation, &self.operands[..]) {
            (Operation::Constant(value), _) => {
                return value
                    .as_ref()
                    .map_or((false, false), |it| (it.exact() != 0, it.exact() == 0));
            }
            (Operation::And, _) => {
                return each.fold((true, false), |all, it| (all.0 && it.0, all.1 || it.1));
            }
            (Operation::Or, _) => {
                return each.fold((false, true), |any, it| (any.0 || it.0, any.1 && it.1));
            }
            (Operation::Not, _) => return each.map(|(yes, no)| (no, yes)).next().unwrap_or(OPEN),
            (Operation::IsNull, [operand]) => {
                return operand
                    .as_column()
                    .map_or(OPEN, |at| (columns[at].may_have_nulls, columns[at].may_have_values));
            }
            (Operation::Column(_), _) => self.bounds(columns),
            (Operation::Compare(_), [constant, varying]) if constant.as_constant().is_some() => {
                varying.bounds(columns)
            }
            (Operation::Compare(_) | Operation::InConstants(_), [varying, ..]) => {
                varying.bounds(columns)
            }
            _ => None,
        };
        let Some(bounds) = bounds else { return OPEN };
        let (comparison, constant, is_mirrored) = match (&self.operation, &self.operands[..]) {
            (Operation::InConstants(list), _) => {
                return (list.iter().any(|it| bounds.orders(it).contains(&Equal)), true);
            }
            (Operation::Compare(comparison), [left, right]) => {
                match (left.as_constant(), right.as_constant()) {
                    (Some(constant), _) => (comparison, constant, true),
                    (_, Some(constant)) => (comparison, constant, false),
                    _ => return OPEN,
                }
            }
            _ => return [true, false].map(|it| bounds.orders(&it.into()).contains(&Equal)).into(),
        };
        let orders = constant.map_or(Vec::new(), |it| bounds.orders(it));
        let holds = orders
            .into_iter()
            .map(|it| comparison.holds(if is_mirrored { it.reverse() } else { it }));
        (holds.clone().any(|it| it), holds.clone().any(|it| !it))
    }

    /// The one column that it grows with, if it never falls as that rises.
    fn rises_with(&self) -> Option<usize> {
        let keeps_order = match self.operation {
            Operation::Column(place) => return Some(place),
            Operation::Cast { to, is_try: false } => {
                let from = self.operands[0].result;
                from.is_number() && to.is_number() || from.has_date() && to.has_date()
            }
            Operation::Truncate(_) | Operation::Extract(DatePart::Year) => true,
            _ => false,
        };
        keeps_order.then(|| self.operands[0].rises_with())?
    }

    fn bounds(&self, columns: &[ColumnBounds]) -> Option<Bounds> {
        let column = &columns[self.rises_with()?];
        if !column.may_have_values {
            return Some(Bounds { range: None, may_have_nan: false });
        }
        let of_range = self.clone().renumbered(&mut |_| 0);
        let edges = of_range
            .for_all(Rows { columns: std::slice::from_ref(column.range.as_ref()?), count: 2 })
            .ok()?;
        let range = [edges.get(0)?.into_owned(), edges.get(1)?.into_owned()];
        // Some writers have let a NaN into the statistics, which then say nothing.
        let is_sound = range[0].compare(&range[1]).is_le()
            && !range[1].real().is_nan()
            && self.result != Type::Other;
        is_sound.then_some(Bounds {
            range: Some(range),
            may_have_nan: column.may_have_nan && self.result.is_real(),
        })
    }
}

struct Bounds {
    /// `None` if all are null.
    range: Option<[Value<'static>; 2]>,
    may_have_nan: bool,
}

impl Bounds {
    /// How the values may stand to a constant.
    fn orders(&self, constant: &Value) -> Vec<Ordering> {
        let Some([least, greatest]) = &self.range else { return Vec::new() };
        let between = least.compare(constant)..=greatest.compare(constant);
        let of_nan = self.may_have_nan.then(|| Value::Real(f64::NAN).compare(constant));
        [Less, Equal, Greater].into_iter().filter(|it| between.contains(it)).chain(of_nan).collect()
    }
}
