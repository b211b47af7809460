//! What a format that is read must provide.

use std::sync::Arc;

use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::TableFraming;
use gridwright_records::source::{ReadWith, Source};
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::input::{Content, Located};

use crate::common_table::FileTable;
use crate::folder_keys::Folder;
use crate::row_filter::RowFilter;
use crate::schema::Schema;

/// The start of a user's file.
pub trait InputFile {
    /// What messages call it.
    fn name(&self) -> &str;

    fn content(&self) -> Content;

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema>;

    /// Where its records are, under a schema that came from the input called `decided_by`.
    fn locate(
        &self,
        schema: &Schema,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<LocatedInput>;
}

pub type ReadOptions<'a> = ReadWith<&'a Schema, &'a Arc<RowFilter>>;

#[derive(Default)]
pub struct LocatedInput {
    pub records: Located,
    /// For a file of tables, those that its splits read.
    pub tables: Vec<FileTable>,
    /// Those of its path that give it columns.
    pub folders: Vec<Folder>,
}

impl LocatedInput {
    pub(crate) fn of_tables(splits: Vec<FileSplit>, tables: Vec<FileTable>) -> Self {
        Self { records: Located { splits, ..Located::default() }, tables, folders: Vec::new() }
    }
}

/// A file of tables that is open.
pub(crate) trait TableFile {
    /// What messages call it.
    fn name(&self) -> &str;

    /// False if it is known to have no rows.
    fn may_have_rows(&self) -> bool;

    /// Those that are read, of which there is at least one.
    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>>;

    fn splits(&self) -> Result<Vec<FileSplit>>;
}

impl<T: TableFile> InputFile for T {
    fn name(&self) -> &str {
        TableFile::name(self)
    }

    fn content(&self) -> Content {
        if self.may_have_rows() { Content::Records } else { Content::OneRow }
    }

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema> {
        Ok(self.tables(options)?.swap_remove(0).table.into())
    }

    fn locate(
        &self,
        schema: &Schema,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<LocatedInput> {
        match schema {
            // Jobs leave files without rows, whose columns often have no types.
            _ if !self.may_have_rows() => Ok(LocatedInput::default()),
            Schema::Table(_) => Ok(LocatedInput::of_tables(self.splits()?, self.tables(options)?)),
            Schema::Text(_) => Err(Error::input(
                TableFile::name(self),
                format!("it is a table, and {decided_by} is text; index the two apart"),
            )),
        }
    }
}

/// Into how many splits a file of so many bytes is cut, if its format can be cut anywhere. A sample
/// reads some hundreds, which should be little of a large file.
pub(crate) fn split_count(size: u64, least_size: usize) -> u64 {
    const MOST: u64 = 4096;
    (size / least_size as u64).clamp(1, MOST)
}

/// A kind of file that is a table.
pub(crate) struct TableFormat {
    /// What its splits call it.
    pub name: &'static str,
    /// What messages call one.
    pub title: &'static str,
    /// Whether a file comes as many splits, so that a sample may read only some of them.
    pub has_row_groups: bool,
    /// Whether a file is one by its name, or by those in it.
    pub is_named: fn(&Store, &UserFile) -> Result<bool>,
    /// Whether a file with another name is one, by its first bytes.
    pub has_magic: fn(&[u8]) -> bool,
    pub inspect: Inspect,
    pub open: fn(OpenSplit, &TableFraming, ReadOptions) -> Result<Box<dyn Source>>,
}

type Inspect = fn(&Store, &UserFile, &ColumnOptions) -> Result<Box<dyn InputFile>>;
