//! From one cell's records to a file, and back.

use std::io::{self, Read, Write};
use std::path::Path;

use gridwright_geometry::rect::Rect;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::file_split::FileSplit;
use gridwright_records::record_reader::RecordChecker;
use gridwright_runtime::error::Result;
use gridwright_storage::reader::Reader;
use gridwright_text::column_options::ColumnOptions;

use crate::schema::Schema;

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
