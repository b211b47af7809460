//! Reads the row groups of a split.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampSecondType;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, FieldRef, TimeUnit};
use gridwright_records::file_split::{FileSplit, FolderValues, OpenSplit, Origin};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::{RecordForm, Source};
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_text::column_options::ColumnOptions;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
};
use parquet::basic::Type;
use parquet::file::metadata::PageIndexPolicy;

use super::file::{GroupRows, ParquetFile};
use super::folder_keys;
use super::prune::Covering;
use crate::input::ReadOptions;
use crate::rows::source::{ColumnBatch, ColumnReader, TableSource};

pub(crate) const NAME: &str = "parquet";

/// A split has the row groups that start in its range.
pub(crate) fn split(path: &str, range: Range<u64>, file_size: u64) -> FileSplit {
    FileSplit::new(
        path,
        range,
        Framing::Table(TableFraming { table: NAME.into(), file_size, layer: 0 }),
    )
}

pub(crate) fn open(
    open: OpenSplit,
    framing: &TableFraming,
    options: ReadOptions,
) -> Result<Box<dyn Source>> {
    let OpenSplit { split, file, origin, .. } = open;
    // A user's covering may be that of another column, or cross 180 degrees, so only an index's prunes.
    let window = options.window.filter(|_| origin == Origin::Index);
    let page_index = window.map_or(PageIndexPolicy::Skip, |_| PageIndexPolicy::Optional);
    let file = ParquetFile::open(file, &split.path, framing.file_size, page_index)?;
    let schema = match options.schema {
        Some(schema) => schema.as_table()?.clone(),
        None => file.table(&[], &ColumnOptions::default())?,
    };
    let fields: Vec<FieldRef> = match options.form {
        RecordForm::Geometry => {
            schema.source_columns().iter().map(|&at| schema.fields()[at].clone()).collect()
        }
        _ => schema.fields().to_vec(),
    };
    let in_file = fields.iter().filter(|field| !split.folder_values.contains_key(field.name()));
    let root = |field: &FieldRef| file.call(|| file.footer.schema().index_of(field.name()));
    let roots = in_file.map(root).collect::<Result<Vec<_>>>()?;

    let starts: Vec<u64> = file.row_group_ranges().map(|range| range.start).collect();
    let [first, end] = [split.start, split.end].map(|edge| starts.partition_point(|&it| it < edge));
    let (before, groups) = (&file.row_groups()[..first], &file.row_groups()[first..end]);
    let rows = groups.iter().map(|group| group.num_rows() as u64).sum::<u64>();
    let bytes =
        groups.iter().fold(0_u64, |sum, it| sum.saturating_add(it.total_byte_size().max(0) as u64));
    let row_size = (bytes / rows.max(1)).clamp(1, options.policy.max_record as u64) as usize;
    let covering = window.and_then(|window| Covering::of(&file, &schema, window));
    let wanted = file.call(|| {
        Ok::<_, Error>(
            covering
                .as_ref()
                .map_or_else(|| GroupRows::all(first..end), |it| it.rows_among(first..end)),
        )
    })?;
    let leaves = file.leaves_of(&roots);
    let size_in = |most: u64, it: &GroupRows| {
        file.row_size(&file.row_groups()[it.group], &leaves).map(|size| size.max(most))
    };
    let read_size = wanted.iter().try_fold(0, size_in)?;
    check_old_timestamps(&file, &roots, first..end)?;

    let builder = (file.reader())
        .with_projection(ProjectionMask::roots(file.footer.parquet_schema(), roots))
        .with_batch_size(batch_rows(read_size as usize))
        .with_row_groups(wanted.iter().map(|it| it.group).collect());
    let batches = file.call(|| {
        let batches = covering
            .iter()
            .fold(builder, |builder, it| it.restrict(builder, &wanted, &leaves))
            .build();
        batches.inspect(|_| file.expect(&leaves, &wanted))
    })?;
    let is_filtered = covering.is_some();
    let first_row = before.iter().map(|group| group.num_rows() as u64).sum();
    let reader = RowGroups {
        batches,
        file,
        fields,
        folder_values: split.folder_values.clone(),
        row_size,
        rows: first_row..first_row + rows,
        next_row: first_row,
        is_filtered,
    };
    TableSource::boxed(reader, &split.path, &schema, options)
}

/// So many rows spread the cost of a batch, and still fit the processor's cache.
pub(crate) fn batch_rows(row_size: usize) -> usize {
    const MOST_ROWS: usize = 2048;
    (MIB / row_size.max(1)).clamp(1, MOST_ROWS)
}

/// Spark's and Hive's INT96 times are read as nanoseconds, as PyArrow reads them. Those wrap
/// silently outside 1677 to 2262, where tables often have their 9999-12-31.
fn check_old_timestamps(file: &ParquetFile, roots: &[usize], groups: Range<usize>) -> Result<()> {
    const LIMIT: i64 = i64::MAX / 1_000_000_000;
    let (types, arrow) = (file.footer.parquet_schema(), file.footer.schema());
    let is_old = |&root: &usize| {
        let stored = &types.root_schema().get_fields()[root];
        stored.is_primitive()
            && stored.get_physical_type() == Type::INT96
            && matches!(arrow.field(root).data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _))
    };
    let old: Vec<usize> = roots.iter().copied().filter(is_old).collect();
    if old.is_empty() {
        return Ok(());
    }
    let mut fields = arrow.fields().to_vec();
    for &root in &old {
        Arc::make_mut(&mut fields[root]).set_data_type(DataType::Timestamp(TimeUnit::Second, None));
    }
    let options =
        ArrowReaderOptions::new().with_schema(Arc::new(arrow_schema::Schema::new(fields)));
    let footer =
        file.call(|| ArrowReaderMetadata::try_new(file.footer.metadata().clone(), options))?;
    let builder = file.reader_as(footer).with_projection(ProjectionMask::roots(types, old));
    let mut batches = file.call(|| builder.with_row_groups(groups.collect()).build())?;
    while let Some(batch) = file.call(|| batches.next().transpose())? {
        let wraps = |column: &ArrayRef| {
            column
                .as_primitive::<TimestampSecondType>()
                .iter()
                .flatten()
                .any(|it| it.abs() >= LIMIT)
        };
        if let Some(at) = batch.columns().iter().position(wraps) {
            return Err(Error::input(
                &file.path,
                format!(
                    "the INT96 column {:?} has a time outside 1677 to 2262; write it as TIMESTAMP_MICROS",
                    batch.schema().field(at).name()
                ),
            ));
        }
    }
    Ok(())
}

struct RowGroups {
    file: ParquetFile,
    batches: ParquetRecordBatchReader,
    fields: Vec<FieldRef>,
    folder_values: FolderValues,
    row_size: usize,
    rows: Range<u64>,
    next_row: u64,
    is_filtered: bool,
}

impl RowGroups {
    fn column(&self, batch: &RecordBatch, field: &FieldRef) -> Result<ArrayRef> {
        if let Some(value) = self.folder_values.get(field.name()) {
            return Ok(folder_keys::column(field, value.as_deref(), batch.num_rows()));
        }
        let column = batch.column_by_name(field.name());
        let column = column.filter(|it| it.data_type().equals_datatype(field.data_type()));
        let problem =
            || format!("its column {:?} is not that of the plan or the index", field.name());
        column.cloned().ok_or_else(|| Error::input(&self.file.path, problem()))
    }
}

impl ColumnReader for RowGroups {
    fn next(&mut self) -> Result<Option<ColumnBatch>> {
        let Some(batch) = self.file.call(|| self.batches.next().transpose())? else {
            return match self.is_filtered || self.next_row == self.rows.end {
                true => Ok(None),
                false => Err(unreadable(
                    &self.file.path,
                    "its pages and its footer differ in their rows",
                )),
            };
        };
        let first_row = self.next_row;
        self.next_row += batch.num_rows() as u64;
        Ok(Some(ColumnBatch {
            arrays: self
                .fields
                .iter()
                .map(|field| self.column(&batch, field))
                .collect::<Result<_>>()?,
            first_row,
            bytes: batch.num_rows() * self.row_size,
            progress: (self.next_row - self.rows.start) as f32
                / (self.rows.end - self.rows.start).max(1) as f32,
        }))
    }
}
