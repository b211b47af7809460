//! An expression whose columns and types are known.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use serde::{Deserialize, Serialize};

use crate::operation::Operation;
use crate::types::Type;
use crate::value::Value;

/// Each operand has the very type that its operation takes, so nothing is converted unasked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<Step>", try_from = "Vec<Step>")]
pub struct Expression {
    pub(crate) operation: Operation,
    pub(crate) operands: Vec<Expression>,
    pub(crate) result: Type,
}

impl Expression {
    pub(crate) fn new(operation: Operation, operands: Vec<Self>, result: Type) -> Self {
        Self { operation, operands, result }
    }

    pub(crate) fn constant(value: Option<Value<'static>>, result: Type) -> Self {
        Self::new(Operation::Constant(value), Vec::new(), result)
    }

    pub(crate) fn test(operation: Operation, operands: Vec<Self>) -> Self {
        Self::new(operation, operands, Type::Boolean)
    }

    pub fn column(place: usize, field: &Field) -> Self {
        Self::new(Operation::Column(place), Vec::new(), Type::of(field))
    }

    /// The column that it is, if it is nothing more.
    pub fn as_column(&self) -> Option<usize> {
        if let Operation::Column(place) = self.operation { Some(place) } else { None }
    }

    pub(crate) fn as_constant(&self) -> Option<Option<&Value<'static>>> {
        if let Operation::Constant(value) = &self.operation { Some(value.as_ref()) } else { None }
    }

    /// The second is evaluated only where the first is not false.
    pub fn and(self, second: Self) -> Self {
        Self::test(Operation::And, vec![self, second])
    }

    /// The columns that it names, perhaps more than once.
    pub fn columns(&self) -> Vec<usize> {
        self.as_column().into_iter().chain(self.operands.iter().flat_map(Self::columns)).collect()
    }

    /// The same, for columns that are given in other places.
    pub fn renumbered(mut self, place_of: &mut dyn FnMut(usize) -> usize) -> Self {
        if let Operation::Column(place) = &mut self.operation {
            *place = place_of(*place);
        }
        Self {
            operands: self.operands.into_iter().map(|it| it.renumbered(place_of)).collect(),
            ..self
        }
    }

    pub(crate) fn steps(&self) -> usize {
        1 + self.operands.iter().map(Self::steps).sum::<usize>()
    }

    /// That of its values, among columns with these fields. What is only passed on keeps its own.
    pub fn field(&self, columns: &[FieldRef]) -> FieldRef {
        let own = match &self.operation {
            Operation::Column(place) => Some(columns[*place].clone()),
            Operation::Field(name) => match self.operands[0].field(columns).data_type() {
                DataType::Struct(fields) => {
                    fields.find(name).map(|it| it.1.as_ref().clone().with_nullable(true).into())
                }
                _ => None,
            },
            _ => None,
        };
        own.unwrap_or_else(|| Arc::new(self.result.as_field()))
    }

    fn push_steps(self, steps: &mut Vec<Step>) {
        let count = self.operands.len();
        self.operands.into_iter().for_each(|it| it.push_steps(steps));
        steps.push((self.operation, count, self.result));
    }
}

/// With the number of its operands, which come before it. A tree would be deeper than JSON's readers go.
type Step = (Operation, usize, Type);

impl From<Expression> for Vec<Step> {
    fn from(expression: Expression) -> Self {
        let mut steps = Self::new();
        expression.push_steps(&mut steps);
        steps
    }
}

impl TryFrom<Vec<Step>> for Expression {
    type Error = &'static str;

    fn try_from(steps: Vec<Step>) -> Result<Self, Self::Error> {
        const DAMAGED: &str = "an expression lacks an operand";
        let mut stack = Vec::new();
        for (operation, count, result) in steps {
            let operands = stack.split_off(stack.len().checked_sub(count).ok_or(DAMAGED)?);
            stack.push(Self { operation, operands, result });
        }
        stack.pop().ok_or(DAMAGED)
    }
}
