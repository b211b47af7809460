//! The table that a Parquet file holds.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::ColumnOptions;

use super::file::ParquetFile;
use crate::geo_metadata::Declared;
use crate::rows::schema::TableSchema;
use crate::types::pandas::RangeIndex;

impl ParquetFile {
    /// The range that pandas has noted as its index, and the name of the column that this would be.
    pub fn range_index(&self) -> Option<(String, RangeIndex)> {
        let about = self.footer.metadata().file_metadata();
        // cd4ae1f copied the note of its input, whose rows had another order.
        let is_ours = about.created_by().is_some_and(|it| it.starts_with("gridwright"));
        let range = RangeIndex::of(self.footer.schema().metadata(), about.num_rows())
            .filter(|_| !is_ours)?;
        Some((range.column(&self.columns.carried), range))
            .filter(|it| self.columns.carried.find(&it.0).is_none())
    }

    /// A CRS that cannot be understood is an error, unless one is `chosen` in its place.
    pub fn declared(&self, chosen: Option<&Crs>) -> Result<Declared> {
        let entries = self.footer.metadata().file_metadata().key_value_metadata();
        let entry = |key: &str| entries?.iter().find(|it| it.key == key)?.value.as_deref();
        let types = self.footer.parquet_schema().root_schema().get_fields();
        let logical_type = |at: usize| types.get(at)?.get_basic_info().logical_type_ref();
        Declared::of(self.footer.schema(), entry, logical_type, chosen)
            .map_err(|it| Error::input(&self.path, it))
    }

    /// For a file of an index, whose categories are in the manifest.
    pub fn stored_table(&self) -> Result<TableSchema> {
        let fields = self.columns.carried.iter().map(|it| it.as_ref().clone()).collect();
        // Its metadata says all, and a look at its rows would cost a remote file many requests.
        self.table_with(fields, &ColumnOptions::default(), &|| Ok(None))
    }

    /// `fields` are those of its columns.
    pub fn table(&self, fields: Vec<Field>, options: &ColumnOptions) -> Result<TableSchema> {
        self.table_with(fields, options, &|| {
            const ROWS: usize = 200;
            let mut reader = self.call(|| self.reader().with_batch_size(ROWS).build())?;
            self.call(|| reader.next().transpose())
        })
    }

    fn table_with(
        &self,
        mut fields: Vec<Field>,
        options: &ColumnOptions,
        first_rows: &dyn Fn() -> Result<Option<RecordBatch>>,
    ) -> Result<TableSchema> {
        let mut metadata = self.footer.schema().metadata().clone();
        if let Some((column, range)) = self.range_index().filter(|(_, range)| !range.is_default()) {
            range.note_as(&column, &mut metadata);
            fields.push(Field::new(column, DataType::Int64, true));
        }
        self.declared(options.crs.as_ref())?.table(
            &self.path,
            (fields, metadata),
            first_rows,
            options,
        )
    }
}
