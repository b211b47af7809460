//! Plans the `--where` and the `--select` of a build or an append.

use std::sync::Arc;

use arrow_schema::DataType;
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_sql::syntax::wrong;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::common_table::FileTable;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::results::projection::TextValues;
use gridwright_tables::rows::schema::{GeometrySource, TableSchema};
use gridwright_tables::schema::Schema;

use super::selection::Selection;
use super::settings::BuildSettings;
use super::survey::Survey;
use crate::first_records::TypeFinder;
use crate::matching::Reread;
use crate::result::catalogue::ColumnOrigin;
use crate::result::planning::{PlannedInput, PlannedResult, Planner, RightTest, Wanted};

impl Survey {
    pub(super) fn with_clauses(
        mut self,
        store: &Store,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let clauses = &settings.records.clauses.parse()?;
        if clauses.is_empty() {
            return Ok(self);
        }
        if clauses.is_grouped() {
            return Err(wrong(
                Setting::Select,
                "a build keeps each record, and so takes no aggregate; use `query`",
            ));
        }
        let (format, target) = (
            settings.format.unwrap_or(self.schema.usual_format()),
            settings.records.expected.as_ref(),
        );
        let keeps_digits = format.stores_text()
            && self.schema.as_text().is_ok_and(|it| it.has_plain_numbers() && it.is_plain_csv());
        let wanted = match clauses.select {
            None => Wanted::Count,
            Some(_) => Wanted::Rows(
                if keeps_digits { TextValues::Verbatim } else { TextValues::Typed },
                None,
            ),
        };
        if let (Some(_), Schema::Text(layout)) = (&clauses.select, &self.schema) {
            let crs = layout
                .crs
                .clone()
                .or(target.map(|it| it.crs.clone()))
                .unwrap_or(layout.known_crs());
            self.schema = self.schema.with_crs(crs).read_for(wanted.text_values(clauses));
        }
        let (name, is_reprojected) =
            ("the input", self.splits.iter().any(|it| it.file.crs.reprojection.is_some()));
        // A row that is filtered out need not fit the types which earlier rows have given an index.
        let mut tested = self.schema.clone();
        if let Schema::Text(layout) = &mut tested {
            layout.types.retain(|it| !it.is_inferred);
        }
        let options = ReadOptions {
            escape_check: self.escape_check,
            ..ReadOptions::new(&tested, self.policy)
        };
        let input = Reread { store, name, splits: &self.splits, options };
        let finder = TypeFinder {
            input,
            has_condition: clauses.condition.is_some(),
            threads: settings.threads,
            progress,
        };
        let inputs = [PlannedInput { name, schema: &tested, is_reprojected }];
        let mut planner =
            Planner::new(&inputs, false, clauses, &wanted, &mut |_, of_all| finder.find(of_all))?;
        let source = clauses
            .select
            .as_ref()
            .map(|_| geometry_source(&mut planner, format.stores_text() && !is_reprojected))
            .transpose()?;
        let inferred = inferred_columns(&planner);
        let PlannedResult { plan: result, mut projections, mut filters } =
            planner.finish(RightTest::USUAL, None, false)?;
        self.filter = filters.remove(0);
        let (Some(source), projection) = (source, projections.remove(0)) else { return Ok(self) };

        let mut table = TableSchema::of_result(&result.schema, source, &projection.table);
        let may_have_line_breaks = self.schema.spans_lines() || self.schema.as_table().is_ok();
        table.spans_lines = format.stores_text()
            && format.is_for_other_tools()
            && may_have_line_breaks
            && target.is_none_or(|it| it.schema.spans_lines());
        let (table, order) = match target {
            Some(target) => as_appended(table, &inferred, target)?,
            None => (table, (0..result.schema.arrow.fields().len()).map(Some).collect()),
        };
        self.schema = projection.narrowed(&self.schema);
        self.selection = Some(Selection {
            input: self.schema.clone(),
            projection,
            result,
            table: Arc::new(table),
            order,
        });
        Ok(self)
    }
}

/// Lines that keep the columns of their coordinates need no other for the geometry.
fn geometry_source(planner: &mut Planner, may_be_coordinates: bool) -> Result<GeometrySource> {
    let Planner { catalogue, terms, .. } = planner;
    catalogue.inputs[0].needs_wkb = true;
    let (input, own) = (&catalogue.inputs[0], |at| ColumnOrigin::Input(0, at));
    let geometry = own(input.geometry_column());
    let sources: Option<Vec<usize>> =
        input.made_from.iter().map(|&at| terms.place_of(own(at))).collect();
    match sources.as_deref().filter(|_| may_be_coordinates && terms.place_of(geometry).is_none()) {
        Some(&[x, y]) => return Ok(GeometrySource::Point([x, y])),
        Some(&[x1, y1, x2, y2]) => return Ok(GeometrySource::Box([x1, y1, x2, y2])),
        _ => terms.add_geometry(catalogue)?,
    }
    let problem = || {
        wrong(
            Setting::Select,
            format!("an index needs its geometry; add {:?}", catalogue.own_name(geometry)),
        )
    };
    terms.place_of(geometry).map(GeometrySource::Encoded).ok_or_else(problem)
}

/// The selected columns that have their types only from their text, each with whether that has no values.
fn inferred_columns(Planner { catalogue, terms, types, .. }: &Planner) -> Vec<(usize, bool)> {
    let input = &catalogue.inputs[0];
    let inferred = |(place, origin)| match origin {
        Some(ColumnOrigin::Input(_, at)) if input.is_of_text && !input.is_geometry(at) => {
            Some((place, types[0].lacks_values(at, &input.table.fields()[at])))
        }
        _ => None,
    };
    terms.columns.iter().map(|it| it.0.as_column()).enumerate().filter_map(inferred).collect()
}

/// The table that the index has once these rows are in it, and for each of its columns the place of the selected one.
fn as_appended(
    mut table: TableSchema,
    inferred: &[(usize, bool)],
    target: &AppendTarget,
) -> Result<(TableSchema, Vec<Option<usize>>)> {
    let stored = target.schema.as_table().ok();
    for &(place, lacks_values) in inferred {
        let field = table.fields()[place].clone();
        // One day's codes may all happen to be numbers.
        let fits = |it: &&DataType| {
            lacks_values || field.data_type().is_integer() && **it == DataType::Utf8
        };
        if let Some(wanted) = stored
            .and_then(|it| it.fields().find(field.name()))
            .map(|it| it.1.data_type())
            .filter(fits)
        {
            table = table.with_type(place, wanted);
        }
    }
    let mut own = FileTable::new("the selection", table);
    stored.map(|it| own.name_geometry_as(it));
    let table = target.reading_tables(std::slice::from_ref(&own), &[])?;
    let order = table.names().iter().map(|name| Some(own.table.fields().find(name)?.0)).collect();
    Ok((table, order))
}
