//! `--count-by`: the number of rows, or of pairs, for each value of a column.

use std::collections::HashMap;
use std::io::{self, Write};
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

use super::Producer;

/// By the key as a CSV field.
type CountsByKey = HashMap<Vec<u8>, u64>;

/// For a result that is the key, and in a join the distance, which a record without a partner lacks.
pub(crate) struct Counts<'a> {
    schema: &'a ResultSchema,
    /// Each thread takes one of these for a batch, so none waits for another.
    idle: Mutex<Vec<CountsByKey>>,
}

pub(crate) fn count_by<P: Producer>(
    rows: &P,
    progress: &Progress,
) -> Result<(Vec<u8>, P::Summary)> {
    let counts = Counts::new(rows.schema());
    let summary = rows.produce(progress, &|batch| counts.add(&batch))?;
    Ok((counts.as_csv(), summary))
}

impl<'a> Counts<'a> {
    pub fn new(schema: &'a ResultSchema) -> Self {
        Self { schema, idle: Mutex::default() }
    }

    pub fn add(&self, batch: &RecordBatch) -> Result<()> {
        let mut counts = lock(&self.idle).pop().unwrap_or_default();
        add(&mut counts, self.schema, batch)
            .map_err(|cause| Error::input("the column to count by", cause))?;
        lock(&self.idle).push(counts);
        Ok(())
    }

    fn merged(&self) -> CountsByKey {
        let mut all = CountsByKey::new();
        lock(&self.idle)
            .drain(..)
            .flatten()
            .for_each(|(key, count)| *all.entry(key).or_default() += count);
        all
    }

    /// Gives them to another process, which `absorb`s them.
    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        Ok(serde_json::to_writer(out, &Vec::from_iter(self.merged()))?)
    }

    pub fn absorb(&self, name: &str, written: &[u8]) -> Result<()> {
        let more: Vec<(Vec<u8>, u64)> =
            serde_json::from_slice(written).map_err(|it| Error::damaged(name, it))?;
        let mut all = lock(&self.idle).pop().unwrap_or_default();
        more.into_iter().for_each(|(key, count)| *all.entry(key).or_default() += count);
        lock(&self.idle).push(all);
        Ok(())
    }

    /// The most frequent come first.
    pub fn as_csv(&self) -> Vec<u8> {
        let (mut all, mut text) = (Vec::from_iter(self.merged()), Vec::new());
        all.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        write_field(&mut text, self.schema.arrow.field(0).name().as_bytes());
        text.extend_from_slice(b",count\n");
        for (key, count) in all {
            text.extend(key.into_iter().chain(format!(",{count}\n").bytes()));
        }
        text
    }
}

fn add(counts: &mut CountsByKey, schema: &ResultSchema, batch: &RecordBatch) -> ArrowResult<()> {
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
        let rows = u64::from(batch.columns().get(1).is_none_or(|distance| distance.is_valid(row)));
        match counts.get_mut(&key) {
            Some(count) => *count += rows,
            None => _ = counts.insert(key.clone(), rows),
        }
    }
    Ok(())
}
