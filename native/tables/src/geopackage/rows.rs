//! Reads the rows of a layer, in the order of their keys.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{BinaryBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_schema::DataType;
use gridwright_geometry::malformed::Malformed;
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::units::MIB;
use gridwright_text::encoding::TextEncoding;
use gridwright_text::value_type::{ValueType, stands_for_null};
use rusqlite::types::ValueRef;

use super::database::{GeoPackage, quoted};
use super::layer::Layer;
use crate::rows::source::{ColumnBatch, ColumnReader, MOST_BATCH_ROWS, RowNumbers};
use crate::rows::wanted::WantedColumn;
use crate::types::carried::is_bytes;

/// A column in the widest type of its kind. A value of another kind is taken if it stays the same.
enum Values {
    Integers(Int64Builder),
    Floats(Float64Builder),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
    Geometries(BinaryBuilder),
}

/// What follows the header of a GeoPackage's geometry. A damaged one stays whole, and so is malformed WKB.
fn wkb_of(blob: &[u8]) -> &[u8] {
    const HEADER: usize = 8;
    const ENVELOPES: [usize; 5] = [0, 32, 48, 48, 64];
    let [b'G', b'P', 0, flags, ..] = blob else { return blob };
    ENVELOPES
        .get(usize::from(flags >> 1 & 7))
        .and_then(|envelope| blob.get(HEADER + envelope..))
        .unwrap_or(blob)
}

impl Values {
    fn new(data_type: &DataType, is_geometry: bool) -> Self {
        match data_type {
            _ if is_geometry => Self::Geometries(BinaryBuilder::new()),
            DataType::Boolean => Self::Integers(Int64Builder::new()),
            _ if data_type.is_integer() => Self::Integers(Int64Builder::new()),
            _ if data_type.is_floating() => Self::Floats(Float64Builder::new()),
            _ if is_bytes(data_type) => Self::Bytes(BinaryBuilder::new()),
            _ => Self::Text(StringBuilder::new()),
        }
    }

    /// Says how many bytes it took.
    #[inline(always)]
    fn push(&mut self, value: ValueRef, encoding: TextEncoding) -> Option<usize> {
        use ValueRef::{Blob, Integer, Null, Real, Text};
        match (self, value) {
            (Self::Integers(all), Integer(it)) => all.append_value(it),
            (Self::Floats(all), Real(it)) => all.append_value(it),
            (Self::Text(all), Text(it) | Blob(it)) => {
                return encoding.decode(it).map(|text| all.append_value(text)).map(|()| it.len());
            }
            (Self::Geometries(all), Blob(it) | Text(it)) => {
                return Some(it.len()).inspect(|_| all.append_value(wkb_of(it)));
            }
            (Self::Bytes(all), Blob(it) | Text(it)) => {
                return Some(it.len()).inspect(|_| all.append_value(it));
            }
            (Self::Integers(all), Null) => all.append_null(),
            (Self::Floats(all), Null) => all.append_null(),
            (Self::Text(all), Null) => all.append_null(),
            (Self::Geometries(all) | Self::Bytes(all), Null) => all.append_null(),
            (Self::Integers(all), Text(it)) if stands_for_null(it) => all.append_null(),
            (Self::Floats(all), Text(it)) if stands_for_null(it) => all.append_null(),
            (Self::Integers(all), Real(it)) => all.append_value(
                Some(it as i64).filter(|&whole| whole as f64 == it && whole != i64::MAX)?,
            ),
            (Self::Floats(all), Integer(it)) => {
                all.append_value(Some(it as f64).filter(|&float| float as i128 == it.into())?)
            }
            (Self::Integers(all), Text(it)) => {
                all.append_value(ValueType::Boolean.whole_value(it)? as i64)
            }
            (Self::Text(all), Integer(it)) => all.append_value(it.to_string()),
            (Self::Text(all), Real(it)) => all.append_value(it.to_string()),
            _ => return None,
        }
        Some(size_of::<i64>())
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Integers(mut all) => Arc::new(all.finish()),
            Self::Floats(mut all) => Arc::new(all.finish()),
            Self::Text(mut all) => Arc::new(all.finish()),
            Self::Bytes(mut all) | Self::Geometries(mut all) => Arc::new(all.finish()),
        }
    }
}

pub(crate) struct Rows {
    database: GeoPackage,
    /// It takes the first and the last key, and gives each row's key before its columns.
    sql: String,
    /// For each wanted column that the layer has, whether it is the geometry.
    columns: Vec<Option<bool>>,
    encoding: TextEncoding,
    keys: RangeInclusive<i64>,
    /// `None` at the end.
    next_key: Option<i64>,
    /// The split's share of the file.
    bytes: u64,
}

impl Rows {
    /// Without `keys`, it reads all the rows.
    pub fn new(
        database: GeoPackage,
        layer: &Layer,
        wanted: &[WantedColumn],
        keys: Option<RangeInclusive<i64>>,
        bytes: u64,
        encoding: Option<TextEncoding>,
    ) -> Result<Self> {
        let has = |name: &String| layer.columns.iter().any(|it| it.name == *name);
        let is_geometry = |name: &String| layer.geometry.as_ref().is_some_and(|it| it.0 == *name);
        let mut names =
            Vec::from_iter(wanted.iter().filter(|it| has(&it.name)).map(|it| quoted(&it.name)));
        let mut table = format!("main.{}", quoted(&layer.name));
        let (id, keys) = match layer.row_id().zip(keys) {
            Some(found) => found,
            None => {
                // A copy, which SQLite keeps on disk, has row ids, so that each batch can go on where the last ended.
                let copies = Vec::from_iter((0..names.len()).map(|at| format!("c{at}")));
                let sql = format!(
                    "CREATE TEMP TABLE copy ({}); INSERT INTO temp.copy SELECT {} FROM {table}",
                    copies.join(","),
                    names.join(",")
                );
                let count = database.call(|it| it.execute_batch(&sql).map(|()| it.changes()))?;
                (names, table) = (copies, "temp.copy".into());
                ("rowid", 1..=count as i64)
            }
        };
        names.insert(0, id.into());
        Ok(Self {
            sql: format!(
                "SELECT {} FROM {table} WHERE {id} BETWEEN ?1 AND ?2 ORDER BY {id}",
                names.join(",")
            ),
            database,
            columns: wanted.iter().map(|it| has(&it.name).then(|| is_geometry(&it.name))).collect(),
            encoding: encoding.unwrap_or(TextEncoding::utf8()),
            next_key: Some(*keys.start()),
            keys,
            bytes,
        })
    }

    fn refusal(&self, column: &WantedColumn, key: i64, value: ValueRef) -> Error {
        let (path, place) = (&self.database.path, Place::Key(self.database.path.clone(), key));
        let text = match value {
            ValueRef::Text(text) | ValueRef::Blob(text) => match self.encoding.decode(text) {
                Some(text) => text.into_owned(),
                None => return Error::record(place, Malformed::Encoding, text),
            },
            ValueRef::Integer(it) => it.to_string(),
            ValueRef::Real(it) => it.to_string(),
            ValueRef::Null => "null".into(),
        };
        column.refusal(path, place, &text)
    }
}

impl ColumnReader for Rows {
    fn next(&mut self, wanted: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let Some(first) = self.next_key.take() else { return Ok(None) };
        let start = |(column, is_geometry): (&WantedColumn, &Option<bool>)| {
            Some(Values::new(&column.data_type, (*is_geometry)?))
        };
        let mut columns = Vec::from_iter(wanted.iter().zip(&self.columns).map(start));
        let (mut keys, mut bytes) = (Vec::with_capacity(MOST_BATCH_ROWS), 0);
        let next_key = self.database.call(|connection| {
            let mut statement = connection.prepare_cached(&self.sql)?;
            let mut rows = statement.query([first, *self.keys.end()])?;
            while let Some(row) = rows.next()? {
                let key = row.get_ref(0)?.as_i64()?;
                if keys.last().is_some_and(|&last| last >= key) || key < first {
                    return Ok(Err(unreadable(&self.database.path, "its rows are out of order")));
                }
                if keys.len() == MOST_BATCH_ROWS || bytes >= MIB {
                    return Ok(Ok(Some(key)));
                }
                keys.push(key);
                let present = columns
                    .iter_mut()
                    .zip(wanted)
                    .filter_map(|(values, column)| Some((values.as_mut()?, column)));
                for (at, (values, column)) in (1_usize..).zip(present) {
                    let value = row.get_ref(at)?;
                    match values.push(value, self.encoding) {
                        Some(size) => bytes += size,
                        None => return Ok(Err(self.refusal(column, key, value))),
                    }
                }
            }
            Ok(Ok(None))
        });
        self.next_key = next_key??;
        let share_before = |key: i64| {
            key.abs_diff(*self.keys.start()) as f64
                / (self.keys.end().abs_diff(*self.keys.start()) as f64 + 1.0)
        };
        let progress = self.next_key.map_or(1.0, share_before);
        Ok((!keys.is_empty()).then(|| ColumnBatch {
            columns: columns.into_iter().map(|it| it.map(Values::finish)).collect(),
            rows: RowNumbers::Keys(keys),
            bytes: ((progress - share_before(first)) * self.bytes as f64) as usize,
            progress: progress as f32,
        }))
    }
}
