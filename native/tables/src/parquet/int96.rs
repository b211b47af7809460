//! The INT96 times of Spark, Hive and Impala: a day, and the nanoseconds of it. No type of Arrow has
//! both their range and their digits, and the `parquet` crate cuts or wraps them silently.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};

use super::file::ParquetFile;

/// The file, with these `roots` in nanoseconds if they are INT96. The others are in microseconds.
pub(crate) fn with_nanoseconds(
    file: ParquetFile,
    roots: impl Iterator<Item = usize>,
) -> Result<ParquetFile> {
    let (stored, mut fields) = (
        file.footer.parquet_schema().root_schema().get_fields(),
        file.footer.schema().fields().to_vec(),
    );
    for root in roots
        .filter(|&it| stored[it].is_primitive() && stored[it].get_physical_type() == Type::INT96)
    {
        Arc::make_mut(&mut fields[root])
            .set_data_type(DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())));
    }
    file.read_as(fields.into())
}

fn all_values(
    file: &ParquetFile,
    leaf: usize,
    group: usize,
    holds: impl Fn(&Int96) -> bool,
) -> Result<bool> {
    const ROWS: usize = 8192;
    let group = &file.row_groups()[group];
    let pages = file.pages(group.column(leaf), group.num_rows() as u64)?;
    let mut reader =
        ColumnReaderImpl::<Int96Type>::new(group.column(leaf).column_descr_ptr(), Box::new(pages));
    loop {
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = file.call(|| {
            reader.read_records(ROWS, Some(&mut definitions), Some(&mut repetitions), &mut values)
        })?;
        if levels == 0 || !values.iter().all(&holds) {
            return Ok(levels == 0);
        }
    }
}

/// Fails if reading these `leaves` would change a time.
pub(crate) fn check(file: &ParquetFile, leaves: &[usize], groups: Range<usize>) -> Result<()> {
    let stored = file.footer.parquet_schema();
    for &leaf in leaves.iter().filter(|&&it| stored.column(it).physical_type() == Type::INT96) {
        let field = file.footer.schema().field(stored.get_column_root_idx(leaf));
        let is_fine = matches!(field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _));
        let is_kept = |time: &Int96| match is_fine {
            true => time.to_nanos().div_euclid(1000) == time.to_micros(),
            false => time.to_nanos() == time.to_micros().wrapping_mul(1000),
        };
        for group in groups.clone() {
            if !all_values(file, leaf, group, is_kept)? {
                let (problem, remedy) = match is_fine {
                    true => {
                        ("lies outside 1677 to 2262, which nanoseconds cannot reach", "timestamptz")
                    }
                    false => ("has nanoseconds, which microseconds would lose", "timestamptz[ns]"),
                };
                let problem = format!(
                    "an INT96 time in the column {:?} {problem}; ",
                    stored.column(leaf).path().string()
                );
                let remedy = match field.data_type().is_nested() {
                    true => "write it as a TIMESTAMP".into(),
                    false => {
                        message!["pass ", Setting::Type.to(format!("{}={remedy}", field.name()))]
                    }
                };
                return Err(Error::input(&file.path, message![problem, remedy]));
            }
        }
    }
    Ok(())
}
