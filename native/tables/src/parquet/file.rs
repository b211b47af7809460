//! An open Parquet file, whose declared sizes are checked before anything is allocated for them.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow_schema::{Fields, Schema};
use bytes::Bytes;
use gridwright_records::unreadable::{guarded, unreadable};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::reader::Reader;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, PageIndexPolicy, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::columns::FileColumns;

#[derive(Clone)]
pub(crate) struct Chunks(Arc<Shared>);

struct Shared {
    file: Mutex<Reader>,
    size: u64,
    /// No page is larger than the largest column chunk can be.
    largest_page: AtomicU64,
    /// The library passes on only the text of an error, and a failed disk is no damaged file.
    failure: Mutex<Option<io::Error>>,
}

pub(crate) struct Cursor(Chunks, u64);

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(Chunks(shared), offset) = self;
        let mut file = lock(&shared.file);
        file.offset = *offset;
        let count = file.read(buffer).map_err(|error| {
            let copy = io::Error::new(error.kind(), error.to_string());
            *lock(&shared.failure) = Some(error);
            copy
        })?;
        *offset += count as u64;
        Ok(count)
    }
}

/// The size after decompression that a page's header declares. In Thrift's compact protocol the
/// header starts with two 32-bit fields, the page's type and this.
fn declared_page_size(bytes: &[u8]) -> Option<u64> {
    const NEXT_I32: u8 = 0x15;
    let [NEXT_I32, _, NEXT_I32, varint @ ..] = bytes else { return None };
    let length = 1 + varint.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let zigzag = varint[..length].iter().rfold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
    Some(zigzag / 2)
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Cursor>;

    /// The library calls this for the headers of pages.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut reader = BufReader::with_capacity(KIB, Cursor(self.clone(), start));
        match declared_page_size(reader.fill_buf()?) {
            Some(size) if size > self.0.largest_page.load(Relaxed) => Err(ParquetError::General(
                format!("the page at byte {start} declares {size} bytes, more than its column has"),
            )),
            _ => Ok(reader),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.0.size {
            let problem = format!("{length} bytes at {start} are declared, past the file's end");
            return Err(ParquetError::EOF(problem));
        }
        let mut bytes = vec![0; length];
        Cursor(self.clone(), start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// A row group that is to be read.
pub(crate) struct GroupRows {
    pub group: usize,
    /// `None` for all of them.
    pub rows: Option<RowSelection>,
}

impl GroupRows {
    pub fn all(groups: Range<usize>) -> Vec<Self> {
        groups.map(|group| Self { group, rows: None }).collect()
    }
}

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub path: String,
    chunks: Chunks,
    pub footer: ArrowReaderMetadata,
    pub columns: Arc<FileColumns>,
}

impl ParquetFile {
    pub fn open(
        mut file: Reader,
        path: &str,
        size: u64,
        page_index: PageIndexPolicy,
    ) -> Result<Self> {
        /// Most footers lie within so many bytes of the end, with their page indexes.
        const USUAL_FOOTER: u64 = 128 * KIB as u64;
        file.expect(std::slice::from_ref(&(size.saturating_sub(USUAL_FOOTER)..size)), 1);
        let chunks = Chunks(Arc::new(Shared {
            file: Mutex::new(file),
            size,
            largest_page: AtomicU64::new(u64::MAX),
            failure: Mutex::new(None),
        }));
        let options = ArrowReaderOptions::new().with_page_index_policy(page_index);
        let footer = chunks.call(path, || ArrowReaderMetadata::load(&chunks, options))?;
        let columns = Arc::new(guarded(path, || Ok(FileColumns::of(&footer)))?);
        let file = Self { path: path.into(), chunks, footer, columns };
        let file = file.read_as(file.columns.as_read.clone())?;
        let columns = file.row_groups().iter().flat_map(RowGroupMetaData::columns);
        let sizes = columns.clone().map(|column| i128::from(column.compressed_size()));
        if sizes.clone().any(|it| it < 0) || sizes.sum::<i128>() > size.into() {
            return Err(unreadable(path, "its columns are declared larger than the file"));
        }
        let rows = file.row_groups().iter().map(|group| i128::from(group.num_rows()));
        let declared = file.footer.metadata().file_metadata().num_rows();
        if rows.clone().any(|it| it < 0) || rows.sum::<i128>() != declared.into() {
            return Err(unreadable(path, "its row groups do not add up to its rows"));
        }
        // Some writers give a chunk's compressed size for both. No codec gets much beyond this ratio in practice.
        const MOST_COMPRESSION: i64 = 1024;
        let most = |it: &ColumnChunkMetaData| {
            it.uncompressed_size()
                .max(it.compressed_size().saturating_mul(MOST_COMPRESSION).min(64 * MIB as i64))
        };
        let largest = columns.map(most).max().unwrap_or(0);
        file.chunks.0.largest_page.store(largest.max(0) as u64, Relaxed);
        Ok(file)
    }

    /// The same file, whose readers give these types.
    pub fn read_as(&self, fields: Fields) -> Result<Self> {
        if fields == *self.footer.schema().fields() {
            return Ok(self.clone());
        }
        let schema = Schema::new_with_metadata(fields, self.footer.schema().metadata().clone());
        let options = ArrowReaderOptions::new().with_schema(schema.into());
        let footer =
            self.call(|| ArrowReaderMetadata::try_new(self.footer.metadata().clone(), options))?;
        Ok(Self { footer, ..self.clone() })
    }

    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    /// The row groups, laid end to end by their sizes. Unlike the offsets in a footer, these ranges
    /// cannot overlap, so each group starts in exactly one split.
    pub fn row_group_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.row_groups().iter().scan(0, |end, group| {
            let start = std::mem::replace(end, *end + group.compressed_size().max(1) as u64);
            Some(start..*end)
        })
    }

    /// The leaf columns of these `roots`.
    pub fn leaves_of(&self, roots: &[usize]) -> Vec<usize> {
        let (roots, schema) = (HashSet::<_>::from_iter(roots), self.footer.parquet_schema());
        (0..schema.num_columns())
            .filter(|&leaf| roots.contains(&schema.get_column_root_idx(leaf)))
            .collect()
    }

    /// Tells the storage that these leaf columns are about to be read, in these row groups.
    pub fn expect(&self, leaves: &[usize], groups: &[GroupRows]) {
        let mut ranges = Vec::new();
        for GroupRows { group, rows } in groups {
            let index = self.footer.metadata().page_index_for_row_group(*group);
            for &leaf in leaves {
                let column = self.row_groups()[*group].column(leaf);
                let start =
                    column.dictionary_page_offset().unwrap_or(column.data_page_offset()).max(0)
                        as u64;
                let pages = index.offset_index(leaf).map(|it| it.page_locations());
                match rows.as_ref().zip(pages) {
                    Some((rows, pages)) => {
                        ranges.extend(pages.first().map(|first| start..first.offset.max(0) as u64));
                        ranges.extend(rows.scan_ranges(pages));
                    }
                    None => ranges.push(start..start + column.compressed_size() as u64),
                }
            }
        }
        lock(&self.chunks.0.file).expect(&ranges, leaves.len());
    }

    /// About how many bytes these leaf columns of a group's row have once they are read.
    pub fn row_size(&self, group: &RowGroupMetaData, leaves: &[usize]) -> Result<u64> {
        let rows = group.num_rows().max(1) as u64;
        let mut size = 0;
        for column in leaves.iter().map(|&leaf| group.column(leaf)) {
            let stored = column.uncompressed_size().max(0) as u64;
            // A dictionary stores a value once, however many rows have it.
            size += match column.unencoded_byte_array_data_bytes() {
                Some(bytes) => stored.max(bytes.max(0) as u64),
                None => stored.max(rows.saturating_mul(self.longest_in_dictionary(column, rows)?)),
            } / rows;
        }
        Ok(size)
    }

    /// 0 if the chunk has no dictionary of byte arrays, or is too small for a long value to matter.
    fn longest_in_dictionary(&self, column: &ColumnChunkMetaData, rows: u64) -> Result<u64> {
        const HARMLESS: i64 = 16 * KIB as i64;
        let has_dictionary = column
            .encodings()
            .any(|it| matches!(it, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY));
        if !has_dictionary
            || column.column_type() != Type::BYTE_ARRAY
            || column.uncompressed_size() < HARMLESS
        {
            return Ok(0);
        }
        Ok(self
            .dictionary(column, rows)?
            .unwrap_or_default()
            .iter()
            .map(Bytes::len)
            .max()
            .unwrap_or(0) as u64)
    }

    pub fn pages(
        &self,
        column: &ColumnChunkMetaData,
        rows: u64,
    ) -> Result<SerializedPageReader<Chunks>> {
        self.call(|| {
            SerializedPageReader::new(Arc::new(self.chunks.clone()), column, rows as usize, None)
        })
    }

    /// The values in the dictionary of a chunk of byte arrays, if it has one.
    pub fn dictionary(
        &self,
        column: &ColumnChunkMetaData,
        rows: u64,
    ) -> Result<Option<Vec<Bytes>>> {
        let mut pages = self.pages(column, rows)?;
        let Some(Page::DictionaryPage { buf, .. }) = self.call(|| pages.get_next_page())? else {
            return Ok(None);
        };
        let (mut rest, mut all) = (&buf[..], Vec::new());
        while let Some((length, values)) = rest.split_first_chunk() {
            let value;
            (value, rest) =
                values.split_at((u32::from_le_bytes(*length) as usize).min(values.len()));
            all.push(buf.slice_ref(value));
        }
        Ok(Some(all))
    }

    pub fn bytes(&self, start: u64, length: u64) -> Result<Bytes> {
        self.call(|| self.chunks.get_bytes(start, length as usize))
    }

    pub fn reader(&self) -> ParquetRecordBatchReaderBuilder<Chunks> {
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.chunks.clone(), self.footer.clone())
    }

    /// Calls the library, and gives whatever goes wrong the file's name.
    pub fn call<T, E: std::fmt::Display>(&self, call: impl FnOnce() -> Result<T, E>) -> Result<T> {
        self.chunks.call(&self.path, call)
    }
}

impl Chunks {
    fn call<T, E: std::fmt::Display>(
        &self,
        path: &str,
        call: impl FnOnce() -> Result<T, E>,
    ) -> Result<T> {
        let outcome = guarded(path, || call().map_err(|cause| unreadable(path, cause)));
        lock(&self.0.failure).take().map_or(outcome, |error| Err(Error::io("read", path)(error)))
    }
}
