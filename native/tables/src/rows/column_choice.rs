//! Finds a table's geometry as that of a CSV file is found: by the options, by what the file
//! declares, by the usual names, and last by what the columns hold.

use arrow_array::RecordBatch;
use gridwright_crs::Crs;
use gridwright_geometry::tree::Geometry;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::remedy::geometry_settings;
use gridwright_text::column_options::{ColumnOptions, RecordShape};
use gridwright_text::layout::columns::Columns;
use gridwright_text::layout::names;
use gridwright_text::values::geometry_field;

use super::columns::{geometry_at, srids, texts};
use super::schema::{GeometryColumn, GeometrySource, TableSchema};
use crate::types::carried::{is_bytes, is_text, value_type};

/// A table whose geometry is still to be chosen. Its schema's `further` has every declared column
/// of geometries, and its `source` means nothing yet.
pub(crate) struct Candidates<'a> {
    pub name: &'a str,
    pub table: TableSchema,
    /// The column that the file declares as its geometry.
    pub primary: Option<String>,
    pub first_rows: &'a dyn Fn() -> Result<Option<RecordBatch>>,
}

impl TableSchema {
    /// The same columns, for options that may name another geometry.
    pub(crate) fn with_options(&self, name: &str, options: &ColumnOptions) -> Result<Self> {
        let mut table = self.clone();
        let primary = self.encoded_column().map(|column| self.fields()[column].name().clone());
        table.further.extend(primary.clone().map(|name| (name, self.primary.clone())));
        Candidates { name, table, primary, first_rows: &|| Ok(None) }.choose(options)
    }
}

impl Candidates<'_> {
    pub fn choose(mut self, options: &ColumnOptions) -> Result<TableSchema> {
        let names = self.table.names();
        if let Some(at) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            let problem = format!("it has two columns named {:?}; rename one", names[at]);
            return Err(Error::input(self.name, problem));
        }
        let columns = match options.chosen.is_empty() {
            true => self.find(&names, options.shape)?,
            false => self.resolve(&names, options)?,
        };
        let source = self.source(columns).ok_or_else(|| {
            let held = columns.numbers().iter().map(|&at| &self.table.fields()[at]);
            let held = listed(held.map(|it| format!("{:?} is {}", it.name(), it.data_type())));
            Error::input(self.name, format!("{held}, which gives no geometry; name other columns"))
        })?;
        let declared = match source {
            GeometrySource::Encoded(column) | GeometrySource::Text(column) => {
                self.table.further.remove(&names[column])
            }
            _ => None,
        };
        // Any other column of WKT is carried as the text that it is.
        let is_wkt = |name: &str| {
            self.table.arrow.field_with_name(name).is_ok_and(|it| is_text(it.data_type()))
        };
        self.table.further =
            self.table.further.clone().into_iter().filter(|it| !is_wkt(&it.0)).collect();
        let mut primary = match declared {
            Some(declared) if !declared.crs.is_unknown() => declared,
            declared => {
                self.with_undeclared_crs(declared.unwrap_or_default(), &names, columns, options)?
            }
        };
        primary.crs = options.crs.clone().unwrap_or(primary.crs);
        Ok(TableSchema {
            source,
            primary,
            spans_lines: options.spans_lines,
            encoding: options.encoding,
            ..self.table
        }
        .with_wkb())
    }

    fn resolve(&self, names: &[String], options: &ColumnOptions) -> Result<Columns> {
        let is_there = |columns: &Columns| columns.numbers().iter().all(|&at| at < names.len());
        let columns = options.resolve(names).filter(is_there).ok_or_else(|| {
            let has = listed(names.iter().map(|name| format!("{name:?}")));
            Error::input(
                self.name,
                format!("it lacks one of the columns {:?}; it has {has}", options.chosen),
            )
        })?;
        options.check(&columns).map(|()| columns)
    }

    /// `None` if the columns' types cannot give a geometry.
    fn source(&self, columns: Columns) -> Option<GeometrySource> {
        let field = |column: usize| &self.table.fields()[column];
        let is_number = |&at: &usize| {
            value_type(field(at).data_type()).is_numeric() || is_text(field(at).data_type())
        };
        match columns {
            Columns::Geometry(at) if is_text(field(at).data_type()) => {
                Some(GeometrySource::Text(at))
            }
            Columns::Geometry(at) => (is_bytes(field(at).data_type())
                || self.table.further.contains_key(field(at).name()))
            .then_some(GeometrySource::Encoded(at)),
            Columns::Point(at) => at.iter().all(is_number).then_some(GeometrySource::Point(at)),
            Columns::Box(at) => at.iter().all(is_number).then_some(GeometrySource::Box(at)),
            _ => None,
        }
    }

    fn find(&self, names: &[String], shape: Option<RecordShape>) -> Result<Columns> {
        let named = |is_wanted: &dyn Fn(&String) -> bool| -> Vec<Columns> {
            (0..names.len()).filter(|&at| is_wanted(&names[at])).map(Columns::Geometry).collect()
        };
        let steps: [&dyn Fn() -> Result<Vec<Columns>>; 6] = [
            &|| Ok(named(&|name| Some(name) == self.primary.as_ref())),
            &|| Ok(named(&|name| self.table.further.contains_key(name))),
            &|| Ok(names::geometry_columns(names)),
            &|| Ok(names::coordinate_columns(names)),
            &|| self.holding_geometries(names),
            &|| Ok(names::loose_coordinate_columns(names)),
        ];
        for step in steps {
            let mut found = step()?;
            found.retain(|it| {
                self.source(*it).is_some() && shape.is_none_or(|shape| shape.allows(it))
            });
            match found[..] {
                [] => {}
                [columns] => return Ok(columns),
                _ => {
                    let offers = found.iter().map(|it| it.settings(|at| names[at].clone()));
                    let problem = message![
                        "it has several geometries; choose one of: ",
                        Message::join(offers, "; ")
                    ];
                    return Err(Error::input(self.name, problem));
                }
            }
        }
        let has = listed(names.iter().map(|name| format!("{name:?}")));
        let remedy = message!["; name it with ", geometry_settings()];
        Err(Error::input(self.name, message!["no geometry was found among ", has, remedy]))
    }

    /// That of EWKB or EWKT in the first rows, or what the columns' names say.
    fn with_undeclared_crs(
        &self,
        own: GeometryColumn,
        names: &[String],
        columns: Columns,
        options: &ColumnOptions,
    ) -> Result<GeometryColumn> {
        let Columns::Geometry(column) = columns else {
            return Ok(GeometryColumn { crs: names::crs_of(names, columns), ..own });
        };
        let rows = own.geoarrow.is_none().then(self.first_rows).transpose()?.flatten();
        let srid = rows.and_then(|rows| {
            srids(rows.column_by_name(&names[column])?).into_iter().flatten().next()
        });
        let declared =
            srid.filter(|_| options.crs.is_none()).map_or(Ok(Crs::Unknown), Crs::of_srid);
        let crs =
            Crs::choose(None, declared).map_err(|problem| Error::input(self.name, problem))?;
        Ok(GeometryColumn { crs, srid, ..own })
    }

    fn holding_geometries(&self, names: &[String]) -> Result<Vec<Columns>> {
        let Some(rows) = (self.first_rows)()? else { return Ok(Vec::new()) };
        let holding = (0..names.len()).filter(|&at| first_geometry(&rows, &names[at]).is_some());
        Ok(holding.map(Columns::Geometry).collect())
    }
}

fn first_geometry(rows: &RecordBatch, name: &str) -> Option<Geometry> {
    let column = rows.column_by_name(name)?;
    let text = is_text(column.data_type()).then(|| texts(column).ok()).flatten();
    let geometry = |row| match &text {
        Some(text) => Geometry::of(|it| geometry_field(text.value(row).as_bytes(), it)).ok(),
        None => is_bytes(column.data_type()).then(|| geometry_at(column, None, row).ok())?,
    };
    (0..rows.num_rows()).filter_map(geometry).find(|it| !it.is_null())
}
