//! From text to `Syntax`. `sqlparser` reads all of DuckDB's SQL, and what is not in ours is refused here.

use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::MIB;
use sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, DuplicateTreatment, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, InTarget, UnaryOperator, Value,
};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::operation::{Aggregate, Comparison, DatePart, Operation, Operator};
use crate::syntax::{Item, Syntax, wrong};
use crate::types::{MOST_DIGITS, Type};

/// Every later step recurses, on stacks that may be a JVM's.
const MOST_LEVELS: usize = 64;
/// The library builds a chain of operators as deep as it is long.
const MOST_TOKENS: usize = 20_000;

type Parsed<T> = Result<T, String>;

pub fn condition(text: &str, setting: Setting) -> Result<Syntax> {
    let syntax = parse(text, setting, |parser| convert(&parser.parse_expr().map_err(explain)?, 0))?;
    match syntax.has_aggregate() {
        true => Err(wrong(setting, "a condition is about one row, and cannot have an aggregate")),
        false => Ok(syntax),
    }
}

pub fn list(text: &str, setting: Setting) -> Result<Vec<Item>> {
    parse(text, setting, |parser| {
        let mut items = vec![item(parser)?];
        while parser.consume_token(&Token::Comma) {
            items.push(item(parser)?);
        }
        Ok(items)
    })
}

fn parse<T: Send>(
    text: &str,
    setting: Setting,
    read: impl FnOnce(&mut Parser) -> Parsed<T> + Send,
) -> Result<T> {
    let work = || {
        let tokens = Tokenizer::new(&DuckDbDialect, text).tokenize_with_location();
        let tokens = tokens.map_err(|it| it.to_string().to_lowercase())?;
        let is_of_list = |it: &Token| {
            matches!(
                it,
                Token::Whitespace(_)
                    | Token::Comma
                    | Token::Number(..)
                    | Token::SingleQuotedString(_)
            )
        };
        if tokens.iter().filter(|it| !is_of_list(&it.token)).count() > MOST_TOKENS {
            return Err(format!(
                "it has over {MOST_TOKENS} names and operators, which is the limit; IN takes a list of any length"
            ));
        }
        let parser = Parser::new(&DuckDbDialect).with_recursion_limit(2 * MOST_LEVELS);
        let mut parser = parser.with_tokens_with_locations(tokens);
        let parsed = read(&mut parser)?;
        match parser.peek_token().token {
            Token::EOF => Ok(parsed),
            other => Err(format!("{other} cannot stand there; {QUOTING}")),
        }
    };
    // The library's frames are large, and the caller's stack may be small.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 * MIB).spawn_scoped(scope, work);
        let parsed =
            thread.map_err(Error::io("start", "a thread"))?.join().map_err(Error::from_panic)?;
        parsed.map_err(|problem| wrong(setting, problem))
    })
}

const QUOTING: &str =
    "put a name that is no plain word in double quotes, and text in single quotes";

fn too_deep() -> String {
    format!("it is nested over {MOST_LEVELS} levels deep, which is the limit")
}

fn explain(error: ParserError) -> String {
    match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::ParserError(problem) | ParserError::TokenizerError(problem) => {
            format!("{problem}; {QUOTING}")
        }
    }
}

fn refusal(what: impl std::fmt::Display) -> String {
    format!("{} is not in gridwright's SQL", excerpt(what.to_string().as_bytes()))
}

fn item(parser: &mut Parser) -> Parsed<Item> {
    let (syntax, text) = match parser.peek_tokens::<3>() {
        [Token::Mul, ..] => {
            parser.advance_token();
            return match parser.peek_token().token {
                Token::Word(word) => Err(refusal(format!("* {word}"))),
                _ => Ok(Item::Star(None)),
            };
        }
        [Token::Word(side), Token::Period, Token::Mul] => {
            (0..3).for_each(|_| parser.advance_token());
            return Ok(Item::Star(Some(side.value)));
        }
        // A column may be named as a keyword is.
        [Token::Word(word), Token::Comma | Token::EOF, _]
            if ![Keyword::NULL, Keyword::TRUE, Keyword::FALSE].contains(&word.keyword) =>
        {
            parser.advance_token();
            (Syntax::Name(vec![word.value.clone()]), word.value)
        }
        [Token::Word(word), ..] if word.keyword == Keyword::DISTINCT => {
            return Err(refusal("DISTINCT before a list"));
        }
        _ => {
            let parsed = parser.parse_expr().map_err(explain)?;
            (convert(&parsed, 0)?, parsed.to_string())
        }
    };
    // An alias needs its AS, since a name with a blank would otherwise pass for a column and an alias.
    let alias = parser.parse_keyword(Keyword::AS).then(|| parser.parse_identifier());
    Ok(Item::Expression {
        syntax,
        alias: alias.transpose().map_err(explain)?.map(|it| it.value),
        text,
    })
}

fn convert(parsed: &Expr, level: usize) -> Parsed<Syntax> {
    if level > MOST_LEVELS {
        return Err(too_deep());
    }
    let apply = |operation, operands: &[&Expr]| -> Parsed<Syntax> {
        Ok(Syntax::Apply(
            operation,
            operands.iter().map(|it| convert(it, level + 1)).collect::<Parsed<_>>()?,
        ))
    };
    let not_if = |is_negated: bool, it: Syntax| {
        if is_negated { Syntax::Apply(Operation::Not, vec![it]) } else { it }
    };
    Ok(match parsed {
        Expr::Identifier(name) => Syntax::Name(vec![name.value.clone()]),
        Expr::CompoundIdentifier(parts) if parts.len() > MOST_LEVELS => return Err(too_deep()),
        Expr::CompoundIdentifier(parts) => {
            Syntax::Name(parts.iter().map(|it| it.value.clone()).collect())
        }
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field = |of: Syntax, step: &AccessExpr| match step {
                AccessExpr::Dot(Expr::Identifier(name)) => {
                    Ok(Syntax::Apply(Operation::Field(name.value.clone()), vec![of]))
                }
                other => Err(refusal(other)),
            };
            access_chain.iter().try_fold(convert(root, level + access_chain.len())?, field)?
        }
        Expr::Nested(inner) => convert(inner, level + 1)?,
        Expr::Value(literal) => constant(&literal.value)?,
        Expr::TypedString(typed) => {
            let to = type_named(&typed.data_type.to_string())?;
            Syntax::Apply(
                Operation::Cast { to, is_try: false },
                vec![constant(&typed.value.value)?],
            )
        }
        Expr::IsNull(inner) => apply(Operation::IsNull, &[inner])?,
        Expr::IsNotNull(inner) => not_if(true, apply(Operation::IsNull, &[inner])?),
        Expr::In { expr, target: InTarget::List(list), negated, global: false }
            if !list.is_empty() =>
        {
            not_if(
                *negated,
                apply(Operation::In, &Vec::from_iter([&**expr].into_iter().chain(list)))?,
            )
        }
        Expr::Between { expr, negated, low, high } => {
            not_if(*negated, apply(Operation::Between, &[expr, low, high])?)
        }
        Expr::Like { negated, any: false, expr, pattern, escape_char }
        | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
            let escape = escape_char.as_ref().map(|it| match convert(it, level + 1)? {
                Syntax::Text(text) if text.chars().count() == 1 => Ok(text.chars().next()),
                _ => Err(String::from("ESCAPE takes one character, in single quotes")),
            });
            let (ignores_case, escape) =
                (matches!(parsed, Expr::ILike { .. }), escape.transpose()?.flatten());
            not_if(*negated, apply(Operation::Like { ignores_case, escape }, &[expr, pattern])?)
        }
        Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => apply(
            if *op == BinaryOperator::And { Operation::And } else { Operation::Or },
            &chain(parsed, op),
        )?,
        Expr::BinaryOp { left, op, right } => apply(binary(op)?, &[left, right])?,
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => apply(Operation::Not, &[expr])?,
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => apply(Operation::Negate, &[expr])?,
        Expr::UnaryOp { op: UnaryOperator::Plus, expr } => convert(expr, level + 1)?,
        Expr::Cast { kind, expr, data_type, format: None } => {
            let (to, is_try) = (type_named(&data_type.to_string())?, *kind == CastKind::TryCast);
            apply(Operation::Cast { to, is_try }, &[expr])?
        }
        Expr::Extract { field, expr, .. } => {
            apply(Operation::Extract(date_part(&field.to_string())?), &[expr])?
        }
        Expr::Case { operand, conditions, else_result, .. } => {
            let (null, branches) = (
                Expr::value(Value::Null),
                conditions.iter().flat_map(|it| [&it.condition, &it.result]),
            );
            let all = operand
                .as_deref()
                .into_iter()
                .chain(branches)
                .chain([else_result.as_deref().unwrap_or(&null)]);
            apply(
                if operand.is_some() { Operation::CaseOf } else { Operation::Case },
                &Vec::from_iter(all),
            )?
        }
        Expr::Function(function) => call(function, level)?,
        other => return Err(refusal(other)),
    })
}

/// The operands of `a AND b AND c`, which counts as one level.
fn chain<'a>(mut parsed: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let mut operands = Vec::new();
    while let Expr::BinaryOp { left, op, right } = parsed
        && op == operator
    {
        operands.push(&**right);
        parsed = left;
    }
    operands.into_iter().chain([parsed]).rev().collect()
}

fn constant(literal: &Value) -> Parsed<Syntax> {
    Ok(match literal {
        Value::Number(digits, false) => Syntax::Number(digits.replace('_', "")),
        Value::SingleQuotedString(text) => Syntax::Text(text.clone()),
        Value::Boolean(truth) => Syntax::Boolean(*truth),
        Value::Null => Syntax::Null,
        other => return Err(refusal(other)),
    })
}

fn binary(operator: &BinaryOperator) -> Parsed<Operation> {
    use {BinaryOperator as Written, Operation::*};
    Ok(match operator {
        Written::Eq => Compare(Comparison::Equal),
        Written::NotEq => Compare(Comparison::NotEqual),
        Written::Lt => Compare(Comparison::Less),
        Written::LtEq => Compare(Comparison::LessOrEqual),
        Written::Gt => Compare(Comparison::Greater),
        Written::GtEq => Compare(Comparison::GreaterOrEqual),
        Written::Plus => Arithmetic(Operator::Add),
        Written::Minus => Arithmetic(Operator::Subtract),
        Written::Multiply => Arithmetic(Operator::Multiply),
        Written::Divide => Arithmetic(Operator::Divide),
        Written::DuckIntegerDivide => Arithmetic(Operator::IntegerDivide),
        Written::Modulo => Arithmetic(Operator::Remainder),
        other => return Err(refusal(format!("the operator {other}"))),
    })
}

const FUNCTIONS: [&str; 12] = [
    "abs",
    "avg",
    "coalesce",
    "count",
    "date_trunc",
    "extract",
    "lower",
    "max",
    "min",
    "round",
    "sum",
    "upper",
];

fn call(function: &Function, level: usize) -> Parsed<Syntax> {
    let name = function.name.to_string().to_lowercase();
    let list = match &function.args {
        FunctionArguments::None => return Ok(Syntax::Name(vec![function.name.to_string()])),
        _ if !FUNCTIONS.contains(&&*name) => {
            return Err(format!(
                "{}; it has {}",
                refusal(format!("the function {name}")),
                FUNCTIONS.join(", ")
            ));
        }
        FunctionArguments::List(list) => list,
        FunctionArguments::Subquery(_) => return Err(refusal("a subquery")),
    };
    let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
    let clauses = [
        (function.over.is_some(), "OVER"),
        (function.filter.is_some(), "FILTER"),
        (
            function.null_treatment.is_some() || function.parameters != FunctionArguments::None,
            "that form",
        ),
        (!function.within_group.is_empty() || !list.clauses.is_empty(), "ORDER BY"),
        (is_distinct && name != "count", "DISTINCT"),
    ];
    if let Some((_, clause)) = clauses.iter().find(|it| it.0) {
        return Err(refusal(format!("{name} with {clause}")));
    }
    let argument = |it: &FunctionArg| match it {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(it)) => convert(it, level + 1),
        // No row lacks a constant.
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" && !is_distinct => {
            Ok(Syntax::Boolean(true))
        }
        other => Err(refusal(format!("the argument {other} of {name}"))),
    };
    let mut arguments = list.args.iter().map(argument).collect::<Parsed<Vec<_>>>()?;
    let operation = match (&*name, &arguments[..]) {
        ("count", [_]) if is_distinct => Operation::Aggregate(Aggregate::CountDistinct),
        ("count", [_]) => Operation::Aggregate(Aggregate::Count),
        ("sum", [_]) => Operation::Aggregate(Aggregate::Sum),
        ("avg", [_]) => Operation::Aggregate(Aggregate::Average),
        ("min", [_]) => Operation::Aggregate(Aggregate::Least),
        ("max", [_]) => Operation::Aggregate(Aggregate::Greatest),
        ("coalesce", [_, ..]) => Operation::Coalesce,
        ("abs", [_]) => Operation::Abs,
        ("lower", [_]) => Operation::Lower,
        ("upper", [_]) => Operation::Upper,
        ("round", [_]) => Operation::Round(0),
        ("round", [_, digits]) => {
            let digits = whole_number(digits)
                .ok_or("round takes its digits as a whole number, such as 2")?;
            arguments.pop();
            Operation::Round(digits)
        }
        ("date_trunc", [Syntax::Text(unit), _]) => {
            let part = Some(date_part(unit)?).filter(|&it| it <= DatePart::Decade);
            let part = part.ok_or_else(|| refusal(format!("date_trunc to {unit}")))?;
            arguments.remove(0);
            Operation::Truncate(part)
        }
        ("date_trunc", _) => {
            return Err(
                "date_trunc takes a unit and a time, as in date_trunc('month', pickup)".into()
            );
        }
        _ => return Err(refusal(format!("{name} of {} arguments", arguments.len()))),
    };
    Ok(Syntax::Apply(operation, arguments))
}

fn whole_number(syntax: &Syntax) -> Option<i32> {
    match syntax {
        Syntax::Number(digits) => digits.parse().ok(),
        Syntax::Apply(Operation::Negate, operands) => whole_number(&operands[0]).map(|it| -it),
        _ => None,
    }
}

fn date_part(written: &str) -> Parsed<DatePart> {
    let name = written.trim_matches('\'').to_lowercase();
    let found = DatePart::NAMES.iter().find(|it| it.0 == name.strip_suffix('s').unwrap_or(&name));
    let known = || DatePart::NAMES.map(|it| it.0).join(", ");
    found
        .map(|it| it.1)
        .ok_or_else(|| format!("{}; it has {}", refusal(format!("the unit {name}")), known()))
}

fn type_named(written: &str) -> Parsed<Type> {
    let upper = written.to_uppercase();
    let (name, sizes) = upper.trim_end_matches(')').split_once('(').unwrap_or((&upper, ""));
    let sizes = Vec::from_iter(
        sizes.split_terminator(',').map(|it| it.trim().parse::<u8>().unwrap_or(u8::MAX)),
    );
    let unsigned = |bits| Type::Integer { bits, is_signed: false };
    Ok(match (name, &sizes[..]) {
        ("BOOLEAN" | "BOOL", []) => Type::Boolean,
        ("TINYINT" | "INT1", []) => Type::signed(8),
        ("SMALLINT" | "INT2" | "INT16", []) => Type::signed(16),
        ("INTEGER" | "INT" | "INT4" | "INT32", []) => Type::INTEGER,
        ("BIGINT" | "INT8" | "INT64" | "LONG", []) => Type::BIGINT,
        ("HUGEINT", []) => Type::HUGEINT,
        ("UTINYINT", []) => unsigned(8),
        ("USMALLINT", []) => unsigned(16),
        ("UINTEGER", []) => unsigned(32),
        ("UBIGINT", []) => unsigned(64),
        ("DECIMAL" | "NUMERIC", []) => Type::Decimal { precision: 18, scale: 3 },
        ("DECIMAL" | "NUMERIC", &[precision @ 1..=MOST_DIGITS]) => {
            Type::Decimal { precision, scale: 0 }
        }
        ("DECIMAL" | "NUMERIC", &[precision @ 1..=MOST_DIGITS, scale]) if scale <= precision => {
            Type::Decimal { precision, scale }
        }
        ("FLOAT" | "REAL" | "FLOAT4", []) => Type::Float,
        ("DOUBLE" | "DOUBLE PRECISION" | "FLOAT8", []) => Type::Double,
        ("VARCHAR" | "TEXT" | "STRING", _) => Type::Text,
        ("UUID", []) => Type::Uuid,
        ("DATE", []) => Type::Date,
        ("TIME", []) => Type::Time,
        ("TIMESTAMP" | "DATETIME" | "TIMESTAMP WITHOUT TIME ZONE", []) => Type::TIMESTAMP,
        ("TIMESTAMP_NS", []) => Type::Timestamp { has_nanoseconds: true, has_zone: false },
        ("TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE", []) => {
            Type::Timestamp { has_nanoseconds: false, has_zone: true }
        }
        _ => return Err(refusal(format!("the type {written}"))),
    })
}
