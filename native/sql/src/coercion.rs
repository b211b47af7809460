//! DuckDB's rules for the type in which two operands meet.

use crate::operation::Operator;
use crate::types::{MOST_DIGITS, Type};

/// An operand's type, and how firmly it has that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Fixed(Type),
    /// It takes any integer type that it fits.
    IntegerLiteral(i128, Type),
    /// It takes any type.
    TextLiteral,
    /// A column of a text file, whose type is only what its values suggest.
    Inferred(Type),
}

/// What the common type is wanted for. Each allows more than the one before.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Purpose {
    Choice,
    Order,
    Equality,
}

impl Kind {
    pub fn own(self) -> Type {
        match self {
            Self::Fixed(own) | Self::IntegerLiteral(_, own) | Self::Inferred(own) => own,
            Self::TextLiteral => Type::Text,
        }
    }

    /// Its type where a value like `wanted` is needed. One word makes a file's column text, but its other
    /// values are still numbers or times.
    pub fn for_use_as(self, wanted: Type) -> Type {
        if self == Self::Inferred(Type::Text) || self.own() == Type::Null {
            wanted
        } else {
            self.own()
        }
    }

    /// Whether it can be taken as text. A file's whole numbers and dates have only one spelling.
    pub fn can_be_text(self) -> bool {
        matches!(self.own(), Type::Text | Type::Null)
            || matches!(self, Self::Inferred(Type::Integer { .. } | Type::Date))
    }

    /// Its type beside another operand, for those that adapt.
    fn beside(self, other: Self) -> Type {
        match (self, other.own()) {
            (_, Type::Null) => self.own(),
            (Self::IntegerLiteral(value, _), theirs @ Type::Integer { .. })
                if !matches!(other, Self::IntegerLiteral(..))
                    && theirs.range().contains(&value) =>
            {
                theirs
            }
            (Self::TextLiteral, theirs) => theirs,
            // Neither a fraction nor the last digit of a long key may be rounded away.
            (Self::Inferred(Type::Text), Type::Integer { bits: 64.., .. }) => {
                Type::Decimal { precision: MOST_DIGITS, scale: 18 }
            }
            (Self::Inferred(Type::Text), theirs) if theirs.is_number() => Type::Double,
            (Self::Inferred(Type::Text), Type::Date) => Type::TIMESTAMP,
            (Self::Inferred(Type::Text), _) if other == Self::TextLiteral => Type::Text,
            (_, theirs) => self.for_use_as(theirs),
        }
    }
}

pub(crate) fn common(a: Kind, b: Kind, purpose: Purpose) -> Option<Kind> {
    match (a, b) {
        (Kind::Fixed(Type::Null), only) | (only, Kind::Fixed(Type::Null)) => {
            return Some(Kind::Fixed(only.own()));
        }
        _ if a == b && !matches!(a, Kind::IntegerLiteral(..)) => return Some(a),
        _ => {}
    }
    Some(Kind::Fixed(match (a.beside(b), b.beside(a)) {
        // The literal has taken the other's type, and so lends none.
        (own, _) if a == Kind::TextLiteral => own,
        (a, b) if a == b => a,
        (a, b) if a.is_number() && b.is_number() => common_number(a, b),
        (Type::Boolean, other) | (other, Type::Boolean)
            if other.is_integer() || other.is_number() && purpose == Purpose::Equality =>
        {
            other
        }
        (Type::Date, other @ Type::Timestamp { .. })
        | (other @ Type::Timestamp { .. }, Type::Date) => other,
        (
            Type::Timestamp { has_nanoseconds, has_zone },
            Type::Timestamp { has_nanoseconds: other_has_nanoseconds, has_zone: other_has_zone },
        ) => Type::Timestamp {
            has_nanoseconds: has_nanoseconds || other_has_nanoseconds,
            has_zone: has_zone || other_has_zone,
        },
        (Type::Text, other) | (other, Type::Text) if purpose == Purpose::Equality => other,
        _ => return None,
    }))
}

fn common_number(a: Type, b: Type) -> Type {
    match (a, b, a.digits().zip(b.digits())) {
        (
            Type::Integer { bits, is_signed },
            Type::Integer { bits: other_bits, is_signed: is_other_signed },
            _,
        ) => {
            let is_mixed = is_signed != is_other_signed;
            let needed =
                |bits: u8, is_signed: bool| if is_mixed && !is_signed { 2 * bits } else { bits };
            Type::Integer {
                bits: needed(bits, is_signed).max(needed(other_bits, is_other_signed)),
                is_signed: is_signed || is_other_signed,
            }
        }
        (.., Some(((whole, scale), (other_whole, other_scale)))) => {
            let (whole, scale) = (whole.max(other_whole), scale.max(other_scale));
            // Between two decimals the whole digits win, if both kinds do not fit.
            let scale = if a.is_integer() || b.is_integer() {
                scale
            } else {
                scale.min(MOST_DIGITS - whole)
            };
            Type::Decimal { precision: (whole + scale).min(MOST_DIGITS), scale }
        }
        (Type::Double, ..) | (_, Type::Double, _) => Type::Double,
        _ => Type::Float,
    }
}

/// The types that the two operands are given, and that of the result.
pub(crate) fn arithmetic(operator: Operator, a: Kind, b: Kind) -> Option<[Type; 3]> {
    let is_shift = matches!(operator, Operator::Add | Operator::Subtract);
    let is_days = |it: Kind| {
        it.own() == Type::Null
            || it.own().is_integer() && common_number(it.own(), Type::INTEGER) == Type::INTEGER
    };
    let as_number =
        |it: Kind| if it == Kind::Inferred(Type::Text) { Kind::Fixed(Type::Double) } else { it };
    let (a, b) = (as_number(a), as_number(b));
    let (left, right) = match (a.own(), b.own()) {
        (Type::Date, Type::Date) if operator == Operator::Subtract => {
            return Some([Type::Date, Type::Date, Type::BIGINT]);
        }
        (Type::Date, _) if is_shift && is_days(b) => {
            return Some([Type::Date, Type::INTEGER, Type::Date]);
        }
        (_, Type::Date) if operator == Operator::Add && is_days(a) => {
            return Some([Type::INTEGER, Type::Date, Type::Date]);
        }
        (Type::Null, Type::Null) => (Type::BIGINT, Type::BIGINT),
        _ => (a.beside(b), b.beside(a)),
    };
    (left.is_number() && right.is_number()).then_some(())?;
    let common = common_number(left, right);
    let Some(((whole, scale), (other_whole, other_scale))) = left.digits().zip(right.digits())
    else {
        return Some([common; 3]);
    };
    let (widest, finest) = (whole.max(other_whole), scale.max(other_scale));
    let result = match operator {
        Operator::Divide => Type::Double,
        _ if common.is_integer()
            && common != left
            && common != right
            && common != Type::HUGEINT =>
        {
            Type::BIGINT
        }
        _ if common.is_integer() => common,
        Operator::Add | Operator::Subtract => {
            Type::Decimal { precision: (widest + finest + 1).min(MOST_DIGITS), scale: finest }
        }
        Operator::Remainder if widest + finest <= MOST_DIGITS => common,
        Operator::Remainder | Operator::IntegerDivide => Type::Double,
        Operator::Multiply => {
            /// A product stays within 64 bits if its factors do.
            const SHORT: u8 = 18;
            let (widths, scale) = ([whole + scale, other_whole + other_scale], scale + other_scale);
            let most = if widths.iter().all(|&it| it <= SHORT) && scale < SHORT {
                SHORT
            } else {
                MOST_DIGITS
            };
            return (scale <= MOST_DIGITS).then_some([
                left,
                right,
                Type::Decimal { precision: (widths[0] + widths[1]).min(most), scale },
            ]);
        }
    };
    Some([result; 3])
}
