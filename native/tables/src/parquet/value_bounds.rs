//! Whether a row group can pass a filter, to judge by the statistics of its columns.

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use gridwright_records::unreadable::guarded;
use gridwright_runtime::error::Place;
use gridwright_sql::bounds::ColumnBounds;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type};
use parquet::file::metadata::RowGroupMetaData;

use super::file::ParquetFile;
use crate::row_filter::RowFilter;
use crate::rows::wanted::{WantedColumn, tested_places};
use crate::types::carried::is_text;
use crate::types::convert::converted;

/// Whether values that are converted so stay in their order.
fn keeps_order(from: &DataType, to: &DataType) -> bool {
    let is_time =
        |it: &DataType| matches!(it, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
    from == to
        || from.is_numeric() && to.is_numeric()
        || is_time(from) && is_time(to)
        || is_text(from) && is_text(to)
}

impl ParquetFile {
    /// False only if no row of the group passes.
    pub fn may_pass(&self, group: usize, filter: &RowFilter, wanted: &[WantedColumn]) -> bool {
        let bounds =
            |place: Option<usize>| self.bounds_of(&self.row_groups()[group], &wanted[place?]);
        let all = || {
            Ok(Vec::from_iter(
                tested_places(filter, wanted)
                    .into_iter()
                    .map(|it| bounds(it).unwrap_or(ColumnBounds::UNKNOWN)),
            ))
        };
        // The library panics at some statistics that are damaged, which then say nothing.
        guarded(&self.path, all).map_or(true, |it| filter.may_hold(&it))
    }

    fn bounds_of(&self, group: &RowGroupMetaData, wanted: &WantedColumn) -> Option<ColumnBounds> {
        let (schema, path) = (self.footer.schema(), &self.path);
        if schema.index_of(&wanted.name).is_err() {
            self.range_index().is_none_or(|(column, _)| column != wanted.name).then_some(())?;
            let constant = wanted.conform(None, 2, path, &|_| Place::Row(path.clone(), 1)).ok()?;
            let is_null = constant.logical_null_count() > 0;
            return Some(ColumnBounds {
                range: Some(constant),
                may_have_nulls: is_null,
                may_have_values: !is_null,
                may_have_nan: true,
            });
        }
        let converter =
            StatisticsConverter::try_new(&wanted.name, schema, self.footer.parquet_schema())
                .ok()?;
        let (leaf, own_type) =
            (converter.parquet_column_index()?, converter.arrow_field().data_type());
        (!own_type.is_nested() && keeps_order(own_type, &wanted.data_type)).then_some(())?;
        let statistics = group.column(leaf).statistics()?;
        let nulls = statistics.null_count_opt();
        let range = || -> Option<ArrayRef> {
            let edges =
                [converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?];
            converted(&concat(&[&edges[0], &edges[1]]).ok()?, &wanted.data_type)
        };
        Some(ColumnBounds {
            range: self
                .has_true_order(leaf, statistics.is_min_max_deprecated())
                .then(range)
                .flatten(),
            may_have_nulls: nulls != Some(0),
            may_have_values: nulls != Some(group.num_rows() as u64),
            may_have_nan: statistics.nan_count_opt() != Some(0),
        })
    }

    /// Early writers compared all values as signed numbers or bytes.
    fn has_true_order(&self, leaf: usize, is_deprecated: bool) -> bool {
        let column = self.footer.parquet_schema().column(leaf);
        let is_signed_number = match column.physical_type() {
            Type::INT96 => return false,
            Type::BOOLEAN | Type::FLOAT | Type::DOUBLE => true,
            Type::INT32 | Type::INT64 => column.sort_order() == SortOrder::SIGNED,
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => false,
        };
        match self.footer.metadata().file_metadata().column_order(leaf) {
            ColumnOrder::UNKNOWN | ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNDEFINED) => false,
            ColumnOrder::UNDEFINED => is_signed_number,
            _ => is_signed_number || !is_deprecated,
        }
    }
}
