//! Reads the row groups of a split.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use gridwright_crs::Crs;
use gridwright_geometry::outline::Kind;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::Source;
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Result};

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::metadata::PageIndexPolicy;

use super::file::{GroupRows, ParquetFile};

use super::int96;
use super::prune::Covering;
use crate::input::ReadOptions;
use crate::rows::columns::as_iso_wkb;
use crate::rows::source::{ColumnBatch, ColumnReader, RowNumbers, TableSource, batch_rows};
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
    let columns = wanted_columns(split, framing, origin, &schema, options);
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
    let mut wanted = file.call(|| {
        Ok::<_, Error>(
            covering
                .as_ref()
                .map_or_else(|| GroupRows::all(first..end), |it| it.rows_among(first..end)),
        )
    })?;
    if let Some(filter) = options.filter {
        wanted.retain(|it| file.may_pass(it.group, filter, &columns));
    }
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
    let mut next = before.iter().map(|group| group.num_rows() as u64).sum();
    let places = groups.iter().map(|it| {
        let start = next;
        next += it.num_rows() as u64;
        start..next
    });
    let places = Vec::from_iter(places);
    let unread = VecDeque::from_iter(wanted.iter().map(|it| places[it.group - first].clone()));
    let to_read = unread.iter().map(|it| it.end - it.start).sum();
    let passed_over = if is_filtered { 0 } else { rows - to_read };
    let reader = RowGroups {
        batches,
        file,
        suppliers,
        row_size,
        unread,
        to_read,
        read: 0,
        passed_over,
        is_filtered,
    };
    TableSource::boxed(reader, columns, &split.path, &split.crs, &schema, options)
}

/// Where a wanted column comes from.
pub(super) enum Supplier {
    /// Its place among those that are read, and the GeoArrow encoding that is to become WKB.
    Column(usize, Option<Kind>),
    RangeIndex(RangeIndex),
    Nothing,
}

impl Supplier {
    pub fn of(file: &ParquetFile, roots: &[usize], wanted: &WantedColumn) -> Result<Self> {
        let Some((root, own)) = file.footer.schema().column_with_name(&wanted.name) else {
            let range = file.range_index().filter(|(column, _)| *column == wanted.name);
            return Ok(range.map_or(Self::Nothing, |(_, range)| Self::RangeIndex(range)));
        };
        let mut geoarrow = None;
        if own.data_type().is_nested() && is_bytes(&wanted.data_type) {
            let declared = file.declared(Some(&Crs::Unknown))?;
            geoarrow = declared.columns.get(&wanted.name).and_then(|it| it.geoarrow);
        }
        Ok(Self::Column(roots.partition_point(|&it| it < root), geoarrow))
    }

    pub fn column(
        &self,
        file: &ParquetFile,
        batch: &RecordBatch,
        rows: &RowNumbers,
    ) -> Result<Option<ArrayRef>> {
        Ok(match self {
            Self::Column(at, None) => Some(batch.column(*at).clone()),
            Self::Column(at, kind) => Some(file.call(|| as_iso_wkb(batch.column(*at), *kind))?),
            Self::RangeIndex(range) => Some(Arc::new(Int64Array::from_iter_values(
                (0..batch.num_rows()).map(|row| range.label(rows.number(row))),
            ))),
            Self::Nothing => None,
        })
    }
}

struct RowGroups {
    file: ParquetFile,
    batches: ParquetRecordBatchReader,
    suppliers: Vec<Supplier>,
    row_size: usize,
    /// The places of the rows that are still to come.
    unread: VecDeque<Range<u64>>,
    to_read: u64,
    read: u64,
    passed_over: u64,
    is_filtered: bool,
}

impl RowGroups {
    fn next_places(&mut self, count: u64) -> RowNumbers {
        self.read += count;
        if let Some(rest) = self.unread.front_mut().filter(|it| it.end - it.start >= count) {
            rest.start += count;
            return RowNumbers::Places(rest.start - count..rest.start);
        }
        let mut places = Vec::from_iter(self.unread.iter_mut().flatten().take(count as usize));
        // Pages with more rows than the footer declares are refused at their end.
        places.resize(count as usize, 0);
        self.unread.drain(..self.unread.iter().take_while(|it| it.is_empty()).count());
        RowNumbers::Listed(places)
    }
}

impl ColumnReader for RowGroups {
    fn passed_over(&self) -> u64 {
        self.passed_over
    }

    fn numbers_rows(&self) -> bool {
        !self.is_filtered
    }

    fn next(&mut self, _: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let Some(batch) = self.file.call(|| self.batches.next().transpose())? else {
            return match self.is_filtered || self.read == self.to_read {
                true => Ok(None),
                false => Err(unreadable(
                    &self.file.path,
                    "its pages and its footer differ in their rows",
                )),
            };
        };
        let rows = self.next_places(batch.num_rows() as u64);
        let column = |supplier: &Supplier| supplier.column(&self.file, &batch, &rows);
        Ok(Some(ColumnBatch {
            columns: self.suppliers.iter().map(column).collect::<Result<_>>()?,
            rows,
            bytes: batch.num_rows() * self.row_size,
            progress: self.read as f32 / self.to_read.max(1) as f32,
        }))
    }
}
