//! A user's Parquet file: its columns, and its row groups as splits.

use std::ops::Range;
use std::sync::Arc;

use gridwright_crs::Crs;
use gridwright_records::file_split::{FileSplit, FolderValues, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::input::Content;
use parquet::file::metadata::PageIndexPolicy;

use super::file::ParquetFile;
use super::geo_metadata::{self, Declared};
use super::{folder_keys, read};
use crate::input::{InputFile, LocatedInput};
use crate::rows::column_choice::Candidates;
use crate::rows::schema::{GeometrySource, TableSchema};
use crate::schema::Schema;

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

impl ParquetFile {
    /// Its own columns, and then those of the `folders`' keys that it lacks.
    pub fn table(
        &self,
        folders: &[(String, Option<String>)],
        options: &ColumnOptions,
    ) -> Result<TableSchema> {
        let Declared { columns, primary, covering, .. } = Declared::of(self, options.crs.as_ref())
            .map_err(|problem| Error::input(&self.path, problem))?;
        let own = self.footer.schema();
        let kept = own.fields().iter().filter(|field| Some(field.name()) != covering.as_ref());
        let mut fields: Vec<_> = kept.map(|field| (**field).clone()).collect();
        let mut table = TableSchema::new(Vec::new(), GeometrySource::Encoded(0), Crs::Unknown);
        for (key, value) in folders {
            if fields.iter().all(|field| field.name() != key) {
                fields.push(folder_keys::field(key, value.as_deref()));
                table.folder_keys.push(key.clone());
            }
        }
        let mut metadata = own.metadata().clone();
        metadata.remove(geo_metadata::KEY);
        table.arrow = Arc::new(arrow_schema::Schema::new_with_metadata(fields, metadata));
        let first_rows = || {
            const ROWS: usize = 200;
            let mut reader = self.call(|| self.reader().with_batch_size(ROWS).build())?;
            self.call(|| reader.next().transpose())
        };
        let table = TableSchema { further: columns, covering, ..table };
        Candidates { name: &self.path, table, primary, first_rows: &first_rows }.choose(options)
    }
}

impl InputFile for ParquetInput {
    fn name(&self) -> &str {
        &self.file.path
    }

    fn content(&self) -> Content {
        let has_rows = self.file.row_groups().iter().any(|group| group.num_rows() > 0);
        if has_rows { Content::Records } else { Content::OneRow }
    }

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema> {
        Ok(self.file.table(&folder_keys::of(&self.file.path), options)?.into())
    }

    fn locate(
        &self,
        schema: &Schema,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<LocatedInput> {
        // Jobs leave files without rows, whose columns often have no types.
        if self.content() != Content::Records {
            return Ok(LocatedInput::default());
        }
        let (path, folders) = (&self.file.path, folder_keys::of(&self.file.path));
        let table = self.file.table(&folders, options)?;
        table.check_like(path, schema, decided_by)?;
        let used = folders.into_iter().filter(|(key, _)| table.folder_keys.contains(key));
        let folder_values: FolderValues = used.collect();
        let split = |range| FileSplit {
            folder_values: folder_values.clone(),
            ..read::split(path, range, self.size)
        };
        let splits = self.ranges().into_iter().map(split).collect();
        Ok(LocatedInput::of_table(splits, Some(table)))
    }
}
