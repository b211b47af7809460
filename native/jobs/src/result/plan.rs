//! What becomes of the columns that were gathered for some rows: the rest of the condition, the new
//! CRS, and the expressions.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::side::Side;
use gridwright_sql::evaluate::{Failure, Rows};
use gridwright_sql::expression::Expression;
use gridwright_sql::grouping::plan::Grouping;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::rows::result_schema::ResultSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::ColumnOrigin;
use super::new_batch;
use super::reproject::ResultReprojection;
use crate::matching::Reread;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ResultPlan {
    /// It has no columns if the rows are only counted.
    pub gathered: ResultSchema,
    pub origins: Vec<ColumnOrigin>,
    /// For each gathered column, whether expressions take it.
    pub(super) operands: Vec<bool>,
    /// The part that no input can test alone.
    pub(super) condition: Option<Expression>,
    pub(super) reprojection: ResultReprojection,
    /// Of the gathered columns, or of a group's. `None` if the gathered ones are the result.
    pub(super) columns: Option<Vec<Expression>>,
    pub grouping: Option<Grouping>,
    pub schema: ResultSchema,
}

/// An input whose rows have been gathered. It is read again to name a record that has caused an error.
pub(crate) struct GatheredInput<'a> {
    pub reread: Reread<'a>,
    pub projection: &'a Projection,
}

/// Counts the rows that were gathered, but are not delivered.
#[derive(Default)]
pub(crate) struct LeftOut {
    /// For each input, those whose geometry cannot be reprojected.
    pub malformed: [AtomicU64; 2],
    /// Those that fail the condition, and how many of them lack a partner.
    pub filtered: [AtomicU64; 2],
}

pub(super) fn rows_of(batch: &RecordBatch) -> Rows<'_> {
    Rows { columns: batch.columns(), count: batch.num_rows() }
}

impl ResultPlan {
    /// Whether `batch` has nothing to do but to give the number of rows.
    pub fn only_counts(&self) -> bool {
        self.origins.is_empty() && (self.columns.is_none() || self.grouping.is_some())
    }

    /// It takes a column for each of the `origins`. Rows that are to be grouped stay as they were gathered.
    pub fn batch(
        &self,
        mut columns: Vec<ArrayRef>,
        rows: usize,
        inputs: &[GatheredInput],
        left_out: &LeftOut,
        is_unmatched: &dyn Fn(usize) -> bool,
    ) -> Result<RecordBatch> {
        for (at, origin) in self.origins.iter().enumerate().filter(|(at, _)| self.operands[*at]) {
            if let ColumnOrigin::Input(input, place) = *origin {
                let GatheredInput { reread, projection } = &inputs[input];
                columns[at] = projection
                    .typed(projection.columns[place], &columns[at])
                    .map_err(|it| Error::input(reread.name, it.remedied()))?;
            }
        }
        let mut batch = new_batch(&self.gathered.plain(), columns, rows)?;
        if let Some(condition) = &self.condition {
            let holds = condition.holds(rows_of(&batch)).map_err(|it| self.explain(it, inputs))?;
            left_out.filtered[0].fetch_add((rows - holds.count_set_bits()) as u64, Relaxed);
            left_out.filtered[1].fetch_add(
                (!&holds).set_indices().filter(|&row| is_unmatched(row)).count() as u64,
                Relaxed,
            );
            batch = filter_record_batch(&batch, &BooleanArray::new(holds, None))
                .map_err(|it| Error::Bug(it.to_string()))?;
        }
        let refuse = |input: usize, reprojection: &_, bounds: &_, cause| {
            let error = inputs[input].reread.refusal(reprojection, bounds, cause);
            if inputs.len() > 1 { error.on_side(Side::BOTH[input]) } else { error }
        };
        let batch = self.reprojection.apply(
            batch,
            &|input, rows| _ = left_out.malformed[input].fetch_add(rows, Relaxed),
            &refuse,
        )?;
        match self.columns.is_some() && self.grouping.is_none() {
            true => self.compute(rows_of(&batch), &|it| self.explain(it, inputs)),
            false => Ok(batch),
        }
    }

    /// Like `batch`, for the columns that the only input's `Decoder` has given.
    pub fn batch_of_one(
        &self,
        decoded: &[ArrayRef],
        rows: usize,
        inputs: &[GatheredInput],
        left_out: &LeftOut,
    ) -> Result<RecordBatch> {
        let column = |origin: &ColumnOrigin| {
            if let ColumnOrigin::Input(_, at) = origin { Some(decoded[*at].clone()) } else { None }
        };
        self.batch(
            self.origins.iter().filter_map(column).collect(),
            rows,
            inputs,
            left_out,
            &|_| false,
        )
    }

    pub(super) fn compute(
        &self,
        rows: Rows,
        explain: &dyn Fn(Failure) -> Error,
    ) -> Result<RecordBatch> {
        let columns = self.columns.iter().flatten().map(|it| it.evaluate(rows).map_err(explain));
        new_batch(&self.schema.plain(), columns.collect::<Result<_>>()?, rows.count)
    }

    /// For a failure among the gathered columns. Only a source knows lines and rows, so one looks for
    /// the text that could not be converted.
    #[cold]
    pub(super) fn explain(&self, failure: Failure, inputs: &[GatheredInput]) -> Error {
        let at_record = |probe: &Expression| {
            let mut origins =
                Vec::from_iter(probe.columns().into_iter().map(|at| self.origins[at].input()));
            origins.dedup();
            let [Some(input)] = origins[..] else { return None };
            let GatheredInput { reread, projection } = &inputs[input];
            let probe = probe.clone().renumbered(&mut |at| {
                if let ColumnOrigin::Input(_, place) = self.origins[at] {
                    projection.columns[place]
                } else {
                    at
                }
            });
            let filter = match reread.options.filter {
                Some(own) => own.as_ref().clone().and(probe),
                None => RowFilter::new(reread.options.schema?, &projection.table, probe),
            };
            reread.first_error(&Arc::new(filter))
        };
        failure
            .probe
            .as_deref()
            .and_then(at_record)
            .unwrap_or_else(|| Error::input("the result", failure.remedied()))
    }
}
