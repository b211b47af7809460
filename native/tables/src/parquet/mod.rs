//! Parquet in, whatever its writer, and GeoParquet 1.1 out.

mod category_chunk;
mod check;
mod column_order;
mod columns;
mod copied_chunk;
mod covering;
pub(crate) mod edit;
mod file;
mod input;
mod int96;
mod prune;
mod read;
pub(crate) mod sink;
mod statistics;
mod table;
mod value_bounds;
mod write;

use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::file_split::FileSplit;
use gridwright_records::record_reader::RecordChecker;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::reader::Reader;
use gridwright_text::column_options::ColumnOptions;

use self::check::CoveringChecker;
pub(crate) use self::statistics::facts_of_stored;
use self::write::ParquetPacker;
use crate::cell_format::{CellFormat, Encoding, FileBody, StoredFile};
use crate::input::TableFormat;
use crate::schema::Schema;

const EXTENSION: &str = ".parquet";

pub(crate) const TABLE: TableFormat = TableFormat {
    name: read::NAME,
    title: "Parquet",
    has_row_groups: true,
    is_named: |_, file| Ok(input::has_extension(&file.path)),
    has_magic: input::has_magic,
    inspect: |store, file, _| Ok(Box::new(input::ParquetInput::open(store, file)?)),
    open: read::open,
};

pub(crate) struct ParquetFormat;

impl CellFormat for ParquetFormat {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn description(&self) -> &'static str {
        "GeoParquet 1.1: typed columns, in Hilbert order"
    }

    fn format_version(&self) -> u32 {
        3
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[EXTENSION]
    }

    fn stores_text(&self) -> bool {
        false
    }

    /// Curve order and the covering's statistics do the work of a tree.
    fn kind_for(&self, sindex: Sindex) -> Result<Sindex> {
        Ok(sindex.without_trees())
    }

    fn codec_for(&self, chosen: Option<Codec>) -> Result<Option<Codec>> {
        let codec = chosen.unwrap_or(Codec::Zstd);
        write::compression(codec).map(|_| Some(codec))
    }

    fn is_for_other_tools(&self) -> bool {
        true
    }

    fn encoding(&self, _: Sindex, _: Option<&Schema>) -> Result<Encoding> {
        let new_packer = || Box::new(ParquetPacker::default()) as _;
        let body = FileBody::Packed { new_packer, fits: |_, _, _| true };
        Ok(Encoding { extension: EXTENSION, body, compresses_itself: true })
    }

    fn split(&self, file: &StoredFile, _: Option<&Schema>) -> Result<FileSplit> {
        let StoredFile { path, size, record_bytes } = file;
        if size != record_bytes {
            let problem = format!("it has {size} bytes, but should have {record_bytes}");
            return Err(Error::damaged(path, problem));
        }
        Ok(read::split(path, 0..*size, *size))
    }

    fn checker(
        &self,
        split: &FileSplit,
        open: &dyn Fn() -> Result<Reader>,
        schema: &Schema,
    ) -> Result<Option<Box<dyn RecordChecker>>> {
        Ok(Some(Box::new(CoveringChecker::open(open()?, split, schema.as_table()?)?)))
    }

    fn detect_schema(
        &self,
        name: &str,
        _: &[Vec<u8>],
        saved: Option<&Schema>,
        options: &ColumnOptions,
    ) -> Result<Schema> {
        let saved = saved.ok_or_else(|| Error::damaged(name, "its manifest has no columns"))?;
        Ok(saved.as_table()?.with_options(name, options)?.into())
    }
}
