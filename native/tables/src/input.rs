//! What a format that is read must provide.

use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::TableFraming;
use gridwright_records::source::{ReadWith, Source};
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::input::{Content, Located};

use crate::rows::schema::TableSchema;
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

pub type ReadOptions<'a> = ReadWith<&'a Schema>;

#[derive(Default)]
pub struct LocatedInput {
    pub records: Located,
    /// The file's own columns, if the common ones may have to make room for them.
    pub table: Option<TableSchema>,
}

impl LocatedInput {
    pub(crate) fn of_table(splits: Vec<FileSplit>, table: Option<TableSchema>) -> Self {
        Self { records: Located { splits, ..Located::default() }, table }
    }
}

/// A kind of file that is a table.
pub(crate) struct TableFormat {
    /// What its splits call it.
    pub name: &'static str,
    /// Whether a file comes as many splits, so that a sample may read only some of them.
    pub has_row_groups: bool,
    /// Whether a file is one by its name, or by those in it.
    pub is_named: fn(&Store, &UserFile) -> Result<bool>,
    /// Whether a file with another name is one, by its first bytes.
    pub has_magic: fn(&[u8]) -> bool,
    pub inspect: fn(&Store, &UserFile) -> Result<Box<dyn InputFile>>,
    pub open: fn(OpenSplit, &TableFraming, ReadOptions) -> Result<Box<dyn Source>>,
}
