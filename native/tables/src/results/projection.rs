//! Which columns a result takes from one input, and in which form its records are read for that.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_schema::{DataType, Field};
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::excerpt;
use gridwright_sql::evaluate::Failure;
use gridwright_text::coordinates::ungrouped;
use gridwright_text::layout::columns::Columns;
use serde::{Deserialize, Serialize};

use crate::rows::field_marks::RAW_TEXT_KEY;
use crate::rows::result_schema::ResultSchema;
use crate::rows::schema::{GeometryColumn, GeometrySource, TableSchema};
use crate::schema::Schema;
use crate::types::carried::plain_type;
use crate::types::parse;
use crate::types::value_types::type_name;

/// What the values of delimited text become.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextValues {
    /// They get the types that all of them allow, which takes a pass of its own.
    Typed,
    /// They keep their digits, for a result that is text too.
    Verbatim,
}

impl Schema {
    /// Whether only all the records together show which columns there are, and their types.
    pub(crate) fn has_open_columns(&self) -> bool {
        matches!(self, Self::Text(it) if matches!(it.columns, Columns::GeoJson | Columns::Polygon))
    }

    /// That which its records are read with for a result of such values.
    pub fn read_for(self, values: TextValues) -> Self {
        if self.needs_types_for(values) { self.decoded() } else { self }
    }

    /// Whether every record must be seen before a result of such values can begin.
    pub fn needs_types_for(&self, values: TextValues) -> bool {
        self.has_open_columns() || self.as_text().is_ok() && values == TextValues::Typed
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Projection {
    /// All the input's columns, as they would be stored.
    pub table: TableSchema,
    /// How many of those the input has itself. A geometry that is made from others comes last.
    own_columns: usize,
    /// The column of WKT that a table's geometry is made from.
    geometry_text: Option<usize>,
    /// The columns that such a geometry is made from, if they are known.
    pub made_from: Vec<usize>,
    /// Whether its columns have their types only from their values.
    pub is_of_text: bool,
    /// The mark between the thousands of its coordinates.
    pub(crate) thousands: Option<char>,
    values: TextValues,
    pub(crate) is_verbatim: bool,
    /// Those that the result takes, each once.
    pub columns: Vec<usize>,
    /// Whether a table's records hold all their values, which then rank those that are equally near.
    pub has_whole_rows: bool,
    /// Whether the result has its geometry in another CRS, and so needs more than the text of it.
    pub is_reprojected: bool,
    /// Whether the result has no use for the text of its geometry.
    pub needs_wkb: bool,
    /// Whether its columns are only tested, so that one which it lacks is not lost.
    pub(crate) is_of_filter: bool,
}

impl Projection {
    /// It has no columns yet.
    pub fn new(schema: &Schema, table: TableSchema, values: TextValues) -> Self {
        let (is_made, geometry_text) = match schema {
            Schema::Text(layout) => (layout.named_columns().1.are_coordinates(), None),
            Schema::Table(own) => match own.source {
                GeometrySource::Text(column) => (true, Some(column)),
                _ => (own.encoded_column().is_none(), None),
            },
        };
        let (made_from, layout) = match schema {
            Schema::Text(layout) => (layout.columns.numbers(), Some(layout)),
            Schema::Table(own) => (own.source_columns(), None),
        };
        Self {
            made_from: if is_made { made_from.into() } else { Vec::new() },
            is_of_text: layout.is_some(),
            thousands: layout.and_then(|it| it.thousands),
            needs_wkb: false,
            is_of_filter: false,
            own_columns: table.fields().len() - usize::from(is_made),
            table,
            geometry_text,
            values,
            is_verbatim: schema.as_text().is_ok() && !schema.needs_types_for(values),
            columns: Vec::new(),
            has_whole_rows: false,
            is_reprojected: false,
        }
    }

    pub fn geometry_column(&self) -> usize {
        self.table.source_columns()[0]
    }

    /// Whether the column is the geometry, or the same again as text.
    pub fn is_geometry(&self, column: usize) -> bool {
        column == self.geometry_column() || Some(column) == self.geometry_text
    }

    pub(crate) fn own_columns(&self) -> usize {
        self.own_columns
    }

    /// What `*` stands for. Text has no use for a geometry that repeats its coordinates.
    pub fn usual_columns(&self) -> std::ops::Range<usize> {
        0..if self.values == TextValues::Verbatim && !self.is_reprojected {
            self.own_columns
        } else {
            self.table.fields().len()
        }
    }

    /// Adds a column unless it is there, and gives its place among the `columns`.
    pub fn take(&mut self, column: usize) -> usize {
        self.columns.iter().position(|&it| it == column).unwrap_or_else(|| {
            self.columns.push(column);
            self.columns.len() - 1
        })
    }

    pub(crate) fn is_kept_as_text(&self, column: usize) -> bool {
        self.is_verbatim
            && column < self.own_columns
            && !((self.is_reprojected || self.needs_wkb) && column == self.geometry_column())
    }

    /// A column as the result has it.
    pub fn describe(&self, column: usize) -> (Field, Option<GeometryColumn>) {
        let field = &self.table.fields()[column];
        if self.is_kept_as_text(column) {
            let metadata = HashMap::from([(RAW_TEXT_KEY.into(), "true".into())]);
            return (
                Field::new(field.name(), DataType::Binary, true).with_metadata(metadata),
                None,
            );
        }
        self.describe_typed(column)
    }

    /// The type that a `Decoder` gives for one of its `columns`, by its place among them.
    pub fn plain_type(&self, place: usize) -> DataType {
        plain_type(self.describe(self.columns[place]).0.data_type())
    }

    /// A column as an expression has it.
    pub fn describe_typed(&self, column: usize) -> (Field, Option<GeometryColumn>) {
        let field = self.table.fields()[column].as_ref().clone();
        match column == self.geometry_column() {
            true => (field, Some(self.table.primary.clone())),
            false => (field.clone(), self.table.further.get(field.name()).cloned()),
        }
    }

    /// From the values that a `Decoder` gives for a column to those that `describe_typed` says.
    pub fn typed(&self, column: usize, values: &ArrayRef) -> Result<ArrayRef, Failure> {
        let (field, Some(texts)) = (
            &self.table.fields()[column],
            values.as_binary_opt::<i32>().filter(|_| self.is_kept_as_text(column)),
        ) else {
            return Ok(values.clone());
        };
        let parse = |texts: &BinaryArray| match self
            .thousands
            .filter(|_| self.made_from.contains(&column))
        {
            Some(mark) => {
                let plain = Vec::from_iter(texts.iter().map(|it| Some(ungrouped(it?, mark as u8))));
                parse::column(field.data_type(), plain.iter().map(Option::as_deref))
            }
            None => parse::column(field.data_type(), texts.iter()),
        };
        parse(texts).map_err(|_| {
            let row = (0..texts.len()).find(|&row| parse(&texts.slice(row, 1)).is_err()).unwrap_or(0);
            let (name, value) = (field.name(), excerpt(texts.value(row)));
            let problem = match str::from_utf8(texts.value(row)) {
                Ok(_) => format!("the column {name:?} is of the type {}, and cannot hold {value:?}", type_name(field.data_type())),
                Err(_) => format!("the column {name:?} has {value:?}, which is not UTF-8; name the file's encoding"),
            };
            Failure { row, problem, probe: None }
        })
    }

    /// The result of just its columns, under their own names.
    pub fn result_schema(&self) -> ResultSchema {
        let (fields, geometries): (Vec<_>, _) =
            self.columns.iter().map(|&at| self.describe(at)).unzip();
        let primary = self.columns.iter().position(|&at| at == self.geometry_column());
        ResultSchema {
            arrow: arrow_schema::Schema::new(fields).into(),
            geometries,
            primary,
            covering: None,
        }
    }

    pub fn form(&self, schema: &Schema) -> RecordForm {
        match schema {
            _ if self.columns.is_empty() => RecordForm::Geometry,
            Schema::Table(_) if !self.has_whole_rows => RecordForm::Numbered,
            _ => RecordForm::Row,
        }
    }

    /// The schema to read the input with. It spares a table the columns that nobody wants.
    pub fn narrowed(&self, schema: &Schema) -> Schema {
        match schema {
            Schema::Table(table) if self.form(schema) != RecordForm::Row => {
                table.narrowed_to(&self.columns).into()
            }
            _ => schema.clone(),
        }
    }
}
