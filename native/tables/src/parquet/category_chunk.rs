//! Writes a column chunk whose dictionary has given categories, in their order, which is where readers
//! find them. The `parquet` crate lists only the values in use, as they come.
//!
//! Its codecs are private, so the pages are not compressed. A row takes a few bits.

use std::collections::HashMap;
use std::io::Write;

use arrow_array::ArrayRef;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::rows::columns::texts;

pub(crate) struct CategoryChunk {
    column: ColumnDescPtr,
    code_of: HashMap<String, u32>,
    /// The values, each after its length.
    dictionary: Vec<u8>,
    codes: Vec<Option<u32>>,
}

/// Parquet's hybrid of runs and packed groups of eight.
fn write_runs(values: &[u32], bits: u32, out: &mut Vec<u8>) {
    const GROUP: usize = 8;
    let mut rest = values;
    while let Some(&first) = rest.first() {
        /// Its header then takes two bytes.
        const LONGEST_RUN: usize = 8191;
        let run = rest.iter().take(LONGEST_RUN).take_while(|&&it| it == first).count();
        if run >= GROUP {
            let header = 2 * run;
            out.extend([header as u8 | 0x80, (header >> 7) as u8]);
            out.extend_from_slice(&first.to_le_bytes()[..bits.div_ceil(8) as usize]);
            rest = &rest[run..];
            continue;
        }
        out.push(0b11);
        let (mut pending, mut count) = (0_u64, 0);
        for value in rest.iter().chain(&[0; GROUP]).take(GROUP) {
            (pending, count) = (pending | u64::from(*value) << count, count + bits);
            while count >= 8 {
                out.push(pending as u8);
                (pending, count) = (pending >> 8, count - 8);
            }
        }
        rest = &rest[GROUP.min(rest.len())..];
    }
}

impl CategoryChunk {
    pub fn new(column: ColumnDescPtr, categories: &[String]) -> Self {
        let mut chunk =
            Self { column, code_of: HashMap::new(), dictionary: Vec::new(), codes: Vec::new() };
        categories.iter().for_each(|it| _ = chunk.code(it));
        chunk
    }

    /// A value that is none of the categories comes after them.
    fn code(&mut self, value: &str) -> u32 {
        self.code_of.get(value).copied().unwrap_or_else(|| {
            let code = self.code_of.len() as u32;
            self.code_of.insert(value.into(), code);
            self.dictionary
                .extend((value.len() as u32).to_le_bytes().iter().chain(value.as_bytes()));
            code
        })
    }

    pub fn write(&mut self, column: &ArrayRef) -> Result<()> {
        for value in &texts(column)? {
            let code = value.map(|it| self.code(it));
            self.codes.push(code);
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        2 * self.dictionary.len() + size_of_val(&self.codes[..])
    }

    fn data_page(&self, codes: &[Option<u32>]) -> Page {
        let (mut bytes, bits) = (Vec::new(), (self.code_of.len().max(2) - 1).ilog2() + 1);
        if self.column.max_def_level() > 0 {
            let mut levels = Vec::new();
            write_runs(&Vec::from_iter(codes.iter().map(|it| it.is_some().into())), 1, &mut levels);
            bytes.extend((levels.len() as u32).to_le_bytes().into_iter().chain(levels));
        }
        bytes.push(bits as u8);
        write_runs(&Vec::from_iter(codes.iter().flatten().copied()), bits, &mut bytes);
        Page::DataPage {
            buf: bytes.into(),
            num_values: codes.len() as u32,
            encoding: Encoding::RLE_DICTIONARY,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        }
    }

    fn statistics(&self) -> Statistics {
        let mut is_used = vec![false; self.code_of.len()];
        self.codes.iter().flatten().for_each(|&code| is_used[code as usize] = true);
        let used =
            || self.code_of.iter().filter(|it| is_used[*it.1 as usize]).map(|it| it.0.as_str());
        let nulls = self.codes.iter().filter(|it| it.is_none()).count() as u64;
        Statistics::byte_array(
            used().min().map(Into::into),
            used().max().map(Into::into),
            None,
            Some(nulls),
            false,
        )
    }

    pub fn append_to<W: Write + Send>(
        self,
        group: &mut SerializedRowGroupWriter<W>,
        page_rows: usize,
    ) -> Result<()> {
        let (mut bytes, mut offsets) = (TrackedWrite::new(Vec::new()), OffsetIndexBuilder::new());
        let mut pages = SerializedPageWriter::new(&mut bytes);
        let mut write = |page: Page| {
            let size = page.buffer().len();
            pages.write_page(CompressedPage::new(page, size))
        };
        let (buf, num_values) = (self.dictionary.clone().into(), self.code_of.len() as u32);
        let first_page = write(Page::DictionaryPage {
            buf,
            num_values,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?
        .bytes_written;
        for codes in self.codes.chunks(page_rows) {
            let written = write(self.data_page(codes))?;
            offsets.append_row_count(codes.len() as i64);
            offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        }
        let bytes = Bytes::from(bytes.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(Compression::UNCOMPRESSED)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(self.codes.len() as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(bytes.len() as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(first_page as i64)
            .set_statistics(self.statistics())
            .build()?;
        let closed = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: self.codes.len() as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: Some(offsets.build()),
        };
        group.append_column(&bytes, closed)
    }
}
