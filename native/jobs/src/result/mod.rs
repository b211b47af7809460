//! The one way out for the rows of a query or a join: a stream of Arrow batches.
//!
//! A `Producer` pushes batches from its own threads, and each is encoded on the thread that made it.

pub mod batches;
pub(crate) mod catalogue;
pub mod clauses;
pub(crate) mod count_by;
pub(crate) mod export;
pub(crate) mod groups;
pub(crate) mod limit;
pub(crate) mod plan;
pub(crate) mod planning;
pub(crate) mod reproject;
pub(crate) mod terms;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_tables::results::text_sinks::csv_lines;
use gridwright_tables::rows::result_schema::ResultSchema;

/// A batch ends at about so many bytes, or rows, so that it stays in a core's cache.
pub(crate) const BATCH_BYTES: usize = MIB;
pub(crate) const BATCH_ROWS: usize = 8192;

/// Takes batches, from several threads at once. An error ends the run.
pub(crate) type Deliver<'a> = &'a (dyn Fn(RecordBatch) -> Result<()> + Sync);

/// Takes whole lines in the same way.
pub(crate) type Print<'a> = &'a (dyn Fn(&[u8]) -> Result<()> + Sync);

/// A query or a join that is planned. It can be run again.
pub trait Producer: Send + Sync {
    type Summary;

    fn schema(&self) -> &ResultSchema;

    fn produce(&self, progress: &Progress, deliver: Deliver) -> Result<Self::Summary>;
}

/// Prints batches as CSV, without their header.
pub(crate) fn as_csv<'a>(
    schema: &'a ResultSchema,
    print: Print<'a>,
) -> impl Fn(RecordBatch) -> Result<()> + Sync {
    move |batch| {
        let lines = csv_lines(schema, &batch);
        print(&lines.map_err(|cause| {
            Error::input("the result", format!("it cannot be printed: {cause}"))
        })?)
    }
}

/// A batch of so many rows that has no columns.
pub(crate) fn only_count(rows: usize) -> Result<RecordBatch> {
    new_batch(&Schema::empty().into(), Vec::new(), rows)
}

pub(crate) fn new_batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options)
        .map_err(|cause| Error::Bug(cause.to_string()))
}
