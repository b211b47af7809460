//! Reads the row groups of a split.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use gridwright_crs::Crs;
use gridwright_geometry::outline::Kind;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::Source;
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::metadata::PageIndexPolicy;

use super::file::{GroupRows, ParquetFile};
use super::geo_metadata::Declared;
use super::int96;
use super::prune::Covering;
use crate::input::ReadOptions;
use crate::rows::columns::as_iso_wkb;
use crate::rows::source::{ColumnBatch, ColumnReader, MOST_BATCH_ROWS, RowNumbers, TableSource};
use crate::rows::wanted::{WantedColumn, wanted_columns};
use crate::types::carried::is_bytes;
use crate::types::pandas::RangeIndex;

pub(crate) const NAME: &str = "parquet";

/// A split has the row groups that start in its range.
pub(crate) fn split(path: &str, range: Range<u64>, file_size: u64) -> FileSplit {
    FileSplit::new(path, range, Framing::Table(TableFraming::new(NAME, file_size, 0)))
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
        None => file.stored_table()?,
    };
    let columns = wanted_columns(split, framing, origin, &schema, options.form);
    let root_of = |column: &WantedColumn| file.footer.schema().index_of(&column.name).ok();
    let mut roots = Vec::from_iter(columns.iter().filter_map(root_of));
    roots.sort_unstable();
    roots.dedup();
    let suppliers =
        columns.iter().map(|it| Supplier::of(&file, &roots, it)).collect::<Result<_>>()?;
    let in_nanoseconds = columns
        .iter()
        .filter(|it| matches!(it.data_type, DataType::Timestamp(TimeUnit::Nanosecond, _)));
    let file = int96::with_nanoseconds(file.clone(), in_nanoseconds.filter_map(root_of))?;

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
    int96::check(&file, &leaves, first..end)?;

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
        suppliers,
        row_size,
        rows: first_row..first_row + rows,
        next_row: first_row,
        is_filtered,
    };
    TableSource::boxed(reader, columns, &split.path, &split.crs, &schema, options)
}

pub(crate) fn batch_rows(row_size: usize) -> usize {
    (MIB / row_size.max(1)).clamp(1, MOST_BATCH_ROWS)
}

/// Where a wanted column comes from.
enum Supplier {
    /// Its place among those that are read, and the GeoArrow encoding that is to become WKB.
    Column(usize, Option<Kind>),
    RangeIndex(RangeIndex),
    Nothing,
}

impl Supplier {
    fn of(file: &ParquetFile, roots: &[usize], wanted: &WantedColumn) -> Result<Self> {
        let Some((root, own)) = file.footer.schema().column_with_name(&wanted.name) else {
            let range = file.range_index().filter(|(column, _)| *column == wanted.name);
            return Ok(range.map_or(Self::Nothing, |(_, range)| Self::RangeIndex(range)));
        };
        let mut geoarrow = None;
        if own.data_type().is_nested() && is_bytes(&wanted.data_type) {
            let declared = Declared::of(file, Some(&Crs::Unknown))
                .map_err(|it| Error::input(&file.path, it))?;
            geoarrow = declared.columns.get(&wanted.name).and_then(|it| it.geoarrow);
        }
        Ok(Self::Column(roots.partition_point(|&it| it < root), geoarrow))
    }
}

struct RowGroups {
    file: ParquetFile,
    batches: ParquetRecordBatchReader,
    suppliers: Vec<Supplier>,
    row_size: usize,
    rows: Range<u64>,
    next_row: u64,
    is_filtered: bool,
}

impl ColumnReader for RowGroups {
    fn next(&mut self, _: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let Some(batch) = self.file.call(|| self.batches.next().transpose())? else {
            return match self.is_filtered || self.next_row == self.rows.end {
                true => Ok(None),
                false => Err(unreadable(
                    &self.file.path,
                    "its pages and its footer differ in their rows",
                )),
            };
        };
        let rows = self.next_row..self.next_row + batch.num_rows() as u64;
        self.next_row = rows.end;
        let column = |supplier: &Supplier| -> Result<Option<ArrayRef>> {
            Ok(match supplier {
                Supplier::Column(at, None) => Some(batch.column(*at).clone()),
                Supplier::Column(at, kind) => {
                    Some(self.file.call(|| as_iso_wkb(batch.column(*at), *kind))?)
                }
                Supplier::RangeIndex(range) => Some(Arc::new(Int64Array::from_iter_values(
                    rows.clone().map(|it| range.label(it)),
                ))),
                Supplier::Nothing => None,
            })
        };
        Ok(Some(ColumnBatch {
            columns: self.suppliers.iter().map(column).collect::<Result<_>>()?,
            rows: RowNumbers::Places(rows),
            bytes: batch.num_rows() * self.row_size,
            progress: (self.next_row - self.rows.start) as f32
                / (self.rows.end - self.rows.start).max(1) as f32,
        }))
    }
}
