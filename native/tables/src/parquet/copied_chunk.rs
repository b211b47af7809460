//! A column chunk that goes from one file to another without being decoded.

use std::io::Write;

use bytes::{Buf, Bytes};
use gridwright_runtime::error::Result;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedRowGroupWriter;

use super::file::ParquetFile;

pub(super) struct CopiedChunk {
    pages: Pages,
    description: ColumnCloseResult,
}

/// The chunk's bytes, under the offsets that they had in their file.
struct Pages {
    start: u64,
    bytes: Bytes,
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Pages {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.get_bytes(start, self.len().saturating_sub(start) as usize)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.bytes.get_bytes(start.wrapping_sub(self.start), length)
    }
}

impl CopiedChunk {
    pub fn read(file: &ParquetFile, group: usize, leaf: usize) -> Result<Self> {
        let (metadata, index) = (
            file.row_groups()[group].column(leaf),
            file.footer.metadata().page_index_for_row_group(group),
        );
        let (start, length) = file.call(|| Ok::<_, ParquetError>(metadata.byte_range()))?;
        let description = ColumnCloseResult {
            bytes_written: length,
            rows_written: file.row_groups()[group].num_rows() as u64,
            metadata: metadata.clone(),
            bloom_filter: None,
            column_index: index.column_index(leaf).cloned(),
            offset_index: index.offset_index(leaf).cloned(),
        };
        Ok(Self { pages: Pages { start, bytes: file.bytes(start, length)? }, description })
    }

    pub fn append_to<W: Write + Send>(
        self,
        group: &mut SerializedRowGroupWriter<W>,
    ) -> Result<(), ParquetError> {
        group.append_column(&self.pages, self.description)
    }
}
