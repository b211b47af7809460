//! The table that a Parquet file holds.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::ColumnOptions;

use super::file::ParquetFile;
use super::geo_metadata::Declared;
use crate::rows::column_choice::Candidates;
use crate::rows::schema::{GeometrySource, TableSchema};
use crate::types::metadata::schema_for;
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
        let Declared { columns, primary, covering, .. } = Declared::of(self, options.crs.as_ref())
            .map_err(|problem| Error::input(&self.path, problem))?;
        fields.retain(|field| Some(field.name()) != covering.as_ref());
        let mut metadata = self.footer.schema().metadata().clone();
        if let Some((column, range)) = self.range_index().filter(|(_, range)| !range.is_default()) {
            range.note_as(&column, &mut metadata);
            fields.push(Field::new(column, DataType::Int64, true));
        }
        let own = Schema::new_with_metadata(fields, metadata);
        let table = TableSchema {
            arrow: Arc::new(schema_for(own.fields().clone(), &[&own])),
            further: columns,
            covering,
            ..TableSchema::new(Vec::new(), GeometrySource::Encoded(0), Crs::Unknown)
        };
        Candidates { name: &self.path, table, primary, first_rows }.choose(options)
    }
}
