//! Parquet in, whatever its writer, and GeoParquet 1.1 out.

mod check;
mod column_order;
mod covering;
mod file;
mod folder_keys;
mod geo_metadata;
pub(crate) mod input;
mod prune;
pub(crate) mod read;
pub(super) mod sink;
mod write;

use self::check::CoveringChecker;
use self::read::ParquetFraming;
use self::write::ParquetPacker;
use super::Schema;
use super::cell_format::{CellFormat, Encoding, FileBody, RecordChecker, StoredFile};
use super::codec::Codec;
use super::columns::ColumnOptions;
use super::source::FileSplit;
use crate::cells::sindex::Sindex;
use crate::error::{Error, Result};
use crate::storage::reader::Reader;

const EXTENSION: &str = ".parquet";

pub(super) struct ParquetFormat;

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
        Ok(ParquetFraming { file_size: *size }.split(path, 0..*size))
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
