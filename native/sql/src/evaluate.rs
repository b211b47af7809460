//! Evaluates an expression for many rows at once.
//!
//! `AND`, `OR`, `CASE` and `coalesce` go from left to right, and a later operand is computed only for the
//! rows that are still open. So an earlier one can guard it against a failure.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::ArrowError;
use arrow_select::nullif::nullif;
use gridwright_runtime::message::Message;

use crate::arithmetic::Arithmetic;
use crate::cast::{Cast, changes_nothing};
use crate::expression::Expression;
use crate::operation::{Comparison, Operation};
use crate::types::Type;
use crate::value::{Computed, Value, compare_reals};
use crate::vector::{Values, Vector};
use crate::{calendar, strings};

/// So many rows of some columns, of which there may be none.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub columns: &'a [ArrayRef],
    pub count: usize,
}

/// Why a row has no value.
#[derive(Debug)]
pub struct Failure {
    pub row: usize,
    pub problem: String,
    /// For text that cannot be converted: a condition that fails in the same way at any row with that text,
    /// and is false at all others. It finds the record, where the rows no longer know their places.
    pub probe: Option<Box<Expression>>,
}

impl Failure {
    /// The problem, and what would settle it.
    pub fn remedied(&self) -> Message {
        let remedy = match self.probe {
            Some(_) => ". Correct it, or use TRY_CAST, which gives null for such text",
            None => "",
        };
        format!("{}{remedy}", self.problem).into()
    }
}

impl From<ArrowError> for Failure {
    fn from(cause: ArrowError) -> Self {
        Self { row: 0, problem: cause.to_string(), probe: None }
    }
}

type Evaluated<T = Vector> = Result<T, Failure>;

fn truths(values: BooleanBuffer, valid: BooleanBuffer) -> Vector {
    Vector { values: Values::Truths(values), nulls: Some(NullBuffer::new(valid)) }
}

impl Expression {
    /// Its values, as a column of the type that `field` gives.
    pub fn evaluate(&self, rows: Rows) -> Evaluated<ArrayRef> {
        match &self.operation {
            Operation::Column(place) => Ok(rows.columns[*place].clone()),
            Operation::Field(name) => {
                let parent = self.operands[0].evaluate(rows)?;
                let child = parent.as_struct_opt().and_then(|it| it.column_by_name(name));
                let child = child.ok_or_else(|| {
                    ArrowError::SchemaError(format!("a struct lacks its field {name:?}"))
                })?;
                let is_absent = |nulls: &NullBuffer| BooleanArray::new(!nulls.inner(), None);
                Ok(parent.nulls().map_or(Ok(child.clone()), |it| nullif(child, &is_absent(it)))?)
            }
            _ => Ok(self.for_all(rows)?.to_column(self.result, rows.count)?),
        }
    }

    /// For a condition: the rows where it is true.
    pub fn holds(&self, rows: Rows) -> Evaluated<BooleanBuffer> {
        Ok(self.for_all(rows)?.truths(rows.count).0)
    }

    pub(crate) fn for_all(&self, rows: Rows) -> Evaluated {
        self.vector(rows, &BooleanBuffer::new_set(rows.count))
    }

    /// The values of the rows that are not `open` mean nothing.
    fn vector(&self, rows: Rows, open: &BooleanBuffer) -> Evaluated {
        let operand = |at: usize| self.operands[at].vector(rows, open);
        Ok(match &self.operation {
            Operation::Column(_) | Operation::Field(_) => {
                Vector::of(&self.evaluate(rows)?, self.result)?
            }
            Operation::Constant(value) => Vector::constant(value.clone()),
            Operation::And => self.connect(false, rows, open)?,
            Operation::Or => self.connect(true, rows, open)?,
            Operation::Case | Operation::Coalesce => self.choose(rows, open)?,
            Operation::Not => {
                let (yes, no) = operand(0)?.truths(rows.count);
                truths(no.clone(), &yes | &no)
            }
            Operation::IsNull => {
                Vector { values: Values::Truths(!&operand(0)?.valid(rows.count)), nulls: None }
            }
            &Operation::Compare(comparison) => {
                compare(comparison, &operand(0)?, &operand(1)?, rows.count)
            }
            Operation::Cast { .. } if changes_nothing(self.operands[0].result, self.result) => {
                operand(0)?
            }
            Operation::Arithmetic(_) | Operation::Like { .. } => {
                self.of_two(&operand(0)?, &operand(1)?, open)?
            }
            _ => self.of_one(&operand(0)?, open)?,
        })
    }

    /// `AND` or `OR`, which one operand with the `deciding` value settles.
    fn connect(&self, deciding: bool, rows: Rows, open: &BooleanBuffer) -> Evaluated {
        let (mut decided, mut all_others) =
            (BooleanBuffer::new_unset(rows.count), BooleanBuffer::new_set(rows.count));
        for operand in &self.operands {
            let (yes, no) = operand.vector(rows, &(open & &!&decided))?.truths(rows.count);
            let (decides, is_other) = if deciding { (yes, no) } else { (no, yes) };
            (decided, all_others) = (&decided | &decides, &all_others & &is_other);
        }
        let valid = &decided | &all_others;
        Ok(truths(if deciding { decided } else { all_others }, valid))
    }

    fn choose(&self, rows: Rows, open: &BooleanBuffer) -> Evaluated {
        let (mut open, mut branches, mut choices) =
            (open.clone(), Vec::new(), vec![usize::MAX; rows.count]);
        let is_case = self.operation == Operation::Case;
        for branch in self.operands.chunks(if is_case { 2 } else { 1 }) {
            let guarded = match branch {
                [condition, _] => &open & &condition.vector(rows, &open)?.truths(rows.count).0,
                _ => open.clone(),
            };
            let values = branch[branch.len() - 1].vector(rows, &guarded)?;
            let taken = if is_case { guarded } else { &guarded & &values.valid(rows.count) };
            taken.set_indices().for_each(|row| choices[row] = branches.len());
            open = &open & &!&taken;
            branches.push(values);
        }
        Vector::build(self.result, rows.count, |row| {
            Ok(branches.get(choices[row]).and_then(|it| it.get(row)))
        })
    }

    #[inline(always)]
    fn each_row<'a>(
        &self,
        open: &BooleanBuffer,
        compute: impl Fn(usize) -> Option<Computed<'a>>,
    ) -> Evaluated {
        Vector::build(self.result, open.len(), |row| {
            let computed = if open.value(row) { compute(row) } else { None };
            computed.transpose().map_err(|problem| Failure { row, problem, probe: None })
        })
    }

    fn of_two(&self, left: &Vector, right: &Vector, open: &BooleanBuffer) -> Evaluated {
        let arithmetic = Arithmetic::new(self.result);
        self.each_row(open, |row| {
            let (left, right) = (left.get(row)?, right.get(row)?);
            Some(match self.operation {
                Operation::Arithmetic(operator) => arithmetic.apply(operator, &left, &right),
                Operation::Like { escape, .. } => {
                    strings::is_like(&left.text(), &right.text(), escape).map(Value::from)
                }
                _ => return None,
            })
        })
    }

    fn of_one(&self, operand: &Vector, open: &BooleanBuffer) -> Evaluated {
        let (own, arithmetic) = (self.operands[0].result, Arithmetic::new(self.result));
        if let Operation::Cast { to, is_try } = self.operation {
            let cast = Cast::new(own, to);
            let converted = self.each_row(open, |row| {
                Some(cast.apply(&operand.get(row)?)).filter(|it| it.is_ok() || !is_try)
            });
            return converted.map_err(|failure| Failure {
                probe: self.probe(operand.get(failure.row)),
                ..failure
            });
        }
        self.each_row(open, |row| {
            let value = operand.get(row)?;
            Some(match self.operation {
                Operation::InConstants(ref list) => {
                    Ok(list.binary_search_by(|it| it.compare(&value)).is_ok().into())
                }
                Operation::Negate => arithmetic.negate(&value),
                Operation::Abs => arithmetic.abs(&value),
                Operation::Round(digits) => arithmetic.round(&value, own.scale(), digits),
                Operation::Lower => Ok(Value::of_text(strings::lower(&value.text()))),
                Operation::Upper => Ok(Value::of_text(strings::upper(&value.text()))),
                Operation::Truncate(part) => calendar::truncate(part, value.exact(), own),
                Operation::Extract(part) => calendar::extract(part, value.exact(), own),
                ref other => Err(format!("{other:?} has not been bound")),
            })
        })
    }

    /// For a cast that has failed at this value.
    fn probe(&self, value: Option<Value>) -> Option<Box<Self>> {
        let text = Some(&self.operands[0]).filter(|it| it.result == Type::Text)?;
        let culprit = Self::constant(Some(value?.into_owned()), Type::Text);
        let has_it = Self::test(Operation::Compare(Comparison::Equal), vec![text.clone(), culprit]);
        Some(has_it.and(Self::test(Operation::IsNull, vec![self.clone()])).into())
    }
}

fn compare(comparison: Comparison, left: &Vector, right: &Vector, rows: usize) -> Vector {
    let outcomes = comparison.outcomes();
    let holds = |order: std::cmp::Ordering| outcomes[(order as isize + 1) as usize];
    // A column of numbers against a constant is the commonest condition.
    let values = match (&left.values, &right.values) {
        (Values::Exact(all), Values::Constant(Some(Value::Exact(limit)))) => {
            BooleanBuffer::collect_bool(rows, |row| holds(all[row].cmp(limit)))
        }
        (Values::Real(all), &Values::Constant(Some(Value::Real(limit)))) => {
            BooleanBuffer::collect_bool(rows, |row| holds(compare_reals(all[row], limit)))
        }
        _ => BooleanBuffer::collect_bool(rows, |row| {
            left.get(row).zip(right.get(row)).is_some_and(|(a, b)| holds(a.compare(&b)))
        }),
    };
    truths(values, &left.valid(rows) & &right.valid(rows))
}
