//! Narrows a read to a window by the covering: first row groups, then pages, then rows. The other
//! columns are decoded only for the rows that are left.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, BooleanArray, RecordBatch};
use gridwright_geometry::rect::Rect;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ParquetRecordBatchReaderBuilder, RowFilter, RowSelection,
};
use parquet::errors::ParquetError;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;

use super::file::{Chunks, GroupRows, ParquetFile};
use crate::geo_metadata::COVERING_FIELDS;
use crate::rows::schema::TableSchema;

type Builder = ParquetRecordBatchReaderBuilder<Chunks>;

pub(crate) struct Covering<'a> {
    file: &'a ParquetFile,
    /// The leaf columns of xmin, ymin, xmax and ymax.
    leaves: [usize; 4],
    window: Rect,
}

/// The leaf columns of a file's covering.
pub(crate) fn covering_leaves(file: &ParquetFile, schema: &TableSchema) -> Option<[usize; 4]> {
    let (name, columns) = (schema.covering.as_deref()?, file.footer.parquet_schema().columns());
    let leaf = |edge| columns.iter().position(|it| it.path().parts() == [name, edge]);
    let [x1, y1, x2, y2] = COVERING_FIELDS.map(leaf);
    Some([x1?, y1?, x2?, y2?])
}

/// The boxes of a batch that holds only the covering.
pub(crate) fn boxes(batch: &RecordBatch) -> Option<impl Iterator<Item = Option<Rect>>> {
    let covering = batch.column(0).as_struct_opt()?;
    let edge =
        |at: usize| Some(covering.columns().get(at)?.as_primitive_opt::<Float64Type>()?.values());
    let edges = [edge(0)?, edge(1)?, edge(2)?, edge(3)?];
    let bounds = move |row| covering.is_valid(row).then(|| Rect::from(edges.map(|it| it[row])));
    Some((0..batch.num_rows()).map(bounds))
}

/// Whether some value between `least` and `greatest` lets a box with that edge meet the window.
fn may_meet(window: &Rect, edge: usize, least: Option<&f64>, greatest: Option<&f64>) -> bool {
    let (low, high) = window.span(edge % 2);
    if edge < 2 { least.is_none_or(|&it| it <= high) } else { greatest.is_none_or(|&it| it >= low) }
}

impl<'a> Covering<'a> {
    pub fn of(file: &'a ParquetFile, schema: &TableSchema, window: Rect) -> Option<Self> {
        Some(Self { file, leaves: covering_leaves(file, schema)?, window })
    }

    /// The rows of the pages that may meet the window.
    pub fn rows_among(&self, groups: Range<usize>) -> Vec<GroupRows> {
        let groups = groups.filter(|&group| self.group_may_meet(group));
        groups.map(|group| GroupRows { group, rows: Some(self.pages(group)) }).collect()
    }

    /// Narrows a read of the `wanted` leaf columns to these rows, and then to those whose boxes meet the
    /// window, unless the boxes take more bytes than they could spare.
    pub fn restrict(&self, builder: Builder, groups: &[GroupRows], wanted: &[usize]) -> Builder {
        let pages = groups.iter().filter_map(|it| it.rows.clone()).flat_map(Vec::from);
        let (selection, window) = (pages.collect::<RowSelection>(), self.window.half_open());
        let bytes_of = |leaves: &[usize]| -> i64 {
            let in_group = |it: &GroupRows| -> i64 {
                leaves
                    .iter()
                    .map(|&leaf| self.file.row_groups()[it.group].column(leaf).compressed_size())
                    .sum()
            };
            groups.iter().map(in_group).sum()
        };
        let builder = builder.with_row_selection(selection);
        if bytes_of(wanted) <= bytes_of(&self.leaves) {
            return builder;
        }
        self.file.expect(&self.leaves, groups);
        let mask = ProjectionMask::leaves(self.file.footer.parquet_schema(), self.leaves);
        let rows = ArrowPredicateFn::new(mask, move |batch| {
            let not_doubles = || ParquetError::General("the covering is not of doubles".into());
            let meets = |bounds: Option<Rect>| bounds.is_some_and(|it| window.touches(&it));
            Ok(BooleanArray::from(
                boxes(&batch).ok_or_else(not_doubles)?.map(meets).collect::<Vec<_>>(),
            ))
        });
        builder.with_row_filter(RowFilter::new(vec![Box::new(rows)]))
    }

    fn group_may_meet(&self, group: usize) -> bool {
        self.leaves.iter().enumerate().all(|(edge, &leaf)| {
            match self.file.row_groups()[group].column(leaf).statistics() {
                Some(Statistics::Double(it)) => {
                    may_meet(&self.window, edge, it.min_opt(), it.max_opt())
                }
                _ => true,
            }
        })
    }

    /// The rows of a group's pages that may meet the window.
    fn pages(&self, group: usize) -> RowSelection {
        let rows = self.file.row_groups()[group].num_rows() as usize;
        let index = self.file.footer.metadata().page_index_for_row_group(group);
        let by_edge = |(edge, &leaf): (usize, &usize)| {
            let ColumnIndexMetaData::DOUBLE(values) = index.column_index(leaf)? else {
                return None;
            };
            let pages = index.offset_index(leaf)?.page_locations();
            let start =
                |page: usize| pages.get(page).map_or(rows, |it| it.first_row_index as usize);
            let kept = (0..pages.len()).filter(|&page| {
                may_meet(&self.window, edge, values.min_value(page), values.max_value(page))
            });
            Some(RowSelection::from_consecutive_ranges(
                kept.map(|page| start(page)..start(page + 1)),
                rows,
            ))
        };
        let all = RowSelection::from_consecutive_ranges(std::iter::once(0..rows), rows);
        self.leaves
            .iter()
            .enumerate()
            .filter_map(by_edge)
            .fold(all, |all, it| all.intersection(&it))
    }
}
