//! Text as an input, among the tables.

use gridwright_records::source::ReadWith;
use gridwright_runtime::error::Result;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::file_start::FileStart;
use gridwright_text::input::Content;
use gridwright_text::layout::Layout;

use crate::input::{InputFile, LocatedInput, ReadOptions};
use crate::schema::Schema;

impl InputFile for FileStart {
    fn name(&self) -> &str {
        self.name()
    }

    fn content(&self) -> Content {
        self.content()
    }

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema> {
        self.detect_layout(options).map(Schema::Text)
    }

    fn locate(
        &self,
        schema: &Schema,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<LocatedInput> {
        Ok(LocatedInput {
            records: self.locate(schema.as_text().ok(), options, decided_by)?,
            ..LocatedInput::default()
        })
    }
}

/// It fails if their schema is that of a table.
pub fn for_text(options: ReadOptions<'_>) -> Result<ReadWith<&Layout>> {
    Ok(options.with_schema(options.schema.map(Schema::as_text).transpose()?))
}
