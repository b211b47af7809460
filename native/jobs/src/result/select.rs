//! `--select`: which columns of one input or of two a result has, and what it calls them.
//!
//! ```text
//! list = item ("," item)*
//! item = "*" | side ".*" | [side "."] name ["AS" name]
//! name = a word, or any text in double quotes, where "" is a quote
//! ```

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::rows::field_marks::MEMBER_KEY;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_tables::rows::schema::free_name;
use serde::{Deserialize, Serialize};

const SIDES: [&str; 2] = ["left", "right"];

#[derive(Debug, Clone, PartialEq, Eq)]
enum Token {
    Word(String),
    Quoted(String),
    Sign(char),
}

fn wrong(problem: impl std::fmt::Display) -> Error {
    Error::Usage(message![Setting::Select, ": ", problem])
}

fn tokens(list: &str) -> Result<Vec<Token>> {
    let is_of_word = |it: &char| it.is_alphanumeric() || *it == '_';
    let (mut characters, mut all) = (list.chars().peekable(), Vec::new());
    while let Some(first) = characters.next() {
        let mut text = String::new();
        all.push(match first {
            _ if first.is_whitespace() => continue,
            '"' => loop {
                match characters.next().ok_or_else(|| wrong("a quote is not closed"))? {
                    '"' if characters.next_if_eq(&'"').is_none() => break Token::Quoted(text),
                    other => text.push(other),
                }
            },
            _ if is_of_word(&first) => Token::Word(
                [first]
                    .into_iter()
                    .chain(std::iter::from_fn(|| characters.next_if(is_of_word)))
                    .collect(),
            ),
            sign => Token::Sign(sign),
        });
    }
    Ok(all)
}

impl Token {
    fn name(&self) -> Option<&String> {
        if let Self::Word(name) | Self::Quoted(name) = self { Some(name) } else { None }
    }

    fn is_word(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own.eq_ignore_ascii_case(word))
    }
}

/// Where a column of a result comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ColumnOrigin {
    /// The input, and the column's place in its table. Once it is chosen, that among its projection's.
    Input(usize, usize),
    Distance,
}

/// A column that can be chosen.
#[derive(Clone)]
pub(crate) struct Choice {
    pub origin: ColumnOrigin,
    /// Among the columns of all the inputs.
    pub name: String,
}

/// The columns of a query's input, or of a join's two.
pub(crate) struct Catalogue<'a> {
    inputs: &'a mut [Projection],
    choices: Vec<Choice>,
}

impl<'a> Catalogue<'a> {
    pub fn new(inputs: &'a mut [Projection], has_distance: bool) -> Self {
        let mut origins = Vec::new();
        for (input, projection) in inputs.iter().enumerate() {
            origins.extend(projection.usual_columns().map(|at| ColumnOrigin::Input(input, at)));
        }
        origins.extend(has_distance.then_some(ColumnOrigin::Distance));
        // These are named last, so that they take no name from a column that `*` gives.
        for (input, projection) in inputs.iter().enumerate() {
            origins.extend(
                (projection.usual_columns().end..projection.table.fields().len())
                    .map(|at| ColumnOrigin::Input(input, at)),
            );
        }
        let mut catalogue = Self { inputs, choices: Vec::new() };
        catalogue.choices = catalogue.named(origins.into_iter().map(|it| (it, None)).collect());
        catalogue
    }

    fn own_name(&self, origin: ColumnOrigin) -> &str {
        match origin {
            ColumnOrigin::Input(input, at) => self.inputs[input].table.fields()[at].name(),
            ColumnOrigin::Distance => "distance",
        }
    }

    /// A right name that an earlier column has gains `_right`, and any other a number.
    fn named(&self, columns: Vec<(ColumnOrigin, Option<String>)>) -> Vec<Choice> {
        let as_field = |name: &str| Field::new(name, DataType::Null, true);
        let wanted = |(origin, alias): &(ColumnOrigin, Option<String>)| {
            alias.clone().unwrap_or_else(|| self.own_name(*origin).into())
        };
        let mut fields = Vec::from_iter(columns.iter().map(|it| as_field(&wanted(it))));
        let input_of = |at: usize| {
            if let ColumnOrigin::Input(input, _) = columns[at].0 { Some(input) } else { None }
        };
        for at in 0..fields.len() {
            let name = fields[at].name().clone();
            // The columns of one input may differ in letter case alone.
            let clashes = |before: usize| {
                let other = fields[before].name();
                *other == name
                    || input_of(before) != input_of(at) && other.eq_ignore_ascii_case(&name)
            };
            if (0..at).any(clashes) {
                let suffix = if input_of(at) == Some(1) { "_right" } else { "" };
                fields[at] = as_field(&free_name(&format!("{name}{suffix}"), &fields));
            }
        }
        columns
            .into_iter()
            .zip(fields)
            .map(|((origin, _), field)| Choice { origin, name: field.name().clone() })
            .collect()
    }

    /// What `*` gives: a join leaves out the right geometry.
    pub fn usual(&self) -> Vec<Choice> {
        let is_usual = |choice: &&Choice| match choice.origin {
            ColumnOrigin::Input(input, at) => {
                self.inputs[input].usual_columns().contains(&at)
                    && !(input == 1 && self.inputs[input].is_geometry(at))
            }
            ColumnOrigin::Distance => true,
        };
        self.choices.iter().filter(is_usual).cloned().collect()
    }

    /// In the order in which a number names them.
    pub fn choices(&self) -> &[Choice] {
        &self.choices
    }

    pub fn select(&self, list: Option<&str>) -> Result<Vec<Choice>> {
        let Some(list) = list else { return Ok(self.usual()) };
        let mut columns = Vec::new();
        for item in tokens(list)?.split(|token| *token == Token::Sign(',')) {
            let (item, alias) = match item {
                [item @ .., word, alias]
                    if word.is_word("as") && alias.name().is_some() && !item.is_empty() =>
                {
                    (item, alias.name())
                }
                _ => (item, None),
            };
            let (input, item) = match item {
                [side, Token::Sign('.'), item @ ..] => (Some(self.input_called(side)?), item),
                _ => (None, item),
            };
            match (item, input, alias) {
                ([Token::Sign('*')], None, None) => {
                    columns.extend(self.usual().into_iter().map(|it| (it.origin, Some(it.name))))
                }
                ([Token::Sign('*')], Some(input), None) => columns.extend(
                    self.inputs[input]
                        .usual_columns()
                        .map(|at| (ColumnOrigin::Input(input, at), None)),
                ),
                ([Token::Word(name) | Token::Quoted(name)], ..) => {
                    let found = self.find(input, name)?;
                    columns.push((
                        found.origin,
                        alias.cloned().or(input.is_none().then(|| found.name.clone())),
                    ));
                }
                _ => {
                    return Err(wrong(format!(
                        "{list:?} is not a list of names, *, left.* or right.*, with AS; put a name that is no word in double quotes"
                    )));
                }
            }
        }
        Ok(self.named(columns))
    }

    fn input_called(&self, side: &Token) -> Result<usize> {
        let found = SIDES
            .iter()
            .position(|it| side.is_word(it))
            .filter(|_| self.inputs.len() == SIDES.len());
        found.ok_or_else(|| wrong("only left and right, in a join, can stand before a dot; put a name that has one in double quotes"))
    }

    /// Letter case counts only where it tells two columns apart.
    fn find(&self, input: Option<usize>, name: &str) -> Result<&Choice> {
        let named = |choice: &'_ Choice| match (input, choice.origin) {
            (None, _) => Some(choice.name.clone()),
            (Some(wanted), ColumnOrigin::Input(own, _)) if own == wanted => {
                Some(self.own_name(choice.origin).to_owned())
            }
            _ => None,
        };
        let all = Vec::from_iter(self.choices.iter().filter_map(|it| Some((named(it)?, it))));
        let exact = all.iter().find(|it| it.0 == name);
        let found =
            exact.or_else(|| all.iter().find(|it| it.0.to_lowercase() == name.to_lowercase()));
        found.map(|it| it.1).ok_or_else(|| {
            wrong(format!(
                "{name:?} is none of the columns: {}",
                listed(all.iter().map(|it| format!("{:?}", it.0)))
            ))
        })
    }

    /// Adds the columns to their inputs' projections.
    pub fn into_result(self, chosen: Vec<Choice>) -> (ResultSchema, Vec<ColumnOrigin>) {
        let is_whole_table = self.inputs.len() == 1 && {
            let table = self.inputs[0].table.fields().iter().map(|it| it.name());
            chosen.iter().map(|it| &it.name).eq(table)
                && (0..).zip(&chosen).all(|(at, it)| it.origin == ColumnOrigin::Input(0, at))
        };
        let left_geometry = ColumnOrigin::Input(0, self.inputs[0].geometry_column());
        let (mut fields, mut geometries, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for Choice { origin, name } in &chosen {
            let ((mut field, geometry), taken) = match *origin {
                ColumnOrigin::Input(input, at) => (
                    self.inputs[input].describe(at),
                    ColumnOrigin::Input(input, self.inputs[input].take(at)),
                ),
                ColumnOrigin::Distance => {
                    ((Field::new("", DataType::Float64, true), None), *origin)
                }
            };
            let is_right = matches!(origin, ColumnOrigin::Input(1, _));
            // In GeoJSON it is no longer the member of a feature that it came from.
            if is_right || field.name() != name {
                field.metadata_mut().remove(MEMBER_KEY);
            }
            fields
                .push(field.clone().with_name(name).with_nullable(is_right || field.is_nullable()));
            geometries.push(geometry);
            origins.push(taken);
        }
        let is_wkb = |at: &usize| geometries[*at].as_ref().is_some_and(|it| it.geoarrow.is_none());
        let own_geometry = chosen.iter().position(|it| it.origin == left_geometry).filter(is_wkb);
        let table = &self.inputs[0].table;
        // What pandas or Spark noted of a table does not describe other columns.
        let metadata =
            if is_whole_table { table.arrow.metadata().clone() } else { Default::default() };
        let schema = ResultSchema {
            primary: own_geometry.or_else(|| (0..fields.len()).find(is_wkb)),
            covering: Some(free_name(table.covering.as_deref().unwrap_or("bbox"), &fields)),
            arrow: Arc::new(Schema::new_with_metadata(fields, metadata)),
            geometries,
        };
        (schema, origins)
    }
}
