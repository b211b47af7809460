//! A user's Parquet file: its columns, and its row groups as splits.

use std::ops::Range;

use gridwright_records::file_split::{FileSplit, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use parquet::file::metadata::PageIndexPolicy;

use super::file::ParquetFile;
use super::read;
use crate::common_table::FileTable;
use crate::input::TableFile;
use crate::types::facts::Role;
use crate::types::pandas::UNNAMED_INDEX;

const MAGIC: [u8; 4] = *b"PAR1";

pub(crate) fn has_extension(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    [".parquet", ".geoparquet", ".parq"].iter().any(|extension| path.ends_with(extension))
}

/// For files such as Hive's, which have no extension. After the magic comes binary data.
pub(crate) fn has_magic(start: &[u8]) -> bool {
    start
        .strip_prefix(&MAGIC)
        .and_then(<[u8]>::first)
        .is_some_and(|next| next.is_ascii_control() && *next != b'\t')
}

pub(crate) struct ParquetInput {
    file: ParquetFile,
    size: u64,
}

impl ParquetInput {
    pub fn open(store: &Store, UserFile { path, size, .. }: &UserFile) -> Result<Self> {
        let file = ParquetFile::open(store.open(path)?, path, *size, PageIndexPolicy::Skip)?;
        Ok(Self { file, size: *size })
    }

    /// Small row groups share a split, since each split reads the footer.
    fn ranges(&self) -> Vec<Range<u64>> {
        const LEAST_SIZE: u64 = MIB as u64;
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for group in self.file.row_group_ranges() {
            match ranges.last_mut().filter(|last| last.end - last.start < LEAST_SIZE) {
                Some(last) => last.end = group.end,
                None => ranges.push(group),
            }
        }
        ranges
    }
}

impl TableFile for ParquetInput {
    fn name(&self) -> &str {
        &self.file.path
    }

    fn may_have_rows(&self) -> bool {
        self.file.row_groups().iter().any(|group| group.num_rows() > 0)
    }

    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>> {
        let (file, mut facts) = (&self.file, self.file.facts());
        if let Some((column, name)) = &file.columns.unsupported {
            let problem = format!(
                "the column {column:?} has the type {name}, which gridwright cannot keep whole"
            );
            return Err(Error::input(&file.path, problem + "; write it as text, or leave it out"));
        }
        if file.range_index().is_some_and(|(column, _)| column == UNNAMED_INDEX) {
            facts.set_role(UNNAMED_INDEX, Role::RowNumbers);
        }
        let fields = (0..file.columns.carried.len()).map(|root| file.with_categories(root));
        let table = file.table(fields.collect::<Result<_>>()?, options)?;
        Ok(vec![FileTable { name: file.path.clone(), table, facts }])
    }

    fn splits(&self) -> Result<Vec<FileSplit>> {
        Ok(self
            .ranges()
            .into_iter()
            .map(|range| read::split(&self.file.path, range, self.size))
            .collect())
    }
}
