//! Between Arrow's columns and records.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Float64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, Float64Array, StringArray};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DECIMAL64_MAX_PRECISION, DataType, Field};
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::{Extent, Kind};
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::wkb::{self, write_point};
use gridwright_text::values::{geometry_field, is_null};

use super::geoarrow;
use super::record::{ArrowResult, RowRecord};
use super::schema::{GeometrySource, TableSchema};
use super::text_columns::TextDecoder;
use crate::schema::Schema;
use crate::types::carried::{is_bytes, is_text, plain_type};

pub(crate) fn texts(column: &ArrayRef) -> ArrowResult<StringArray> {
    Ok(cast(column, &DataType::Utf8)?.as_string().clone())
}

pub(crate) fn binaries(column: &ArrayRef) -> ArrowResult<BinaryArray> {
    Ok(cast(column, &DataType::Binary)?.as_binary().clone())
}

/// The column in the type that a result's batches have for `field`.
pub(crate) fn as_plain(column: &ArrayRef, field: &Field) -> ArrowResult<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(column, &plain_type(field.data_type()), &options)
}

/// One value of a column of WKB, or of GeoArrow's encoding of a type.
pub(crate) fn geometry_at(
    column: &ArrayRef,
    geoarrow: Option<Kind>,
    row: usize,
) -> Result<Geometry, Malformed> {
    Geometry::of(|outline| match (geoarrow, column.as_binary_opt::<i32>()) {
        _ if column.is_null(row) => Ok(()),
        (Some(kind), _) => geoarrow::trace(column, row, kind, outline),
        (None, Some(column)) => wkb::trace(column.value(row), outline),
        (None, None) => wkb::trace(
            binaries(&column.slice(row, 1)).or(Err(Malformed::Binary))?.value(0),
            outline,
        ),
    })
}

/// That which each value of a column of WKB or of text names. It is empty for any other column.
pub(crate) fn srids(column: &ArrayRef) -> Vec<Option<u32>> {
    let of_wkb = |bytes: &[u8]| {
        wkb::is_extended(bytes).then(|| Extent::srid_of(|extent| wkb::trace(bytes, extent)))?
    };
    let of_text = |text: &str| {
        let text = text.trim().as_bytes();
        let may_name_one = text.first().is_some_and(|it| b"Ss0\\{".contains(it));
        may_name_one.then(|| Extent::srid_of(|extent| geometry_field(text, extent)))?
    };
    let all = match column.data_type() {
        other if is_text(other) => {
            texts(column).map(|all| all.iter().map(|it| of_text(it?)).collect())
        }
        other if is_bytes(other) => {
            binaries(column).map(|all| all.iter().map(|it| of_wkb(it?)).collect())
        }
        _ => Ok(Vec::new()),
    };
    all.unwrap_or_default()
}

/// A column of WKB, or of GeoArrow's encoding of a type, as ISO WKB. What is malformed stays so.
pub(crate) fn as_iso_wkb(column: &ArrayRef, geoarrow: Option<Kind>) -> ArrowResult<ArrayRef> {
    let encoded = geoarrow.is_none().then(|| binaries(column)).transpose()?;
    if encoded.as_ref().is_some_and(|it| !it.iter().flatten().any(wkb::is_extended)) {
        return Ok(column.clone());
    }
    let (mut iso, mut bytes) = (BinaryBuilder::new(), Vec::new());
    for row in 0..column.len() {
        bytes.clear();
        let own = encoded.as_ref().map(|it| it.value(row));
        let geometry = match own {
            Some(own) => Geometry::of(|outline| wkb::trace(own, outline)),
            None => geometry_at(column, geoarrow, row),
        };
        match geometry {
            Ok(geometry) => geometry.write_wkb(&mut bytes),
            Err(_) => bytes.extend_from_slice(own.unwrap_or_default()),
        }
        iso.append_option(column.is_valid(row).then_some(&bytes));
    }
    Ok(Arc::new(iso.finish()))
}

/// The columns that give the rows' geometries.
pub(crate) enum Geometries {
    Wkb(BinaryArray),
    GeoArrow(ArrayRef, Kind),
    Text(StringArray),
    /// For each edge its numbers, and the text that they were read from.
    Coordinates(Vec<(Float64Array, Option<StringArray>)>),
}

impl Geometries {
    /// `columns` are the schema's `source_columns`.
    pub fn new(schema: &TableSchema, columns: &[&ArrayRef]) -> ArrowResult<Self> {
        let coordinates = |column: &&ArrayRef| {
            let numbers = cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
            let has_words = numbers.null_count() > column.logical_null_count();
            Ok((numbers, has_words.then(|| texts(column)).transpose()?))
        };
        Ok(match (schema.source, schema.primary.geoarrow) {
            (GeometrySource::Encoded(_), None) => Self::Wkb(binaries(columns[0])?),
            (GeometrySource::Encoded(_), Some(kind)) => Self::GeoArrow(columns[0].clone(), kind),
            (GeometrySource::Text(_), _) => Self::Text(texts(columns[0])?),
            _ => Self::Coordinates(columns.iter().map(coordinates).collect::<ArrowResult<_>>()?),
        })
    }

    /// So many rows as WKB. One that is malformed is null, since a source refuses it or sets it aside.
    pub fn as_column(&self, rows: usize) -> ArrayRef {
        let (mut column, mut scratch) = (BinaryBuilder::new(), Vec::new());
        (0..rows).for_each(|row| column.append_option(self.wkb(row, &mut scratch).unwrap_or(None)));
        Arc::new(column.finish())
    }

    /// A row's geometry, which is built in `scratch` if need be.
    #[inline(always)]
    pub fn wkb<'a>(
        &'a self,
        row: usize,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>, Malformed> {
        scratch.clear();
        match self {
            Self::Wkb(column) => return Ok(column.is_valid(row).then(|| column.value(row))),
            Self::GeoArrow(column, kind) => {
                geometry_at(column, Some(*kind), row)?.write_wkb(scratch)
            }
            Self::Text(column) if column.is_null(row) => {}
            Self::Text(column) => {
                let text = column.value(row).trim().as_bytes();
                Geometry::of(|outline| geometry_field(text, outline))?.write_wkb(scratch);
            }
            Self::Coordinates(columns) => write_coordinates(columns, row, scratch)?,
        }
        Ok(Some(&scratch[..]).filter(|wkb| !wkb.is_empty()))
    }
}

fn write_coordinates(
    columns: &[(Float64Array, Option<StringArray>)],
    row: usize,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let (mut edges, mut is_missing) = ([0.0; 4], false);
    for (edge, (numbers, text)) in edges.iter_mut().zip(columns) {
        let is_word =
            |it: &StringArray| it.is_valid(row) && !is_null(it.value(row).trim().as_bytes());
        if numbers.is_null(row) && text.as_ref().is_some_and(is_word) {
            return Err(Malformed::Number);
        }
        // Data frames write a missing number as NaN.
        is_missing |= numbers.is_null(row) || numbers.value(row).is_nan();
        *edge = numbers.value(row);
    }
    match Rect::from(edges) {
        _ if is_missing => {}
        _ if columns.len() == 2 => write_point(out, edges[0], edges[1]),
        Rect { x1, y1, x2, y2 } if x1 > x2 || y1 > y2 => return Err(Malformed::ReversedBox),
        bounds => Geometry::of_box(&bounds).write_wkb(out),
    }
    Ok(())
}

/// Parquet stores such decimals in 64 bits, so they travel so too.
fn narrowed_type(data_type: &DataType) -> DataType {
    match *data_type {
        DataType::Decimal128(precision @ ..=DECIMAL64_MAX_PRECISION, scale) => {
            DataType::Decimal64(precision, scale)
        }
        _ => data_type.clone(),
    }
}

fn narrowed(column: &ArrayRef) -> ArrayRef {
    match (column.as_primitive_opt::<Decimal128Type>(), narrowed_type(column.data_type())) {
        (Some(wide), narrow @ DataType::Decimal64(..)) => {
            Arc::new(wide.unary::<_, Decimal64Type>(|value| value as i64).with_data_type(narrow))
        }
        _ => column.clone(),
    }
}

/// Packs each row's values, other than its WKB, into one run of bytes.
pub(crate) struct ValueCodec {
    converter: RowConverter,
    columns: Vec<usize>,
}

impl ValueCodec {
    pub fn new(schema: &TableSchema) -> ArrowResult<Self> {
        let columns: Vec<usize> =
            (0..schema.fields().len()).filter(|&at| Some(at) != schema.encoded_column()).collect();
        let field = |&at: &usize| {
            SortField::new(narrowed_type(&plain_type(schema.fields()[at].data_type())))
        };
        Ok(Self { converter: RowConverter::new(columns.iter().map(field).collect())?, columns })
    }

    /// `None` if there is nothing but the geometry.
    pub fn encode(&self, all_columns: &[ArrayRef]) -> ArrowResult<Option<Rows>> {
        let columns: Vec<ArrayRef> =
            self.columns.iter().map(|&at| narrowed(&all_columns[at])).collect();
        (!columns.is_empty()).then(|| self.converter.convert_columns(&columns)).transpose()
    }

    /// Decimals come back narrowed.
    fn decode(&self, records: &[RowRecord]) -> ArrowResult<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        self.converter.convert_rows(records.iter().map(|record| parser.parse(record.values)))
    }
}

/// Turns records back into the columns of a stored schema.
pub(crate) struct ColumnBuilder {
    values: Values,
    geometry_column: usize,
}

enum Values {
    Arrow(ValueCodec),
    Text(TextDecoder),
}

impl ColumnBuilder {
    /// For records that were read under `input`.
    pub fn new(input: &Schema, stored: &TableSchema) -> ArrowResult<Self> {
        let values = match input {
            Schema::Text(_) => Values::Text(TextDecoder::new(stored)),
            Schema::Table(_) => Values::Arrow(ValueCodec::new(stored)?),
        };
        Ok(Self { values, geometry_column: stored.source_columns()[0] })
    }

    pub fn build(&self, records: &[RowRecord]) -> ArrowResult<Vec<ArrayRef>> {
        let size = records.iter().filter_map(|record| record.wkb).map(<[u8]>::len).sum();
        let mut geometries = BinaryBuilder::with_capacity(records.len(), size);
        records.iter().for_each(|record| geometries.append_option(record.wkb));
        let mut columns = match &self.values {
            Values::Arrow(codec) => codec.decode(records)?,
            Values::Text(values) => values.decode(records)?,
        };
        columns.insert(self.geometry_column, Arc::new(geometries.finish()));
        Ok(columns)
    }
}
