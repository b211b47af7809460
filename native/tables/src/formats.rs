//! The list of formats. Each is one folder, and this is the only other file that names them.

use std::fmt;
use std::ops::Deref;

use gridwright_records::batch::SetAside;
use gridwright_records::block::Destination;
use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::{RecordForm, Source};
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::file_start::FileStart;
use gridwright_text::layout::Layout;
use gridwright_text::source;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cell_format::CellFormat;
use crate::input::{InputFile, ReadOptions, TableFormat};
pub use crate::parquet::edit::{Edit, lists_any_of};
use crate::results::sink::SinkFormat;
use crate::results::text_sinks;
use crate::row_filter::RowFilter;
use crate::rows::column_types::ColumnTypes;
use crate::schema::Schema;
use crate::text_input::for_text;
use crate::types::facts::Facts;
use crate::{arrow, csv, flatgeobuf, geopackage, parquet, shapefile, spatialhadoop};

pub(crate) const TEXT: Format = Format(&spatialhadoop::TextFormat);

pub(crate) const CSV: Format = Format(&csv::CsvFormat);

pub(crate) const PARQUET: Format = Format(&parquet::ParquetFormat);

/// What `--format` offers. The first is that of an index which names none.
pub const FORMATS: [Format; 3] = [TEXT, CSV, PARQUET];

/// The inputs other than text.
const TABLES: [TableFormat; 5] =
    [shapefile::TABLE, parquet::TABLE, geopackage::TABLE, flatgeobuf::TABLE, arrow::TABLE];

/// What `--output` offers.
pub static SINKS: [SinkFormat; 5] = [
    parquet::sink::SINK,
    text_sinks::CSV,
    text_sinks::GEOJSON,
    arrow::sink::FILE,
    arrow::sink::STREAM,
];

pub fn sink_for(extension: &str) -> Option<&'static SinkFormat> {
    SINKS.iter().find(|it| it.extension.eq_ignore_ascii_case(extension))
}

/// One of `FORMATS`, as a plain value that is saved by its name.
#[derive(Clone, Copy)]
pub struct Format(pub(crate) &'static dyn CellFormat);

impl Format {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// What a source is to give for it.
    pub fn record_form(&self, schema: &Schema) -> RecordForm {
        match self.stores_text() {
            true if self.is_for_other_tools() && schema.spans_lines() => RecordForm::Csv,
            true => RecordForm::Line,
            false => RecordForm::Row,
        }
    }

    /// The lowest `format` number whose readers understand such records in it.
    pub fn version_for(&self, schema: Option<&Schema>) -> u32 {
        self.format_version().max(schema.map_or(0, Schema::format_version))
    }

    /// The schema to read an input with for it. Stored lines keep their bytes, and so gain no columns.
    pub fn input_schema(&self, surveyed: Schema) -> Schema {
        match surveyed {
            Schema::Text(layout) if self.stores_text() => {
                let keys = layout.folder_columns.as_ref().map(|it| it.keys.clone());
                Schema::Text(Layout {
                    omitted_keys: keys.unwrap_or_default(),
                    ..layout.without_folder_columns()
                })
            }
            other => other.decoded(),
        }
    }

    /// The schema of the records that an input's source gives for it.
    pub fn shuffled_schema(&self, input: &Schema) -> Schema {
        if self.stores_text() { Schema::Text(input.as_layout()) } else { input.clone() }
    }

    /// The schema of its files, once the mappers have reported the `types` in their text.
    pub fn stored_schema(&self, shuffled: &Schema, types: &ColumnTypes) -> Result<Schema> {
        if self.stores_text() {
            Ok(shuffled.clone())
        } else {
            Ok(shuffled.as_stored_table(types)?.into())
        }
    }

    pub fn destination(&self, reason: SetAside) -> Destination {
        match reason {
            SetAside::NoGeometry if self.is_for_other_tools() => Destination::Unplaced,
            SetAside::NoGeometry | SetAside::Malformed => Destination::Skipped,
        }
    }
}

impl Default for Format {
    fn default() -> Self {
        FORMATS[0]
    }
}

impl Deref for Format {
    type Target = dyn CellFormat;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = FORMATS.into_iter().find(|format| format.name() == name);
        found.ok_or_else(|| serde::de::Error::custom(format!("unknown data format {name:?}")))
    }
}

impl Schema {
    /// The format of their index, unless the user chooses.
    pub fn usual_format(&self) -> Format {
        match self {
            Self::Table(_) => PARQUET,
            _ if self.spans_lines() => CSV,
            _ => TEXT,
        }
    }

    /// The lowest `format` number whose readers find its geometries.
    pub fn format_version(&self) -> u32 {
        match self {
            Self::Text(layout) if !layout.is_of_first_release() => CSV.format_version(),
            _ => self.usual_format().format_version(),
        }
    }
}

/// Looks at the start of a user's file, with the source for its kind.
pub fn inspect(
    store: &Store,
    file: &UserFile,
    columns: &ColumnOptions,
    policy: RecordPolicy,
) -> Result<Box<dyn InputFile>> {
    for format in &TABLES {
        if (format.is_named)(store, file)? {
            return (format.inspect)(store, file, columns);
        }
    }
    let start = FileStart::read(store, file, columns, policy)?;
    match TABLES.iter().find(|format| (format.has_magic)(start.first_bytes())) {
        Some(format) if start.is_plain_file() => (format.inspect)(store, file, columns),
        Some(format) => {
            let problem = "which is not read from its start to its end; save it as a file that is not compressed";
            Err(Error::input(file.name(), format!("it is {}, {problem}", format.title)))
        }
        None => Ok(Box::new(start)),
    }
}

fn format_of(framing: &TableFraming) -> Option<&'static TableFormat> {
    TABLES.iter().find(|format| format.name == framing.table)
}

pub fn open_source(open: OpenSplit, options: ReadOptions) -> Result<Box<dyn Source>> {
    let split = open.split;
    match &split.framing {
        Framing::Text(framing) => source::open(
            open,
            *framing,
            for_text(options)?,
            options.filter.and_then(RowFilter::for_lines),
        ),
        Framing::Table(framing) => {
            let unknown = || {
                Error::input(
                    &split.path,
                    format!("its split has the unknown format {:?}", framing.table),
                )
            };
            (format_of(framing).ok_or_else(unknown)?.open)(open, framing, options)
        }
    }
}

/// What the footer of an index's file shows of its columns.
pub fn facts_of_stored(open: OpenSplit) -> Result<Facts> {
    parquet::facts_of_stored(open)
}

/// Whether its file comes as many splits, so that a sample may read only some of them.
pub fn is_row_group(split: &FileSplit) -> bool {
    matches!(&split.framing, Framing::Table(framing) if format_of(framing).is_some_and(|it| it.has_row_groups))
}
