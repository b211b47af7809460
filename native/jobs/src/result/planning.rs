//! From the clauses to what each input is read with, and what becomes of its rows.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema as ArrowSchema};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_sql::bind::{self, Found};
use gridwright_sql::expression::Expression;
use gridwright_sql::grouping::plan::Grouping;
use gridwright_sql::syntax::Syntax;
use gridwright_tables::results::projection::{Projection, TextValues};
use gridwright_tables::results::sink::SinkFormat;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::rows::field_marks::MEMBER_KEY;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_tables::rows::schema::{GeometryColumn, free_name};
use gridwright_tables::schema::Schema;

use super::catalogue::{Catalogue, ColumnOrigin};
use super::clauses::ParsedClauses;
use super::plan::ResultPlan;
use super::reproject::{ResultCrs, ResultReprojection};
use super::terms::{Term, Terms};

/// What a result is made for.
#[derive(Clone)]
pub(crate) enum Wanted {
    Count,
    CountBy(String),
    /// With the format of their file, if they go to one.
    Rows(TextValues, Option<&'static SinkFormat>),
    Index,
}

impl Wanted {
    pub fn file(format: &'static SinkFormat) -> Self {
        Self::Rows(format.text_values, Some(format))
    }

    pub fn has_rows(&self) -> bool {
        matches!(self, Self::Rows(..) | Self::Index)
    }

    pub fn format(&self) -> Option<&'static SinkFormat> {
        if let Self::Rows(_, format) = self { *format } else { None }
    }

    /// Groups give no value as it was written, so they need the types of only their operands.
    pub fn text_values(&self, clauses: &ParsedClauses) -> TextValues {
        match self {
            Self::Rows(TextValues::Typed, _) | Self::Index if !clauses.is_grouped() => {
                TextValues::Typed
            }
            _ => TextValues::Verbatim,
        }
    }
}

pub(crate) struct PlannedInput<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub schema: &'a Schema,
    /// Whether the result has its geometry in another CRS.
    pub is_reprojected: bool,
}

/// Which of the two a part of the condition about the right side alone is tested on.
#[derive(Clone, Copy)]
pub(crate) struct RightTest {
    pub on_records: bool,
    pub on_pairs: bool,
}

impl RightTest {
    pub const USUAL: Self = Self { on_records: true, on_pairs: false };
}

/// Gives what an input's first records show, or with `true`, all of them.
pub(crate) type FindTypes<'a> = &'a mut dyn FnMut(usize, bool) -> Result<ColumnTypes>;

pub(crate) struct Planner<'a> {
    inputs: &'a [PlannedInput<'a>],
    pub catalogue: Catalogue,
    pub terms: Terms,
    /// For each input, what its text has shown.
    pub types: Vec<ColumnTypes>,
}

type Filters = Vec<Option<Arc<RowFilter>>>;

/// What is decided of a result.
pub(crate) struct PlannedResult {
    pub plan: ResultPlan,
    /// These have one item for each input.
    pub projections: Vec<Projection>,
    pub filters: Filters,
}

impl<'a> Planner<'a> {
    /// All of a text is read for its types only if some that are needed are still open.
    pub fn new(
        inputs: &'a [PlannedInput],
        has_distance: bool,
        clauses: &ParsedClauses,
        wanted: &Wanted,
        find_types: FindTypes,
    ) -> Result<Self> {
        let (values, names_columns) =
            (wanted.text_values(clauses), !matches!(wanted, Wanted::Count) || !clauses.is_empty());
        let mut is_whole = Vec::from_iter(
            inputs.iter().map(|it| names_columns && it.schema.needs_types_for(values)),
        );
        let mut types =
            (0..inputs.len()).map(|at| find_types(at, is_whole[at])).collect::<Result<Vec<_>>>()?;
        loop {
            let project = |(input, types): (&PlannedInput, &ColumnTypes)| {
                let mut projection =
                    Projection::new(input.schema, input.schema.as_stored_table(types)?, values);
                (projection.is_reprojected, projection.needs_wkb) =
                    (input.is_reprojected, clauses.is_grouped() || matches!(wanted, Wanted::Index));
                Ok(projection)
            };
            let catalogue = Catalogue::new(
                inputs.iter().zip(&types).map(project).collect::<Result<_>>()?,
                has_distance,
            );
            let mut terms = catalogue.terms(clauses)?;
            let is_open = |origin: &ColumnOrigin| {
                matches!(*origin, ColumnOrigin::Input(input, at) if !is_whole[input]
                    && at != catalogue.inputs[input].geometry_column()
                    && inputs[input].schema.as_text().is_ok_and(|it| !types[input].is_settled(it, at)))
            };
            if let Some(input) =
                terms.operands(&catalogue)?.into_iter().find(is_open).and_then(ColumnOrigin::input)
            {
                (types[input], is_whole[input]) = (find_types(input, true)?, true);
                continue;
            }
            match wanted {
                Wanted::Count if terms.keys.is_none() => terms.columns.clear(),
                Wanted::CountBy(name) => {
                    (terms.columns, terms.keys) = (catalogue.key_to_count_by(name)?, None)
                }
                Wanted::Index => terms.add_geometry(&catalogue)?,
                _ => {}
            }
            return Ok(Self { inputs, catalogue, terms, types });
        }
    }

    /// Gives each input the parts of the condition that it can test alone, and returns the rest.
    fn push_down(&self, right: RightTest) -> Result<(Filters, Option<Syntax>)> {
        let (mut parts, mut rest) = (vec![Vec::new(); self.inputs.len()], Vec::new());
        for part in self.terms.condition.iter().flat_map(Syntax::conjuncts) {
            let mut inputs = Vec::from_iter(
                self.catalogue
                    .operands_of(part, Setting::Where)?
                    .into_iter()
                    .map(ColumnOrigin::input),
            );
            inputs.dedup();
            match inputs[..] {
                [] | [Some(0)] => parts[0].push(part.clone()),
                [Some(input)] => {
                    parts[input].extend(right.on_records.then(|| part.clone()));
                    rest.extend(right.on_pairs.then(|| part.clone()));
                }
                _ => rest.push(part.clone()),
            }
        }
        let filter = |((parts, input), projection): ((Vec<Syntax>, &PlannedInput), &Projection)| {
            let Some(syntax) = Syntax::all_of(parts) else { return Ok(None) };
            let scope = &mut |name: &[String]| {
                let (choice, parts) = self.catalogue.find_operand(name)?;
                let ColumnOrigin::Input(_, place) = choice.origin else {
                    return Err("a record alone has no distance".into());
                };
                Ok(Found {
                    place,
                    field: projection.describe_typed(place).0.into(),
                    is_inferred: projection.is_of_text,
                    parts,
                })
            };
            let condition = bind::condition(&syntax, scope, Setting::Where)?;
            Ok(Some(Arc::new(RowFilter::new(input.schema, &projection.table, condition))))
        };
        let filters = parts.into_iter().zip(self.inputs).zip(&self.catalogue.inputs).map(filter);
        Ok((filters.collect::<Result<_>>()?, Syntax::all_of(rest)))
    }

    /// Without a `crs`, the geometries stay as they are read.
    pub fn finish(
        self,
        right: RightTest,
        crs: Option<&ResultCrs>,
        skips_bad: bool,
    ) -> Result<PlannedResult> {
        let (filters, rest) = self.push_down(right)?;
        let Self { inputs, catalogue, terms, .. } = self;
        let mut gathered = Gathered { catalogue, columns: Vec::new() };
        let (mut grouping, mut columns) = (None, Vec::new());
        if let Some(keys) = &terms.keys {
            grouping = Some(Grouping::new(
                keys.iter().map(|it| gathered.bind(it, Setting::GroupBy)).collect::<Result<_>>()?,
            ));
        }
        for (term, name) in &terms.columns {
            columns.push(match (term, &mut grouping) {
                (Term::Column(origin), None) => gathered.pass_on(*origin, name),
                (_, None) => gathered.bind(term, Setting::Select)?,
                (_, Some(grouping)) => {
                    grouping.adopt(gathered.bind(term, Setting::Select)?).map_err(|stray| {
                        let name = gathered.columns[stray].field.name();
                        Error::Usage(message![
                            Setting::Select,
                            format!(": {name:?} must be in an aggregate, or in "),
                            Setting::GroupBy
                        ])
                    })?
                }
            });
        }
        let condition = rest
            .map(|it| bind::condition(&it, &mut |name| gathered.find(name), Setting::Where))
            .transpose()?;
        let is_computed = grouping.is_some()
            || gathered.columns.len() > columns.len()
            || terms.columns.iter().any(|it| it.0.as_column().is_none());
        let operands = gathered.columns.iter().map(|it| it.is_operand).collect();
        let (mut schema, origins, own_geometry) = gathered.take_columns();
        let projections = gathered.catalogue.inputs;
        let named = Vec::from_iter(inputs.iter().map(|it| it.name).zip(&projections));
        let reprojection = crs
            .map(|it| ResultReprojection::new((&mut schema, &origins), &named, it, skips_bad))
            .transpose()?
            .unwrap_or_default();
        let mut plan = ResultPlan {
            schema: schema.clone(),
            gathered: schema,
            origins,
            operands,
            condition,
            reprojection,
            columns: None,
            grouping,
        };
        if is_computed {
            plan.schema = computed_schema(&plan, &columns, &terms, own_geometry);
            plan.columns = Some(columns);
        }
        Ok(PlannedResult { plan, projections, filters })
    }
}

struct GatheredColumn {
    origin: ColumnOrigin,
    is_operand: bool,
    field: Field,
    geometry: Option<GeometryColumn>,
}

/// The columns that are taken from the inputs: those that are passed on, and the operands.
struct Gathered {
    catalogue: Catalogue,
    columns: Vec<GatheredColumn>,
}

impl Gathered {
    fn add(&mut self, origin: ColumnOrigin, name: &str, is_operand: bool) -> usize {
        let (mut field, geometry) = match origin {
            ColumnOrigin::Input(input, at) if is_operand => {
                self.catalogue.inputs[input].describe_typed(at)
            }
            ColumnOrigin::Input(input, at) => self.catalogue.inputs[input].describe(at),
            ColumnOrigin::Distance => (Field::new("", DataType::Float64, true), None),
        };
        let is_right = origin.input() == Some(1);
        // In GeoJSON it is no longer the member of a feature that it came from.
        if is_right || is_operand || field.name() != name {
            field.metadata_mut().remove(MEMBER_KEY);
        }
        let field = field.clone().with_name(name).with_nullable(is_right || field.is_nullable());
        self.columns.push(GatheredColumn { origin, is_operand, field, geometry });
        self.columns.len() - 1
    }

    fn pass_on(&mut self, origin: ColumnOrigin, name: &str) -> Expression {
        let place = self.add(origin, name, false);
        Expression::column(place, &self.columns[place].field)
    }

    fn operand(&mut self, origin: ColumnOrigin) -> usize {
        let known = self.columns.iter().position(|it| it.is_operand && it.origin == origin);
        let name = self.catalogue.own_name(origin).to_owned();
        known.unwrap_or_else(|| self.add(origin, &name, true))
    }

    fn find(&mut self, name: &[String]) -> Result<Found, String> {
        let (choice, parts) = self.catalogue.find_operand(name)?;
        let (place, is_inferred) = (
            self.operand(choice.origin),
            choice.origin.input().is_some_and(|it| self.catalogue.inputs[it].is_of_text),
        );
        Ok(Found { place, field: self.columns[place].field.clone().into(), is_inferred, parts })
    }

    fn bind(&mut self, term: &Term, setting: Setting) -> Result<Expression> {
        match term {
            Term::Computed(syntax) => {
                bind::expression(syntax, &mut |name| self.find(name), setting)
            }
            Term::Column(origin) => {
                let place = self.operand(*origin);
                Ok(Expression::column(place, &self.columns[place].field))
            }
        }
    }

    /// Adds the columns to their inputs' projections. It also gives the places of the first input's own geometry.
    fn take_columns(&mut self) -> (ResultSchema, Vec<ColumnOrigin>, Vec<usize>) {
        let (columns, inputs) = (std::mem::take(&mut self.columns), &mut self.catalogue.inputs);
        let (table, own) = (&inputs[0].table, ColumnOrigin::Input(0, inputs[0].geometry_column()));
        let is_whole_table = inputs.len() == 1
            && columns
                .iter()
                .map(|it| it.field.name())
                .eq(table.fields().iter().map(|it| it.name()))
            && (0..).zip(&columns).all(|(at, it)| it.origin == ColumnOrigin::Input(0, at));
        // What pandas or Spark noted of a table does not describe other columns.
        let metadata =
            if is_whole_table { table.arrow.metadata().clone() } else { Default::default() };
        let own_geometry =
            Vec::from_iter((0..columns.len()).filter(|&at| columns[at].origin == own));
        let described = columns.iter().map(|it| (it.field.clone(), it.geometry.clone())).collect();
        let mut schema = result_schema(described, &own_geometry, table.covering.as_deref());
        schema.arrow = Arc::new(schema.arrow.as_ref().clone().with_metadata(metadata));
        let take = |it: &GatheredColumn| match it.origin {
            ColumnOrigin::Input(input, at) => ColumnOrigin::Input(input, inputs[input].take(at)),
            ColumnOrigin::Distance => it.origin,
        };
        (schema, columns.iter().map(take).collect(), own_geometry)
    }
}

/// A row's geometry is the first input's own if that is there, and otherwise the first.
fn result_schema(
    columns: Vec<(Field, Option<GeometryColumn>)>,
    own_geometry: &[usize],
    covering: Option<&str>,
) -> ResultSchema {
    let (fields, geometries): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let is_wkb = |at: &usize| geometries[*at].as_ref().is_some_and(|it| it.geoarrow.is_none());
    ResultSchema {
        primary: own_geometry.iter().copied().chain(0..fields.len()).find(is_wkb),
        covering: Some(free_name(covering.unwrap_or("bbox"), &fields)),
        arrow: Arc::new(ArrowSchema::new(fields)),
        geometries,
    }
}

fn computed_schema(
    ResultPlan { gathered, grouping, .. }: &ResultPlan,
    columns: &[Expression],
    terms: &Terms,
    own_geometry: Vec<usize>,
) -> ResultSchema {
    let fields = grouping
        .as_ref()
        .map_or_else(|| gathered.arrow.fields().to_vec(), |it| it.fields(gathered.arrow.fields()));
    let source = |column: &Expression| match grouping {
        Some(grouping) => grouping.keys().get(column.as_column()?)?.as_column(),
        None => column.as_column(),
    };
    let describe = |(column, (_, name)): (&Expression, &(Term, String))| {
        (
            column.field(&fields).as_ref().clone().with_name(name),
            source(column).and_then(|at| gathered.geometries[at].clone()),
        )
    };
    let own = Vec::from_iter(
        (0..columns.len())
            .filter(|&at| source(&columns[at]).is_some_and(|it| own_geometry.contains(&it))),
    );
    result_schema(
        columns.iter().zip(&terms.columns).map(describe).collect(),
        &own,
        gathered.covering.as_deref(),
    )
}
