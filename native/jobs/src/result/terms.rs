//! What the clauses ask for, once their stars, aliases and numbers are resolved.

use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_sql::operation::{Aggregate, Operation};
use gridwright_sql::syntax::{Item, Syntax, wrong};
use gridwright_text::column_options::ColumnOptions;

use super::catalogue::{Catalogue, ColumnOrigin, distinct_names};
use super::clauses::ParsedClauses;

#[derive(Clone)]
pub(crate) enum Term {
    Column(ColumnOrigin),
    Computed(Syntax),
}

impl Term {
    pub fn as_column(&self) -> Option<ColumnOrigin> {
        if let Self::Column(origin) = self { Some(*origin) } else { None }
    }

    fn has_aggregate(&self) -> bool {
        matches!(self, Self::Computed(syntax) if syntax.has_aggregate())
    }
}

type Named = (Term, String);

#[derive(Default)]
pub(crate) struct Terms {
    pub columns: Vec<Named>,
    /// `None` unless the rows are grouped.
    pub keys: Option<Vec<Term>>,
    pub condition: Option<Syntax>,
}

/// The items of `--select` that are no stars, by their aliases or the ends of their names.
struct Aliases<'a>(Vec<(&'a str, &'a Syntax)>);

impl<'a> Aliases<'a> {
    fn of(items: &'a [Item]) -> Self {
        let named = |item: &'a Item| match item {
            Item::Expression { syntax, alias: Some(alias), .. } => Some((&**alias, syntax)),
            Item::Expression { syntax: syntax @ Syntax::Name(parts), .. } => {
                Some((&**parts.last()?, syntax))
            }
            _ => None,
        };
        Self(items.iter().filter_map(named).collect())
    }

    /// As in DuckDB, a column comes before an alias.
    fn expand(&self, catalogue: &Catalogue, syntax: &Syntax, setting: Setting) -> Result<Syntax> {
        const MOST_ADDED: usize = 100_000;
        let meaning = |parts: &[String]| {
            let found =
                self.0.iter().find(|it| matches!(parts, [name] if name.eq_ignore_ascii_case(it.0)));
            found.map(|it| it.1).filter(|_| catalogue.find_operand(parts).is_err())
        };
        if syntax.names().into_iter().filter_map(meaning).map(Syntax::size).sum::<usize>()
            > MOST_ADDED
        {
            return Err(wrong(
                setting,
                format!("its aliases stand for over {MOST_ADDED} steps, which is the limit"),
            ));
        }
        Some(syntax.with_names(&|parts| meaning(parts).cloned()))
            .filter(|it| !it.has_aggregate())
            .ok_or_else(|| wrong(setting, "it is about one row, and cannot have an aggregate"))
    }
}

impl Catalogue {
    fn term(
        &self,
        syntax: &Syntax,
        text: &str,
        is_operand: bool,
        setting: Setting,
    ) -> Result<Named> {
        let Syntax::Name(parts) = syntax else {
            return Ok((Term::Computed(syntax.clone()), text.into()));
        };
        let found = if is_operand { self.find_operand(parts) } else { self.find(parts) };
        Ok(match found.map_err(|it| wrong(setting, it))? {
            (choice, taken) if taken == parts.len() => (Term::Column(choice.origin), choice.name),
            _ => (Term::Computed(syntax.clone()), parts[parts.len() - 1].clone()),
        })
    }

    fn selected(&self, items: &[Item], is_grouped: bool) -> Result<Vec<Named>> {
        let mut columns = Vec::new();
        for item in items {
            match item {
                Item::Star(None) => columns
                    .extend(self.usual().map(|it| (Term::Column(it.origin), it.name.clone()))),
                Item::Star(Some(side)) => {
                    let input = self.input_called(side).map_err(|it| wrong(Setting::Select, it))?;
                    let origins =
                        self.inputs[input].usual_columns().map(|at| ColumnOrigin::Input(input, at));
                    columns.extend(origins.map(|it| (Term::Column(it), self.own_name(it).into())));
                }
                Item::Expression { syntax, alias, text } => {
                    let (term, name) = self.term(syntax, text, is_grouped, Setting::Select)?;
                    columns.push((term, alias.clone().unwrap_or(name)));
                }
            }
        }
        Ok(columns)
    }

    fn keys(&self, items: &[Item], selected: &[Named], aliases: &Aliases) -> Result<Vec<Named>> {
        let mut keys = Vec::new();
        for item in items {
            match item {
                Item::Star(_) => {
                    return Err(wrong(Setting::GroupBy, "it takes no *; name the columns"));
                }
                Item::Expression { syntax: Syntax::Number(digits), .. } => {
                    let found = digits
                        .parse::<usize>()
                        .ok()
                        .and_then(|it| selected.get(it.checked_sub(1)?));
                    let problem = || {
                        Error::Usage(message![
                            Setting::GroupBy,
                            format!(": {digits} is the number of no item of "),
                            Setting::Select,
                            " that lacks an aggregate"
                        ])
                    };
                    keys.push(
                        found.filter(|it| !it.0.has_aggregate()).cloned().ok_or_else(problem)?,
                    );
                }
                Item::Expression { syntax: Syntax::Name(parts), text, .. }
                    if text.eq_ignore_ascii_case("all")
                        && self.find(parts).is_err()
                        && !selected.is_empty() =>
                {
                    keys.extend(selected.iter().filter(|it| !it.0.has_aggregate()).cloned());
                }
                Item::Expression { syntax, alias, text } => {
                    let (term, name) = self.term(
                        &aliases.expand(self, syntax, Setting::GroupBy)?,
                        text,
                        true,
                        Setting::GroupBy,
                    )?;
                    keys.push((term, alias.clone().unwrap_or(name)));
                }
            }
        }
        Ok(keys)
    }

    /// Without `--select`, groups have their keys and their counts, and other rows what `*` gives.
    pub fn terms(&self, clauses: &ParsedClauses) -> Result<Terms> {
        let items = match (&clauses.select, &clauses.group_by) {
            (Some(items), _) => &items[..],
            (None, Some(_)) => &[],
            (None, None) => &[Item::Star(None)],
        };
        let (mut columns, aliases) =
            (self.selected(items, clauses.is_grouped())?, Aliases::of(items));
        let keys =
            self.keys(clauses.group_by.as_deref().unwrap_or_default(), &columns, &aliases)?;
        if items.is_empty() {
            let count =
                Syntax::Apply(Operation::Aggregate(Aggregate::Count), vec![Syntax::Boolean(true)]);
            columns.extend(keys.iter().cloned().chain([(Term::Computed(count), "count".into())]));
        }
        let mut terms = Terms {
            columns,
            keys: clauses.is_grouped().then(|| keys.into_iter().map(|it| it.0).collect()),
            condition: clauses
                .condition
                .as_ref()
                .map(|it| aliases.expand(self, it, Setting::Where))
                .transpose()?,
        };
        terms.make_names_distinct();
        Ok(terms)
    }

    /// The key of `--count-by`, which may be a number too. In a join the distance follows, which tells a pair.
    pub fn key_to_count_by(&self, name: &str) -> Result<Vec<Named>> {
        let columns =
            Vec::from_iter(self.choices.iter().filter(|it| it.origin != ColumnOrigin::Distance));
        let names = Vec::from_iter(columns.iter().map(|it| it.name.clone()));
        let options = ColumnOptions { chosen: vec![name.into()], ..ColumnOptions::default() };
        let by_number =
            options.chosen_numbers(&names).and_then(|it| Some((*columns.get(it[0])?).clone()));
        let with_side = || {
            Some(
                self.find(&Vec::from_iter(name.splitn(2, '.').map(String::from)))
                    .ok()
                    .filter(|it| it.1 == 2)?
                    .0,
            )
        };
        let Some(key) = by_number.or_else(with_side) else {
            let names = listed(names.iter().map(|name| format!("{name:?}")));
            return Err(Error::Usage(message![
                Setting::CountBy,
                format!(" {name:?} is none of the columns: {names}")
            ]));
        };
        let distance = (self.inputs.len() > 1)
            .then(|| (Term::Column(ColumnOrigin::Distance), "distance".into()));
        Ok([(Term::Column(key.origin), key.name)].into_iter().chain(distance).collect())
    }

    /// The columns that a syntax names.
    pub fn operands_of(&self, syntax: &Syntax, setting: Setting) -> Result<Vec<ColumnOrigin>> {
        syntax
            .names()
            .into_iter()
            .map(|it| Ok(self.find_operand(it).map_err(|it| wrong(setting, it))?.0.origin))
            .collect()
    }
}

impl Terms {
    pub fn make_names_distinct(&mut self) {
        let wanted =
            Vec::from_iter(self.columns.iter().map(|(term, name)| {
                (term.as_column().and_then(ColumnOrigin::input), name.clone())
            }));
        self.columns
            .iter_mut()
            .zip(distinct_names(&wanted))
            .for_each(|(column, name)| column.1 = name);
    }

    pub fn place_of(&self, origin: ColumnOrigin) -> Option<usize> {
        self.columns.iter().position(|it| it.0.as_column() == Some(origin))
    }

    /// The columns whose values are needed, and not only their text.
    pub fn operands(&self, catalogue: &Catalogue) -> Result<Vec<ColumnOrigin>> {
        let mut all = self
            .condition
            .as_ref()
            .map_or(Ok(Vec::new()), |it| catalogue.operands_of(it, Setting::Where))?;
        let keys = self.keys.iter().flatten().map(|it| (it, Setting::GroupBy));
        for (term, setting) in self.columns.iter().map(|it| (&it.0, Setting::Select)).chain(keys) {
            match term {
                Term::Column(origin) => all.extend(self.keys.is_some().then_some(origin)),
                Term::Computed(syntax) => all.extend(catalogue.operands_of(syntax, setting)?),
            }
        }
        Ok(all)
    }

    /// An index needs the geometry. This adds one whose columns are all there.
    pub fn add_geometry(&mut self, catalogue: &Catalogue) -> Result<()> {
        let (input, own) = (&catalogue.inputs[0], |at| ColumnOrigin::Input(0, at));
        let is_geometry = |it: &Named| matches!(it.0, Term::Column(ColumnOrigin::Input(input, at)) if catalogue.inputs[input].describe_typed(at).1.is_some());
        if self.columns.iter().any(is_geometry) {
            return Ok(());
        }
        let geometry = own(input.geometry_column());
        let has_sources = !input.made_from.is_empty()
            && input.made_from.iter().all(|&at| self.place_of(own(at)).is_some());
        if !has_sources || self.keys.is_some() {
            let name = catalogue.own_name(geometry);
            return Err(wrong(
                Setting::Select,
                format!("an index needs a geometry; add {name:?}, or write a file"),
            ));
        }
        self.columns.push((Term::Column(geometry), catalogue.own_name(geometry).into()));
        self.make_names_distinct();
        Ok(())
    }
}
