//! What the records are: text with a layout, or the rows of a table.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use gridwright_crs::Crs;
use gridwright_records::record_reader::{RecordReader, Spherical};
use gridwright_records::record_syntax::RecordSyntax;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::layout::Layout;
use gridwright_text::record_schema::RecordSchema;
use serde::{Deserialize, Serialize};

use crate::rows::column_types::ColumnTypes;
use crate::rows::schema::TableSchema;

/// What the records are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "a job has only a few")]
pub enum Schema {
    Text(Layout),
    Table(Arc<TableSchema>),
}

impl From<TableSchema> for Schema {
    fn from(table: TableSchema) -> Self {
        Self::Table(Arc::new(table))
    }
}

fn mixed_inputs() -> Error {
    Error::usage("text cannot be mixed with tables, such as Parquet; index them apart")
}

impl Schema {
    /// Whether the records of both can share an index.
    pub fn reads_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => own.reads_like(other),
            (Self::Table(own), Self::Table(other)) => own.difference(other).is_none(),
            _ => false,
        }
    }

    pub fn as_text(&self) -> Result<&Layout> {
        if let Self::Text(layout) = self { Ok(layout) } else { Err(mixed_inputs()) }
    }

    pub fn as_table(&self) -> Result<&TableSchema> {
        if let Self::Table(table) = self { Ok(table) } else { Err(mixed_inputs()) }
    }

    /// How the records are parsed when they are read as text.
    pub fn as_layout(&self) -> Layout {
        match self {
            Self::Text(layout) => layout.clone(),
            Self::Table(table) => table.as_layout(),
        }
    }

    /// The columns of GeoParquet files for these records.
    pub fn as_stored_table(&self, types: &ColumnTypes) -> Result<TableSchema> {
        match self {
            Self::Text(layout) => types.table(layout),
            Self::Table(table) => Ok(table.as_stored()),
        }
    }

    /// `None` unless its records are text that may hold line breaks.
    pub fn record_syntax(&self) -> Option<RecordSyntax> {
        self.as_text().ok()?.record_syntax()
    }

    /// Whether its records may hold line breaks when they are text.
    pub fn spans_lines(&self) -> bool {
        match self {
            Self::Text(layout) => layout.quoting.spans_lines,
            Self::Table(table) => table.spans_lines,
        }
    }

    /// That which the input or the user has named, or which the names of its columns imply.
    pub fn known_crs(&self) -> Crs {
        match self {
            Self::Text(layout) => layout.known_crs(),
            Self::Table(table) => table.primary.crs.clone(),
        }
    }

    /// For records whose values become strings: text must be UTF-8, unless its encoding is known.
    pub fn decoded(self) -> Self {
        if let Self::Text(layout) = self { Self::Text(layout.decoded()) } else { self }
    }

    /// With the encoding and the types that the options name.
    pub fn with_value_options(self, options: &ColumnOptions) -> Result<Self> {
        match self {
            Self::Text(layout) => layout.with_value_options(options).map(Self::Text),
            Self::Table(table) if !options.types.is_empty() || options.spans_lines => {
                Ok(TableSchema {
                    spans_lines: options.spans_lines,
                    ..table.with_types(&options.types)?
                }
                .into())
            }
            table => Ok(table),
        }
    }

    /// Reads its records when they are lines of text.
    pub fn line_reader(&self) -> Box<dyn RecordReader> {
        let reader = self.as_layout().reader();
        if self.has_spherical_edges() { Box::new(Spherical(reader)) } else { reader }
    }

    pub fn has_spherical_edges(&self) -> bool {
        self.as_table().is_ok_and(|it| it.primary.is_spherical)
    }

    pub fn with_crs(mut self, crs: Crs) -> Self {
        match &mut self {
            Self::Text(layout) => layout.crs = Some(crs),
            Self::Table(table) => Arc::make_mut(table).primary.crs = crs,
        }
        self
    }
}

impl Deref for Schema {
    type Target = dyn RecordSchema;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Text(layout) => layout,
            Self::Table(table) => &**table,
        }
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}
