//! `--count-by`: the number of pairs for each value of a column.

use std::collections::HashMap;
use std::sync::Mutex;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::progress::Progress;
use gridwright_tables::rows::csv_fields::write_field;
use gridwright_tables::rows::field_marks::RAW_TEXT_KEY;
use gridwright_tables::rows::record::ArrowResult;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_tables::rows::to_text::RowPrinter;

use super::local::LocalJoin;
use super::summary::JoinSummary;
use crate::result::Producer;

/// By the key as a CSV field.
type Counts = HashMap<Vec<u8>, u64>;

/// The join's result is the key, and the distance, which a record without a partner lacks.
pub(crate) fn count(join: &LocalJoin, progress: &Progress) -> Result<(Vec<u8>, JoinSummary)> {
    // Each thread takes one of these for a batch, so none waits for another.
    let idle = Mutex::new(Vec::<Counts>::new());
    let summary = join.produce(progress, &|batch| {
        let mut counts = lock(&idle).pop().unwrap_or_default();
        add(&mut counts, join.schema(), &batch)
            .map_err(|cause| Error::input("the column to count by", cause))?;
        lock(&idle).push(counts);
        Ok(())
    })?;
    let mut all = Counts::new();
    lock(&idle).drain(..).flatten().for_each(|(key, count)| *all.entry(key).or_default() += count);
    let (mut all, mut text) = (Vec::from_iter(all), Vec::new());
    all.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    write_field(&mut text, join.schema().arrow.field(0).name().as_bytes());
    text.extend_from_slice(b",count\n");
    for (key, count) in all {
        text.extend(key.into_iter().chain(format!(",{count}\n").bytes()));
    }
    Ok((text, summary))
}

fn add(counts: &mut Counts, schema: &ResultSchema, batch: &RecordBatch) -> ArrowResult<()> {
    let (mut printer, mut key) = (RowPrinter::new(schema, &batch.columns()[..1])?, Vec::new());
    let is_text = schema.arrow.field(0).metadata().contains_key(RAW_TEXT_KEY);
    let texts = batch.column(0).as_binary_opt::<i32>().filter(|_| is_text);
    for row in 0..batch.num_rows() {
        key.clear();
        match texts.filter(|it| it.is_valid(row)) {
            // Blanks around a field of text make no other key.
            Some(texts) => write_field(&mut key, texts.value(row).trim_ascii()),
            None => printer.write_csv(row, &mut key)?,
        }
        let pairs = u64::from(batch.column(1).is_valid(row));
        match counts.get_mut(&key) {
            Some(count) => *count += pairs,
            None => _ = counts.insert(key.clone(), pairs),
        }
    }
    Ok(())
}
