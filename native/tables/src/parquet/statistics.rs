//! What a file's footer and dictionaries show of its values.

use arrow_schema::{DataType, Field};
use gridwright_records::file_split::OpenSplit;
use gridwright_runtime::error::Result;
use gridwright_runtime::units::KIB;
use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, PageIndexPolicy};
use parquet::file::statistics::Statistics;

use super::file::ParquetFile;
use crate::types::carried::is_text;
use crate::types::categories;
use crate::types::facts::{ColumnFacts, Facts};
use crate::types::walk::{leaves, rebuilt};

fn facts_of(chunk: &ColumnChunkMetaData, data_type: &DataType) -> ColumnFacts {
    let nulls = chunk.statistics().and_then(Statistics::null_count_opt);
    let is_unsigned = data_type.is_unsigned_integer();
    let range = match chunk.statistics() {
        Some(Statistics::Int64(it)) => {
            let wide = |value: &i64| {
                if is_unsigned { i128::from(*value as u64) } else { i128::from(*value) }
            };
            it.min_opt().map(wide).zip(it.max_opt().map(wide))
        }
        _ => None,
    };
    ColumnFacts {
        has_only_nulls: nulls == Some(chunk.num_values() as u64),
        has_no_nulls: nulls == Some(0),
        range,
        has_assumed_zone: chunk.column_type() == Type::INT96,
        ..ColumnFacts::default()
    }
}

pub(crate) fn facts_of_stored(OpenSplit { split, file, .. }: OpenSplit) -> Result<Facts> {
    Ok(ParquetFile::open(file, &split.path, split.end, PageIndexPolicy::Skip)?.facts())
}

impl ParquetFile {
    pub fn facts(&self) -> Facts {
        let of_no_rows =
            ColumnFacts { has_only_nulls: true, has_no_nulls: true, ..ColumnFacts::default() };
        let of_leaf = |(leaf, (path, field)): (usize, (String, Field))| {
            let chunks = self.row_groups().iter().filter_map(|group| group.columns().get(leaf));
            (
                path,
                chunks
                    .map(|it| facts_of(it, field.data_type()))
                    .reduce(ColumnFacts::with)
                    .unwrap_or(of_no_rows),
            )
        };
        Facts(leaves(&self.columns.carried).into_iter().enumerate().map(of_leaf).collect())
    }

    /// The column at `root`, with the categories of its dictionaries. Only an outermost one keeps them.
    pub fn with_categories(&self, root: usize) -> Result<Field> {
        const SMALL_PAGE: i64 = 16 * KIB as i64;
        let field = &self.columns.carried[root];
        let bare = rebuilt(field, &mut |_, it| categories::with(it, None, false));
        if !matches!(field.data_type(), DataType::Dictionary(_, values) if is_text(values)) {
            return Ok(bare);
        }
        let (is_ordered, leaf) =
            (field.dict_is_ordered() == Some(true), self.leaves_of(&[root])[0]);
        let mut lists = Vec::new();
        // Unordered ones need not be complete, so one look is enough for them.
        for group in self.row_groups().iter().filter(|it| it.num_rows() > 0).take(if is_ordered {
            usize::MAX
        } else {
            1
        }) {
            let chunk = group.column(leaf);
            let is_large = chunk
                .dictionary_page_offset()
                .is_some_and(|it| chunk.data_page_offset().saturating_sub(it) > SMALL_PAGE);
            let values = if is_ordered || !is_large {
                self.dictionary(chunk, group.num_rows() as u64)?
            } else {
                None
            };
            match values.and_then(|all| {
                all.into_iter().map(|it| String::from_utf8(it.into()).ok()).collect()
            }) {
                Some(list) => lists.push(list),
                None if facts_of(chunk, field.data_type()).has_only_nulls => {}
                None => return Ok(bare),
            }
            lists.dedup();
        }
        // A writer that lists each row group's values as they come has recorded no order.
        let list = if is_ordered {
            categories::common_order(&lists)
        } else {
            Some(categories::union(&lists))
        };
        Ok(categories::with(bare, list, is_ordered))
    }
}
