//! From `Syntax` to an `Expression`: finds the columns, checks the types, and adds the casts.

use arrow_schema::{DataType, FieldRef};
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::setting::Setting;

use crate::coercion::{self, Kind, Purpose};
use crate::evaluate::Rows;
use crate::expression::Expression;
use crate::operation::{Aggregate, Comparison, DatePart, Operation};
use crate::syntax::{Syntax, wrong};
use crate::types::{MOST_DIGITS, Type};
use crate::value::Value;
use crate::{cast, spelling};

/// The column that a name starts with.
pub struct Found {
    /// Among the columns that the expression will be given.
    pub place: usize,
    pub field: FieldRef,
    /// Whether it is of a text file, and so has its type only from its values.
    pub is_inferred: bool,
    /// How many parts of the name it took. The others are fields of a struct.
    pub parts: usize,
}

/// Finds a column by the parts of its name, or says why there is none.
pub type Scope<'a> = &'a mut dyn FnMut(&[String]) -> Result<Found, String>;

pub fn expression(syntax: &Syntax, scope: Scope, setting: Setting) -> Result<Expression> {
    Ok(Binder { scope, setting }.bind(syntax)?.expression)
}

pub fn condition(syntax: &Syntax, scope: Scope, setting: Setting) -> Result<Expression> {
    let mut binder = Binder { scope, setting };
    binder.bind(syntax).and_then(|it| binder.cast(it, Type::Boolean))
}

#[derive(Clone)]
struct Operand {
    expression: Expression,
    kind: Kind,
    /// If it is a column, or a field of one.
    field: Option<FieldRef>,
}

impl From<Expression> for Operand {
    fn from(expression: Expression) -> Self {
        Self { kind: Kind::Fixed(expression.result), expression, field: None }
    }
}

/// The constant that it comes to, if it does. One that fails is left for the rows, since it may be guarded.
fn folded(expression: Expression) -> Expression {
    let gives_null_for_null = matches!(
        expression.operation,
        Operation::Arithmetic(_) | Operation::Compare(_) | Operation::Like { .. }
    );
    if gives_null_for_null && expression.operands.iter().any(|it| it.as_constant() == Some(None)) {
        return Expression::constant(None, expression.result);
    }
    let is_constant = !matches!(expression.operation, Operation::Aggregate(_))
        && expression.operands.iter().all(|it| it.as_constant().is_some());
    match is_constant.then(|| expression.for_all(Rows { columns: &[], count: 1 })) {
        Some(Ok(value)) => {
            Expression::constant(value.get(0).map(Value::into_owned), expression.result)
        }
        _ => expression,
    }
}

fn number(digits: &str) -> Option<Operand> {
    let constant = |own| Some(Expression::constant(Some(spelling::read(digits, own)?), own).into());
    if let Ok(value) = digits.parse::<i128>() {
        let own = [Type::INTEGER, Type::BIGINT, Type::HUGEINT]
            .into_iter()
            .find(|it| it.range().contains(&value))?;
        return Some(Operand { kind: Kind::IntegerLiteral(value, own), ..constant(own)? });
    }
    match digits.split_once('.') {
        Some((_, fraction))
            if !digits.contains(['e', 'E']) && digits.len() - 1 <= MOST_DIGITS.into() =>
        {
            constant(Type::Decimal {
                precision: digits.len() as u8 - 1,
                scale: fraction.len() as u8,
            })
        }
        _ => constant(Type::Double),
    }
}

struct Binder<'a> {
    scope: Scope<'a>,
    setting: Setting,
}

impl Binder<'_> {
    fn wrong(&self, problem: impl std::fmt::Display) -> Error {
        wrong(self.setting, problem)
    }

    fn refusal(&self, what: &str, operands: &[&Operand]) -> Error {
        let describe = |it: &&Operand| match &it.field {
            Some(field) if it.kind.own() == Type::Other => {
                format!("{:?} ({})", field.name(), field.data_type())
            }
            Some(field) => format!("{:?} ({})", field.name(), it.kind.own()),
            None => it.kind.own().to_string(),
        };
        let remedy = match operands.iter().all(|it| it.kind.own().has_date()) && what == "-" {
            true => "subtract extract(epoch FROM ...) of each, for seconds",
            false => "use CAST",
        };
        self.wrong(format!(
            "{what} cannot take {}; {remedy}",
            Vec::from_iter(operands.iter().map(describe)).join(" and ")
        ))
    }

    fn bind(&mut self, syntax: &Syntax) -> Result<Operand> {
        Ok(match syntax {
            Syntax::Null => Expression::constant(None, Type::Null).into(),
            Syntax::Boolean(truth) => {
                Expression::constant(Some((*truth).into()), Type::Boolean).into()
            }
            Syntax::Number(digits) => {
                number(digits).ok_or_else(|| self.wrong(format!("{digits} is no number")))?
            }
            Syntax::Text(text) => Operand {
                kind: Kind::TextLiteral,
                ..Expression::constant(Some(Value::of_text(text.clone())), Type::Text).into()
            },
            Syntax::Name(name) => {
                let Found { place, field, is_inferred, parts } =
                    (self.scope)(name).map_err(|it| self.wrong(it))?;
                let expression = Expression::column(place, &field);
                let kind = if is_inferred {
                    Kind::Inferred(expression.result)
                } else {
                    Kind::Fixed(expression.result)
                };
                name[parts..]
                    .iter()
                    .try_fold(Operand { expression, kind, field: Some(field) }, |of, it| {
                        self.field(of, it)
                    })?
            }
            Syntax::Apply(Operation::Aggregate(_), operands) if operands[0].has_aggregate() => {
                return Err(self.wrong("an aggregate cannot hold another"));
            }
            Syntax::Apply(operation, operands) => {
                let mut operands =
                    operands.iter().map(|it| self.bind(it)).collect::<Result<Vec<_>>>()?;
                match (operation, operands[0].kind) {
                    (Operation::Field(name), _) => self.field(operands.remove(0), name)?,
                    (Operation::Negate, Kind::IntegerLiteral(value, own)) => Operand {
                        kind: Kind::IntegerLiteral(-value, own),
                        ..Expression::constant(Some(Value::Exact(-value)), own).into()
                    },
                    _ => folded(self.apply(operation.clone(), operands)?).into(),
                }
            }
        })
    }

    fn field(&self, of: Operand, name: &str) -> Result<Operand> {
        let Some(DataType::Struct(fields)) = of.field.as_ref().map(|it| it.data_type()) else {
            return Err(self.wrong(format!("{name:?} follows the dot of something that is no struct; put a name that has a dot in double quotes")));
        };
        let found = fields
            .find(name)
            .map(|it| it.1)
            .or_else(|| fields.iter().find(|it| it.name().eq_ignore_ascii_case(name)));
        let names = || listed(fields.iter().map(|it| format!("{:?}", it.name())));
        let field = found
            .ok_or_else(|| self.wrong(format!("{name:?} is none of the fields: {}", names())))?
            .clone();
        let expression = Expression::new(
            Operation::Field(field.name().clone()),
            vec![of.expression],
            Type::of(&field),
        );
        Ok(Operand { field: Some(field), ..expression.into() })
    }

    fn cast(&self, operand: Operand, to: Type) -> Result<Expression> {
        self.cast_or_try(operand, to, false)
    }

    fn cast_or_try(&self, operand: Operand, to: Type, is_try: bool) -> Result<Expression> {
        if operand.kind.own() == to && to != Type::Other {
            return Ok(operand.expression);
        }
        if !cast::is_possible(operand.kind.own(), to) {
            let name = operand.field.map_or(String::new(), |it| format!("{:?}: ", it.name()));
            return Err(self.wrong(format!("{name}{} cannot be used as {to}", operand.kind.own())));
        }
        let cast = Expression::new(Operation::Cast { to, is_try }, vec![operand.expression], to);
        if operand.kind == Kind::TextLiteral {
            cast.for_all(Rows { columns: &[], count: 1 }).map_err(|it| self.wrong(it.problem))?;
        }
        Ok(folded(cast))
    }

    fn cast_all(&self, operands: Vec<Operand>, to: Type) -> Result<Vec<Expression>> {
        operands.into_iter().map(|it| self.cast(it, to)).collect()
    }

    /// Gives them all one type.
    fn unify(
        &self,
        what: &str,
        operands: Vec<Operand>,
        purpose: Purpose,
    ) -> Result<Vec<Expression>> {
        let mut common = operands[0].kind;
        for operand in &operands[1..] {
            common = coercion::common(common, operand.kind, purpose)
                .ok_or_else(|| self.refusal(what, &[&operands[0], operand]))?;
        }
        // The codes in a file may all happen to be numbers, though the one that is sought is not.
        let is_word = |it: &Operand| {
            it.kind == Kind::TextLiteral && self.cast(it.clone(), common.own()).is_err()
        };
        let is_text = purpose == Purpose::Equality
            && common.own().is_integer()
            && operands.iter().all(|it| it.kind.can_be_text())
            && operands.iter().any(is_word);
        match common.own() {
            Type::Other => Err(self.refusal(what, &[&operands[0]])),
            own => self.cast_all(operands, if is_text { Type::Text } else { own }),
        }
    }

    /// For an operand that stands in so many places.
    fn check_copies(&self, operand: &Operand, copies: usize) -> Result<()> {
        const MOST_STEPS: usize = 100_000;
        match operand.expression.steps().saturating_mul(copies) > MOST_STEPS {
            true => Err(self
                .wrong(format!("it takes over {MOST_STEPS} steps for a row, which is the limit"))),
            false => Ok(()),
        }
    }

    fn apply(&self, operation: Operation, mut operands: Vec<Operand>) -> Result<Expression> {
        let compare =
            |comparison, a, b| folded(Expression::test(Operation::Compare(comparison), vec![a, b]));
        Ok(match operation {
            Operation::And | Operation::Or | Operation::Not => {
                Expression::test(operation, self.cast_all(operands, Type::Boolean)?)
            }
            Operation::IsNull => Expression::test(operation, vec![operands.remove(0).expression]),
            Operation::Compare(Comparison::Equal | Comparison::NotEqual) => Expression::test(
                operation,
                self.unify("a comparison", operands, Purpose::Equality)?,
            ),
            Operation::Compare(_) => {
                Expression::test(operation, self.unify("a comparison", operands, Purpose::Order)?)
            }
            Operation::Between => {
                self.check_copies(&operands[0], 2)?;
                let all = self.unify("BETWEEN", operands, Purpose::Order)?;
                let edge =
                    |comparison, at: usize| compare(comparison, all[0].clone(), all[at].clone());
                edge(Comparison::GreaterOrEqual, 1).and(edge(Comparison::LessOrEqual, 2))
            }
            Operation::In => {
                self.check_copies(
                    &operands[0],
                    operands.iter().filter(|it| it.expression.as_constant().is_none()).count() + 1,
                )?;
                let mut list = self.unify("IN", operands, Purpose::Equality)?;
                let sought = list.remove(0);
                let mut constants =
                    Vec::from_iter(list.iter().filter_map(|it| it.as_constant()?.cloned()));
                constants.sort_by(Value::compare);
                list.retain(|it| it.as_constant().flatten().is_none());
                list.dedup();
                let among = folded(Expression::test(
                    Operation::InConstants(constants),
                    vec![sought.clone()],
                ));
                let others =
                    list.into_iter().map(|it| compare(Comparison::Equal, sought.clone(), it));
                Expression::test(Operation::Or, [among].into_iter().chain(others).collect())
            }
            Operation::Like { ignores_case, .. } => {
                let in_lower_case =
                    |it| folded(Expression::new(Operation::Lower, vec![it], Type::Text));
                let texts = self.texts("LIKE", operands)?.into_iter();
                Expression::test(
                    operation,
                    texts.map(|it| if ignores_case { in_lower_case(it) } else { it }).collect(),
                )
            }
            Operation::Lower => {
                Expression::new(operation, self.texts("lower", operands)?, Type::Text)
            }
            Operation::Upper => {
                Expression::new(operation, self.texts("upper", operands)?, Type::Text)
            }
            Operation::Arithmetic(operator) => {
                let types = coercion::arithmetic(operator, operands[0].kind, operands[1].kind);
                let types = types
                    .ok_or_else(|| self.refusal(operator.sign(), &[&operands[0], &operands[1]]))?;
                Expression::new(
                    operation,
                    operands
                        .into_iter()
                        .zip(types)
                        .map(|(it, to)| self.cast(it, to))
                        .collect::<Result<_>>()?,
                    types[2],
                )
            }
            Operation::Cast { to, is_try } => {
                return self.cast_or_try(operands.remove(0), to, is_try).map(Self::as_computed);
            }
            Operation::Coalesce => {
                let values = self.unify("coalesce", operands, Purpose::Choice)?;
                Expression::new(operation, values.clone(), values[0].result)
            }
            Operation::Case => self.case(operands)?,
            Operation::CaseOf => {
                let subject = operands.remove(0);
                self.check_copies(&subject, operands.len() / 2)?;
                for branch in operands.chunks_exact_mut(2) {
                    branch[0] = folded(self.apply(
                        Operation::Compare(Comparison::Equal),
                        vec![subject.clone(), branch[0].clone()],
                    )?)
                    .into();
                }
                self.case(operands)?
            }
            _ => self.function(operation, operands.remove(0))?,
        })
    }

    /// A column that is cast to its own type must still get that type's usual form, and no other.
    fn as_computed(cast: Expression) -> Expression {
        match cast.operation {
            Operation::Column(_) | Operation::Field(_) => Expression::new(
                Operation::Cast { to: cast.result, is_try: false },
                vec![cast.clone()],
                cast.result,
            ),
            _ => cast,
        }
    }

    fn texts(&self, what: &str, operands: Vec<Operand>) -> Result<Vec<Expression>> {
        match operands.iter().find(|it| !it.kind.can_be_text()) {
            Some(other) => Err(self.refusal(what, &[other])),
            None => self.cast_all(operands, Type::Text),
        }
    }

    fn case(&self, operands: Vec<Operand>) -> Result<Expression> {
        let (last, mut conditions, mut values) = (operands.len() - 1, Vec::new(), Vec::new());
        for (at, operand) in operands.into_iter().enumerate() {
            if at % 2 == 1 || at == last { values.push(operand) } else { conditions.push(operand) }
        }
        // The value after ELSE is the first to have a say in the type.
        values.rotate_right(1);
        let mut values = self.unify("CASE", values, Purpose::Choice)?;
        let otherwise = values.remove(0);
        let branches = self
            .cast_all(conditions, Type::Boolean)?
            .into_iter()
            .zip(values)
            .flat_map(<[_; 2]>::from);
        let result = otherwise.result;
        Ok(Expression::new(Operation::Case, branches.chain([otherwise]).collect(), result))
    }

    /// Those of one operand.
    fn function(&self, operation: Operation, operand: Operand) -> Result<Expression> {
        let own = operand.kind.own();
        let number = Some(if own == Type::Null {
            Type::BIGINT
        } else {
            operand.kind.for_use_as(Type::Double)
        })
        .filter(|it| it.is_number());
        let moment = operand.kind.for_use_as(Type::TIMESTAMP);
        // Each gives its name, and the type that it takes with that of its result.
        let (name, types) = match operation {
            Operation::Negate => ("-", number.zip(number)),
            Operation::Abs => ("abs", number.zip(number)),
            Operation::Round(digits) => (
                "round",
                number.map(|it| match it {
                    Type::Integer { bits, is_signed: false } => {
                        (Type::signed((2 * bits).max(64)), Type::signed((2 * bits).max(64)))
                    }
                    // A carry needs a digit more.
                    Type::Decimal { precision, scale } => {
                        let precision = if digits < 0 && scale == 0 {
                            (precision + 1).min(MOST_DIGITS)
                        } else {
                            precision
                        };
                        (
                            it,
                            Type::Decimal { precision, scale: digits.clamp(0, scale.into()) as u8 },
                        )
                    }
                    _ => (it, it),
                }),
            ),
            Operation::Truncate(_) => {
                let has_zone = matches!(moment, Type::Timestamp { has_zone: true, .. });
                (
                    "date_trunc",
                    moment
                        .has_date()
                        .then_some((moment, Type::Timestamp { has_nanoseconds: false, has_zone })),
                )
            }
            Operation::Extract(part) => {
                let has_part = moment.has_date()
                    || moment == Type::Time && (part < DatePart::Day || part == DatePart::Epoch);
                (
                    "extract",
                    has_part.then_some((
                        moment,
                        if part == DatePart::Epoch { Type::Double } else { Type::BIGINT },
                    )),
                )
            }
            Operation::Aggregate(Aggregate::Count | Aggregate::CountDistinct) => {
                return Ok(Expression::new(operation, vec![operand.expression], Type::BIGINT));
            }
            Operation::Aggregate(Aggregate::Sum) => (
                "sum",
                number.or((own == Type::Boolean).then_some(own)).map(|it| match it {
                    Type::Decimal { scale, .. } => {
                        (it, Type::Decimal { precision: MOST_DIGITS, scale })
                    }
                    _ => (it, if it.is_real() { Type::Double } else { Type::HUGEINT }),
                }),
            ),
            Operation::Aggregate(Aggregate::Average) => ("avg", number.zip(Some(Type::Double))),
            Operation::Aggregate(Aggregate::Least) => {
                ("min", (own != Type::Other).then_some((own, own)))
            }
            Operation::Aggregate(Aggregate::Greatest) => {
                ("max", (own != Type::Other).then_some((own, own)))
            }
            _ => return Err(Error::Bug(format!("{operation:?} is no function"))),
        };
        let (taken, result) = types.ok_or_else(|| self.refusal(name, &[&operand]))?;
        Ok(Expression::new(operation, vec![self.cast(operand, taken)?], result))
    }
}
