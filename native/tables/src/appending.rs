//! Whether input may join the records of an index, and the schema that it is then read with.

use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::{AxisOrder, ColumnOptions, RecordShape, Thousands};
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;

use crate::input::InputFile;
use crate::rows::column_types::ColumnTypes;
use crate::rows::field_marks::is_json_column;
use crate::rows::schema::{GeometrySource, TableSchema};
use crate::schema::Schema;

/// The schema of the index that is appended to.
#[derive(Debug, Clone)]
pub struct AppendTarget {
    /// What messages call the index.
    pub name: String,
    pub schema: Schema,
}

impl AppendTarget {
    /// That of the text which it holds, or was made from.
    fn layout(&self) -> Option<&Layout> {
        match &self.schema {
            Schema::Text(layout) => Some(layout),
            Schema::Table(table) => table.text_input.as_ref(),
        }
    }

    pub fn refusal(&self, name: &str, difference: impl std::fmt::Display) -> Error {
        Error::input(
            name,
            format!("it differs from {}: {difference}. Convert it, or index it apart", self.name),
        )
    }

    /// A file's own schema. Unless the options say otherwise, its geometry is sought where the index has it.
    pub fn detect(&self, file: &dyn InputFile, options: &ColumnOptions) -> Result<Schema> {
        if !options.chosen.is_empty() || options.shape.is_some() {
            return file.detect_schema(options);
        }
        if let Schema::Table(table) = &self.schema {
            let chosen = table
                .source_columns()
                .iter()
                .map(|&at| table.fields()[at].name().clone())
                .collect();
            if let Ok(own @ Schema::Table(_)) =
                file.detect_schema(&ColumnOptions { chosen, ..options.clone() })
            {
                return Ok(own);
            }
        }
        let layout = self.layout().cloned().unwrap_or_else(|| self.schema.as_layout());
        let (names, columns) = layout.named_columns();
        let choosing = |chosen: Vec<String>| ColumnOptions {
            chosen,
            pair: match columns {
                Columns::LatLon(_) => Some(AxisOrder::LatLon),
                Columns::LonLat(_) => Some(AxisOrder::LonLat),
                _ => None,
            },
            shape: (columns == Columns::Polygon).then_some(RecordShape::Polygon),
            no_quotes: options.no_quotes || !layout.quotes,
            thousands: layout.thousands.map_or(Thousands::None, Thousands::Mark),
            ..options.clone()
        };
        let own_names: Option<Vec<String>> =
            columns.numbers().iter().map(|&at| names.get(at).cloned()).collect();
        let by_name = own_names.map(|names| file.detect_schema(&choosing(names)));
        // A header with other names is found, so that the refusal can show them.
        let has_names = |it: &Schema| {
            it.header().is_some() && layout.header.is_some()
                || it.as_text().is_ok_and(|it| it.columns == Columns::GeoJson)
        };
        let found = by_name.and_then(Result::ok).or_else(|| {
            file.detect_schema(options).ok().filter(|it| has_names(it) || it.as_table().is_ok())
        });
        found.map_or_else(
            || {
                file.detect_schema(&choosing(
                    columns.numbers().iter().map(usize::to_string).collect(),
                ))
            },
            Ok,
        )
    }

    /// The schema to read the input called `name` with, whose own is `own`.
    pub fn reading(&self, name: &str, own: Schema) -> Result<Schema> {
        let reading = match (own, self.layout(), &self.schema) {
            (Schema::Text(own), Some(layout), _) => layout.widened_by(&own).map(Schema::Text),
            (Schema::Text(_), None, _) => {
                Err("this is text, and that was built from a table".into())
            }
            (Schema::Table(own), _, Schema::Table(table)) => {
                let own = own.in_order_of(table);
                table.widened_for(&own.as_stored()).map(|_| own.into())
            }
            (Schema::Table(own), _, Schema::Text(layout)) => {
                layout.widened_by(&own.as_layout()).map(|_| Schema::Table(own))
            }
        };
        reading.map_err(|difference| self.refusal(name, difference))
    }

    /// What a mapper starts from, so that text gets the types which the index has.
    pub fn column_types(&self) -> ColumnTypes {
        self.schema.as_table().map_or_else(|_| ColumnTypes::default(), ColumnTypes::of)
    }
}

impl Schema {
    /// That of an index once files with the `appended` one are added, or else how that differs.
    pub fn widened_for(&self, appended: &Self) -> Result<Self, String> {
        match (self, appended) {
            (Self::Text(own), Self::Text(other)) => own.widened_by(other).map(Self::Text),
            (Self::Table(own), Self::Table(other)) => own.widened_for(other).map(Into::into),
            _ => Err("one is text, and the other a table".into()),
        }
    }
}

impl TableSchema {
    fn widened_for(&self, appended: &Self) -> Result<Self, String> {
        let is_json = |table: &Self, name: &str| {
            table.fields().find(name).is_some_and(|(_, it)| is_json_column(it))
        };
        let mixed = || {
            let name = self
                .names()
                .into_iter()
                .find(|name| is_json(self, name) != is_json(appended, name))?;
            Some(format!("the column {name:?} holds JSON of several types in only one of them"))
        };
        appended
            .difference(self)
            .or_else(mixed)
            .map_or_else(|| Ok(self.clone().widened_by(appended)), Err)
    }

    /// The same columns, in the order that `stored` has them in.
    fn in_order_of(&self, stored: &Self) -> Self {
        let mut order: Vec<usize> = (0..self.fields().len()).collect();
        order.sort_by_key(|&at| {
            stored.fields().find(self.fields()[at].name()).map_or(usize::MAX, |it| it.0)
        });
        let moved = |column: usize| order.iter().position(|&at| at == column).unwrap_or(column);
        let source = match self.source {
            GeometrySource::Encoded(it) => GeometrySource::Encoded(moved(it)),
            GeometrySource::Text(it) => GeometrySource::Text(moved(it)),
            GeometrySource::Point(columns) => GeometrySource::Point(columns.map(moved)),
            GeometrySource::Box(columns) => GeometrySource::Box(columns.map(moved)),
        };
        let fields = order.iter().map(|&at| self.fields()[at].as_ref().clone()).collect();
        Self { source, covering: stored.covering.clone(), ..self.clone() }.with_fields(fields)
    }
}
