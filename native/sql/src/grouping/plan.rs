//! What is computed for each group.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_schema::{DataType, FieldRef};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use crate::evaluate::{Failure, Rows};
use crate::expression::Expression;
use crate::operation::{Aggregate, Operation};
use crate::types::Type;
use crate::vector::Vector;

/// A group's columns are its keys, and then its aggregates.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grouping {
    pub(crate) keys: Vec<Expression>,
    pub(crate) calls: Vec<Call>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub function: Aggregate,
    pub argument: Expression,
    pub result: Type,
}

/// The keys and the arguments of some rows.
pub struct GroupedRows {
    pub(crate) count: usize,
    pub(crate) keys: Vec<ArrayRef>,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    Values(Vector),
    Distinct(ArrayRef),
}

/// Values that are equal get the same bits.
fn normalised(column: ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Float32 => Arc::new(
            column
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|it| if it.is_nan() { f32::NAN } else { it + 0.0 }),
        ),
        DataType::Float64 => Arc::new(
            column
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|it| if it.is_nan() { f64::NAN } else { it + 0.0 }),
        ),
        _ => column,
    }
}

impl Grouping {
    /// Without keys there is one group, even of no rows.
    pub fn new(keys: Vec<Expression>) -> Self {
        Self { keys, calls: Vec::new() }
    }

    /// Takes over an expression's aggregates, and makes it one of a group's columns. It fails with a
    /// column that stands outside both the keys and the aggregates.
    pub fn adopt(&mut self, expression: Expression) -> Result<Expression, usize> {
        let Expression { operation, mut operands, result } = expression.clone();
        let place = match (self.keys.iter().position(|it| *it == expression), &operation) {
            (Some(key), _) => key,
            (_, &Operation::Aggregate(function)) => {
                let call = Call { function, argument: operands.remove(0), result };
                let known =
                    self.calls.iter().position(|it| *it == call).unwrap_or(self.calls.len());
                self.calls.extend((known == self.calls.len()).then_some(call));
                self.keys.len() + known
            }
            (_, &Operation::Column(stray)) => return Err(stray),
            _ => {
                return Ok(Expression::new(
                    operation,
                    operands.into_iter().map(|it| self.adopt(it)).collect::<Result<_, _>>()?,
                    result,
                ));
            }
        };
        Ok(Expression::new(Operation::Column(place), Vec::new(), result))
    }

    pub fn keys(&self) -> &[Expression] {
        &self.keys
    }

    /// Those of a group's columns, for rows that have these.
    pub fn fields(&self, columns: &[FieldRef]) -> Vec<FieldRef> {
        self.keys
            .iter()
            .map(|it| it.field(columns))
            .chain(self.calls.iter().map(|it| it.result.as_field().into()))
            .collect()
    }

    pub fn evaluate(&self, rows: Rows) -> Result<GroupedRows, Failure> {
        let argument = |call: &Call| match call.function {
            Aggregate::CountDistinct => {
                call.argument.evaluate(rows).map(normalised).map(Argument::Distinct)
            }
            _ => call.argument.for_all(rows).map(Argument::Values),
        };
        Ok(GroupedRows {
            count: rows.count,
            keys: self
                .keys
                .iter()
                .map(|it| it.evaluate(rows).map(normalised))
                .collect::<Result<_, _>>()?,
            arguments: self.calls.iter().map(argument).collect::<Result<_, _>>()?,
        })
    }
}
