//! From one cell's records to a file, and back.

use std::fmt;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::batch::SetAside;
use super::block::Destination;
use super::codec::Codec;
use super::columns::ColumnOptions;
use super::rows::column_types::ColumnTypes;
use super::source::{FileSplit, RecordForm};
use super::{FORMATS, Schema};
use crate::cells::sindex::Sindex;
use crate::error::Result;
use crate::geometry::rect::Rect;
use crate::storage::reader::Reader;

/// A kind of data file.
pub trait CellFormat: Sync + std::panic::RefUnwindSafe {
    /// Its word for `--format`.
    fn name(&self) -> &'static str;

    /// What `--help` says of it.
    fn description(&self) -> &'static str;

    /// The lowest `format` number whose readers understand it.
    fn format_version(&self) -> u32;

    /// Every extension that `encoding` may give.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether its records are lines, and not rows.
    fn stores_text(&self) -> bool;

    /// The kind of index that it builds when asked for this one, if it can.
    fn kind_for(&self, sindex: Sindex) -> Result<Sindex>;

    /// The codec that it uses. `None` leaves that to the job.
    fn codec_for(&self, chosen: Option<Codec>) -> Result<Option<Codec>> {
        Ok(chosen)
    }

    /// Whether other tools read the directory as a table. They must then see every row, so those
    /// that have no geometry go to a visible file.
    fn is_for_other_tools(&self) -> bool;

    /// A writer that is given no plan learns its schema only from its records.
    fn encoding(&self, sindex: Sindex, schema: Option<&Schema>) -> Result<Encoding>;

    /// Where a file's records are. It fails if the file cannot have the size that it has.
    fn split(&self, file: &StoredFile, schema: Option<&Schema>) -> Result<FileSplit>;

    /// Checks what a file holds besides records. The checker is then shown each of them.
    /// `open` gives the file decoded.
    fn checker(
        &self,
        split: &FileSplit,
        open: &dyn Fn() -> Result<Reader>,
        schema: &Schema,
    ) -> Result<Option<Box<dyn RecordChecker>>>;

    /// The schema of stored records that have none, or under other columns than the `saved` ones.
    fn detect_schema(
        &self,
        name: &str,
        records: &[Vec<u8>],
        saved: Option<&Schema>,
        options: &ColumnOptions,
    ) -> Result<Schema>;
}

/// A file in an index.
pub struct StoredFile {
    pub path: String,
    pub size: u64,
    /// The master's size: the bytes of its records, or its own if the format compresses itself.
    pub record_bytes: u64,
}

pub struct Encoding {
    /// A codec's own follows it.
    pub extension: &'static str,
    pub body: FileBody,
    /// Whether the codec works inside the file, and so adds no extension.
    pub compresses_itself: bool,
}

pub enum FileBody {
    /// These bytes, and then the blocks as they come.
    Appended { header: Vec<u8> },
    /// The blocks wait until their cell closes, and are then arranged.
    Packed {
        new_packer: fn() -> Box<dyn Packer>,
        /// Whether one file can take so many records and bytes, within so much memory.
        fits: fn(u64, u64, usize) -> bool,
    },
}

/// The blocks of one file, one after another.
pub struct CellRecords<'a> {
    pub bytes: &'a mut dyn Read,
    pub size: usize,
    /// Closed.
    pub bounds: Rect,
    /// That which the records were read under.
    pub schema: &'a Schema,
    /// That of the file.
    pub stored: &'a Schema,
    /// For a format that compresses itself.
    pub codec: Codec,
    pub memory: usize,
    pub spill_dir: &'a Path,
}

/// Arranges one file at a time. It may keep its buffers for the next.
pub trait Packer: Send {
    fn pack(&mut self, path: &str, records: CellRecords) -> Result<()>;

    /// Called again if a storage needs another try.
    fn write(&self, file: &mut (dyn Write + Send)) -> io::Result<()>;
}

/// Holds a file's records to what the rest of the file says about them.
pub trait RecordChecker {
    /// Takes the next record's size and box, and says what is wrong with it.
    fn check(&mut self, size: usize, bounds: &Rect) -> Result<(), &'static str>;

    /// How many records the file says that it has.
    fn records(&self) -> u64;
}

/// One of `FORMATS`, as a plain value that is saved by its name.
#[derive(Clone, Copy)]
pub struct Format(pub(super) &'static dyn CellFormat);

impl Format {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// What a source is to give for it.
    pub(crate) fn record_form(&self, schema: &Schema) -> RecordForm {
        match self.stores_text() {
            true if self.is_for_other_tools() && schema.spans_lines() => RecordForm::Csv,
            true => RecordForm::Line,
            false => RecordForm::Row,
        }
    }

    /// The lowest `format` number whose readers understand such records in it.
    pub(crate) fn version_for(&self, schema: Option<&Schema>) -> u32 {
        self.format_version().max(schema.map_or(0, Schema::format_version))
    }

    /// The schema of the records that an input's source gives for it.
    pub(crate) fn shuffled_schema(&self, input: &Schema) -> Schema {
        if self.stores_text() { Schema::Text(input.as_layout()) } else { input.clone() }
    }

    /// The schema of its files, once the mappers have reported the `types` in their text.
    pub(crate) fn stored_schema(&self, shuffled: &Schema, types: &ColumnTypes) -> Result<Schema> {
        if self.stores_text() {
            Ok(shuffled.clone())
        } else {
            Ok(shuffled.as_stored_table(types)?.into())
        }
    }

    pub(crate) fn destination(&self, reason: SetAside) -> Destination {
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
