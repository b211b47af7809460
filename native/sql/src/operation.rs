//! What the language can do.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::types::Type;
use crate::value::Value;

/// One step of an expression. Its operands are kept beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    /// Its place among the columns that are given.
    Column(usize),
    Constant(Option<Value<'static>>),
    /// Of a struct.
    Field(String),
    And,
    Or,
    Not,
    IsNull,
    Compare(Comparison),
    Between,
    In,
    /// `In`, once its list is known to be these constants, which are sorted.
    InConstants(Vec<Value<'static>>),
    Like {
        ignores_case: bool,
        escape: Option<char>,
    },
    Arithmetic(Operator),
    Negate,
    /// Each condition and its value, and last the value for all other rows.
    Case,
    /// `Case`, with a first operand that is compared with each of the conditions.
    CaseOf,
    Cast {
        to: Type,
        is_try: bool,
    },
    Coalesce,
    /// To so many digits after the point.
    Round(i32),
    Abs,
    Lower,
    Upper,
    Truncate(DatePart),
    Extract(DatePart),
    Aggregate(Aggregate),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// Whether it holds if the left is less, equal and greater.
    #[inline(always)]
    pub(crate) fn outcomes(self) -> [bool; 3] {
        match self {
            Self::Equal => [false, true, false],
            Self::NotEqual => [true, false, true],
            Self::Less => [true, false, false],
            Self::LessOrEqual => [true, true, false],
            Self::Greater => [false, false, true],
            Self::GreaterOrEqual => [false, true, true],
        }
    }

    #[inline(always)]
    pub(crate) fn holds(self, order: Ordering) -> bool {
        self.outcomes()[(order as isize + 1) as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
}

impl Operator {
    pub(crate) fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
pub enum DatePart {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    /// From here on, nothing can be truncated to them.
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Epoch,
}

impl DatePart {
    pub(crate) const NAMES: [(&str, Self); 16] = [
        ("year", Self::Year),
        ("quarter", Self::Quarter),
        ("month", Self::Month),
        ("week", Self::Week),
        ("day", Self::Day),
        ("hour", Self::Hour),
        ("minute", Self::Minute),
        ("second", Self::Second),
        ("millisecond", Self::Millisecond),
        ("microsecond", Self::Microsecond),
        ("decade", Self::Decade),
        ("dow", Self::DayOfWeek),
        ("isodow", Self::IsoDayOfWeek),
        ("doy", Self::DayOfYear),
        ("isoyear", Self::IsoYear),
        ("epoch", Self::Epoch),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aggregate {
    Count,
    CountDistinct,
    Sum,
    Average,
    Least,
    Greatest,
}
