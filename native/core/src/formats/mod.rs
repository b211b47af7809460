//! Sources, which turn input into batches, and cell formats, which turn batches into one file and
//! back. Nothing here knows a plan or a version.
//!
//! Each format is one folder. This file is the only other that names them.

pub(crate) mod appending;
mod archive;
pub(crate) mod batch;
pub(crate) mod block;
pub(crate) mod cell_format;
pub(crate) mod codec;
pub(crate) mod columns;
pub(crate) mod crs;
mod csv;
pub(crate) mod other_formats;
pub(crate) mod parquet;
pub(crate) mod policy;
pub(crate) mod results;
pub(crate) mod rows;
pub(crate) mod schema;
pub(crate) mod shapefile;
pub(crate) mod source;
pub(crate) mod text;

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::cell_format::Format;
use self::columns::ColumnOptions;
use self::crs::Crs;
use self::parquet::input::{self as parquet_input, ParquetInput};
use self::parquet::read::ParquetFraming;
use self::policy::RecordPolicy;
use self::results::sink::SinkFormat;
use self::rows::column_types::ColumnTypes;
use self::rows::schema::TableSchema;
use self::schema::RecordSchema;
use self::shapefile::{ShapefileFraming, ShapefileInput};
use self::source::{FileFraming, InputFile, UserFile};
use self::text::file_start::FileStart;
use self::text::framing::TextFraming;
use self::text::layout::Layout;
use self::text::quoting::RecordSyntax;
use crate::error::{Error, Result};
use crate::storage::store::Store;

const TEXT: Format = Format(&text::cell_format::TextFormat);
const CSV: Format = Format(&csv::CsvFormat);
const PARQUET: Format = Format(&parquet::ParquetFormat);

/// What `--format` offers. The first is that of an index which names none.
pub(crate) const FORMATS: [Format; 3] = [TEXT, CSV, PARQUET];

/// What `--output` offers.
pub(crate) const SINKS: [SinkFormat; 3] =
    [parquet::sink::SINK, results::text_sinks::CSV, results::text_sinks::GEOJSON];

/// What the records are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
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
    Error::Usage("text cannot be mixed with Parquet or Shapefiles; index them apart".into())
}

impl Schema {
    pub(crate) fn as_text(&self) -> Result<&Layout> {
        if let Self::Text(layout) = self { Ok(layout) } else { Err(mixed_inputs()) }
    }

    pub(crate) fn as_table(&self) -> Result<&TableSchema> {
        if let Self::Table(table) = self { Ok(table) } else { Err(mixed_inputs()) }
    }

    /// How the records are parsed when they are read as text.
    pub(crate) fn as_layout(&self) -> Layout {
        match self {
            Self::Text(layout) => layout.clone(),
            Self::Table(table) => table.as_layout(),
        }
    }

    /// The columns of GeoParquet files for these records.
    pub(crate) fn as_stored_table(&self, types: &ColumnTypes) -> Result<TableSchema> {
        match self {
            Self::Text(layout) => types.table(layout),
            Self::Table(table) => Ok(table.as_stored()),
        }
    }

    /// The format of their index, unless the user chooses.
    pub(crate) fn usual_format(&self) -> Format {
        match self {
            Self::Table(_) => PARQUET,
            _ if self.spans_lines() => CSV,
            _ => TEXT,
        }
    }

    /// The lowest `format` number whose readers find its geometries.
    pub(crate) fn format_version(&self) -> u32 {
        match self {
            Self::Text(layout) if !layout.is_of_first_release() => CSV.format_version(),
            _ => self.usual_format().format_version(),
        }
    }

    /// `None` unless its records are text that may hold line breaks.
    pub(crate) fn record_syntax(&self) -> Option<RecordSyntax> {
        self.as_text().ok()?.record_syntax()
    }

    pub(crate) fn spans_lines(&self) -> bool {
        self.record_syntax().is_some()
    }

    /// That which the input or the user has named, or which the names of its columns imply.
    pub(crate) fn known_crs(&self) -> Crs {
        match self {
            Self::Text(layout) => layout.crs.clone().unwrap_or_else(|| layout.implied_crs()),
            Self::Table(table) => table.primary.crs.clone(),
        }
    }

    pub(crate) fn with_crs(mut self, crs: Crs) -> Self {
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

/// How the records are found in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Framing {
    Text(TextFraming),
    Parquet(ParquetFraming),
    Shapefile(ShapefileFraming),
}

impl Deref for Framing {
    type Target = dyn FileFraming;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Text(framing) => framing,
            Self::Parquet(framing) => framing,
            Self::Shapefile(framing) => framing,
        }
    }
}

/// Looks at the start of a user's file, with the source for its kind.
pub(crate) fn inspect(
    store: &Store,
    file: &UserFile,
    columns: &ColumnOptions,
    policy: RecordPolicy,
) -> Result<Box<dyn InputFile>> {
    if shapefile::is_input(store, file)? {
        return Ok(Box::new(ShapefileInput::open(store, file)?));
    }
    let parquet = || Ok(Box::new(ParquetInput::open(store, file)?) as Box<dyn InputFile>);
    if parquet_input::has_extension(&file.path) {
        return parquet();
    }
    match FileStart::read(store, file, columns, policy)? {
        start if parquet_input::has_magic(start.first_bytes()) => parquet(),
        start => Ok(Box::new(start)),
    }
}
