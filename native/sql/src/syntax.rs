//! An expression as it was written, before its names mean anything.

use gridwright_runtime::error::Error;
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use crate::operation::Operation;

#[derive(Debug, Clone, PartialEq)]
pub enum Syntax {
    /// The parts of a name with dots: perhaps a side, a column, and fields of a struct.
    Name(Vec<String>),
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    Apply(Operation, Vec<Syntax>),
}

/// One item of a list.
#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    /// `*`, perhaps after a side.
    Star(Option<String>),
    /// With its alias, and its text, which names it otherwise.
    Expression { syntax: Syntax, alias: Option<String>, text: String },
}

/// The error for what a setting holds.
pub fn wrong(setting: Setting, problem: impl std::fmt::Display) -> Error {
    Error::Usage(message![setting, ": ", problem])
}

impl Syntax {
    /// The conditions that must all hold.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::Apply(Operation::And, all) => all.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// `None` if there are no conditions.
    pub fn all_of(conditions: Vec<Self>) -> Option<Self> {
        (!conditions.is_empty()).then_some(Self::Apply(Operation::And, conditions))
    }

    pub fn names(&self) -> Vec<&[String]> {
        match self {
            Self::Name(parts) => vec![parts],
            Self::Apply(_, operands) => operands.iter().flat_map(Self::names).collect(),
            _ => Vec::new(),
        }
    }

    /// The same, with what `replacement` gives in the place of each name.
    pub fn with_names(&self, replacement: &dyn Fn(&[String]) -> Option<Self>) -> Self {
        match self {
            Self::Name(parts) => replacement(parts).unwrap_or_else(|| self.clone()),
            Self::Apply(operation, operands) => Self::Apply(
                operation.clone(),
                operands.iter().map(|it| it.with_names(replacement)).collect(),
            ),
            _ => self.clone(),
        }
    }

    /// How many names, constants and operations it has.
    pub fn size(&self) -> usize {
        1 + if let Self::Apply(_, operands) = self {
            operands.iter().map(Self::size).sum()
        } else {
            0
        }
    }

    pub fn has_aggregate(&self) -> bool {
        matches!(self, Self::Apply(operation, operands)
            if matches!(operation, Operation::Aggregate(_)) || operands.iter().any(Self::has_aggregate))
    }
}
