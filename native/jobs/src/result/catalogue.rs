//! The columns of a query's input, or of a join's two, and the names that they go by.

use arrow_schema::{DataType, Field};
use gridwright_runtime::error::listed;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::rows::schema::free_name;
use serde::{Deserialize, Serialize};

const SIDES: [&str; 2] = ["left", "right"];

/// Where a column of a result comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ColumnOrigin {
    /// The input, and the column's place in its table. Once it is chosen, that among its projection's.
    Input(usize, usize),
    Distance,
}

impl ColumnOrigin {
    pub fn input(self) -> Option<usize> {
        if let Self::Input(input, _) = self { Some(input) } else { None }
    }
}

/// A column that can be chosen.
#[derive(Clone)]
pub(crate) struct Choice {
    pub origin: ColumnOrigin,
    /// Among the columns of all the inputs.
    pub name: String,
}

pub(crate) struct Catalogue {
    pub inputs: Vec<Projection>,
    /// In the order in which a number names them.
    pub choices: Vec<Choice>,
}

/// Each name comes with its input. A right one that an earlier column has gains `_right`, and any other a number.
pub(super) fn distinct_names(wanted: &[(Option<usize>, String)]) -> Vec<String> {
    let as_field = |name: &str| Field::new(name, DataType::Null, true);
    let mut fields = Vec::from_iter(wanted.iter().map(|it| as_field(&it.1)));
    for (at, (input, name)) in wanted.iter().enumerate() {
        // The columns of one input may differ in letter case alone.
        let clashes = |before: usize| {
            let other = fields[before].name();
            other == name || wanted[before].0 != *input && other.eq_ignore_ascii_case(name)
        };
        if (0..at).any(clashes) {
            let suffix = if *input == Some(1) { "_right" } else { "" };
            fields[at] = as_field(&free_name(&format!("{name}{suffix}"), &fields));
        }
    }
    fields.iter().map(|it| it.name().clone()).collect()
}

impl Catalogue {
    pub fn new(inputs: Vec<Projection>, has_distance: bool) -> Self {
        let mut origins = Vec::new();
        for (input, projection) in inputs.iter().enumerate() {
            origins.extend(projection.usual_columns().map(|at| ColumnOrigin::Input(input, at)));
        }
        origins.extend(has_distance.then_some(ColumnOrigin::Distance));
        // These are named last, so that they take no name from a column that `*` gives.
        for (input, projection) in inputs.iter().enumerate() {
            let others = projection.usual_columns().end..projection.table.fields().len();
            origins.extend(others.map(|at| ColumnOrigin::Input(input, at)));
        }
        let catalogue = Self { inputs, choices: Vec::new() };
        let names = distinct_names(&Vec::from_iter(
            origins.iter().map(|&it| (it.input(), catalogue.own_name(it).into())),
        ));
        let choices =
            origins.into_iter().zip(names).map(|(origin, name)| Choice { origin, name }).collect();
        Self { choices, ..catalogue }
    }

    pub fn own_name(&self, origin: ColumnOrigin) -> &str {
        match origin {
            ColumnOrigin::Input(input, at) => self.inputs[input].table.fields()[at].name(),
            ColumnOrigin::Distance => "distance",
        }
    }

    /// What `*` gives: a join leaves out the right geometry.
    pub fn usual(&self) -> impl Iterator<Item = &Choice> {
        self.choices.iter().filter(|choice| match choice.origin {
            ColumnOrigin::Input(input, at) => {
                self.inputs[input].usual_columns().contains(&at)
                    && !(input == 1 && self.inputs[input].is_geometry(at))
            }
            ColumnOrigin::Distance => true,
        })
    }

    pub fn input_called(&self, side: &str) -> Result<usize, String> {
        let found = SIDES
            .iter()
            .position(|it| it.eq_ignore_ascii_case(side))
            .filter(|_| self.inputs.len() == SIDES.len());
        found.ok_or_else(|| "only left and right, in a join, or a struct can stand before a dot; put a name that has one in double quotes".into())
    }

    /// The column that a name with dots starts with, under the name that it was found by, and how many
    /// parts that took. Letter case counts only where it tells two columns apart.
    pub fn find(&self, parts: &[String]) -> Result<(Choice, usize), String> {
        let side = self.input_called(&parts[0]);
        let input = side.as_ref().ok().copied().filter(|_| parts.len() > 1);
        let (name, taken) = if input.is_some() { (&parts[1], 2) } else { (&parts[0], 1) };
        let named = |choice: &Choice| match input {
            None => Some(choice.clone()),
            _ => (choice.origin.input() == input)
                .then(|| Choice { name: self.own_name(choice.origin).into(), ..*choice }),
        };
        let (all, lower) =
            (Vec::from_iter(self.choices.iter().filter_map(named)), name.to_lowercase());
        let found = all
            .iter()
            .find(|it| it.name == *name)
            .or_else(|| all.iter().find(|it| it.name.to_lowercase() == lower));
        match (found, side) {
            (Some(found), _) => Ok((found.clone(), taken)),
            (None, Err(problem)) if parts.len() > 1 && SIDES.contains(&&*lower) => Err(problem),
            (None, _) => {
                let likeness = |it: &Choice| strsim::jaro_winkler(&lower, &it.name.to_lowercase());
                let mut nearest = Vec::from_iter(all.iter().map(|it| (likeness(it), &it.name)));
                nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
                Err(format!(
                    "{name:?} is none of the columns; the nearest are {}",
                    listed(nearest.iter().map(|it| format!("{:?}", it.1)))
                ))
            }
        }
    }

    /// Like `find`, for a name whose values decide the rows. That must not fit both sides.
    pub fn find_operand(&self, parts: &[String]) -> Result<(Choice, usize), String> {
        let (found, taken) = self.find(parts)?;
        let is_rival = |it: &&Choice| {
            it.origin.input() != found.origin.input()
                && self.own_name(it.origin).eq_ignore_ascii_case(&parts[0])
        };
        let spelt = |it: &Choice| match it.origin.input() {
            Some(input) => format!("{}.{:?}", SIDES[input], self.own_name(it.origin)),
            None => format!("{:?}, for the distance between the two", it.name),
        };
        match self.choices.iter().find(is_rival).filter(|_| taken == 1) {
            Some(rival) => Err(format!(
                "{:?} is ambiguous; write {} or {}",
                parts[0],
                spelt(&found),
                spelt(rival)
            )),
            None => Ok((found, taken)),
        }
    }
}
