//! Rows as CSV and as JSON. Geometries become WKT or GeoJSON, other binary values hex, and nested
//! values JSON.

use std::sync::LazyLock;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef};
use gridwright_geometry::tree::Geometry;

use super::columns::geometry_at;
use super::csv_fields::write_field;
use super::field_marks::{MEMBER_KEY, RAW_TEXT_KEY, is_json_column};
use super::quick_fields::QuickFields;
use super::record::ArrowResult;
use super::result_schema::ResultSchema;
use super::schema::GeometryColumn;
use crate::types::walk::leaves;

fn write_json_string(out: &mut Vec<u8>, text: &str) {
    out.extend(serde_json::Value::from(text).to_string().bytes());
}

struct Column<'a> {
    field: &'a FieldRef,
    array: &'a ArrayRef,
    /// An array of the null type has no mask of its own.
    nulls: Option<NullBuffer>,
    quick: QuickFields<'a>,
    geometry: Option<&'a GeometryColumn>,
    formatter: ArrayFormatter<'a>,
    /// `None` for what JSON cannot hold, such as a map with numbers for keys.
    json: Option<NullableEncoder<'a>>,
    /// The encoder of JSON would write its error in the place of a time that has no date.
    has_times: bool,
}

impl Column<'_> {
    #[inline]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|it| it.is_null(row))
    }

    /// Damaged WKB is shown as the bytes that it is.
    fn geometry(&self, row: usize) -> Option<Geometry> {
        geometry_at(self.array, self.geometry?.geoarrow, row).ok()
    }

    /// GeoJSON's edges are straight.
    fn for_geojson(&self, row: usize) -> ArrowResult<Geometry> {
        let geometry = self.geometry(row).unwrap_or_default();
        match self.geometry.is_some_and(|it| it.is_spherical) {
            true => {
                geometry.along_great_circles().map_err(|it| ArrowError::CastError(it.to_string()))
            }
            false => Ok(geometry),
        }
        .map(Geometry::for_geojson)
    }

    fn format(&self, row: usize, text: &mut String) -> ArrowResult<()> {
        text.clear();
        self.formatter.value(row).write(text).map_err(|cause| {
            ArrowError::CastError(format!(
                "only Parquet can hold a value of the column {:?} ({cause})",
                self.field.name()
            ))
        })
    }

    fn write_text(&mut self, row: usize, text: &mut String, out: &mut Vec<u8>) -> ArrowResult<()> {
        let is_nested = self.array.data_type().is_nested();
        if is_nested && self.has_times {
            self.format(row, text)?;
        }
        match (self.geometry(row), &mut self.json) {
            (Some(geometry), _) => geometry.write_wkt(out),
            (None, Some(json)) if is_nested => json.encode(row, out),
            // Text that was not UTF-8 goes back as it came.
            _ if self.field.metadata().contains_key(RAW_TEXT_KEY) => {
                out.extend(self.array.as_binary_opt::<i32>().map_or(&[][..], |it| it.value(row)));
            }
            _ => {
                self.format(row, text)?;
                out.extend_from_slice(text.as_bytes());
            }
        }
        Ok(())
    }

    fn write_json(&mut self, row: usize, out: &mut Vec<u8>) -> ArrowResult<()> {
        let (mut text, mut bytes, start) = (String::new(), Vec::new(), out.len());
        if self.is_null(row) {
            out.extend_from_slice(b"null");
        } else if is_json_column(self.field) {
            self.write_text(row, &mut text, &mut bytes)?;
            match serde_json::from_slice::<&serde_json::value::RawValue>(&bytes) {
                Ok(_) => out.extend(bytes.iter().filter(|byte| !b"\r\n".contains(byte))),
                Err(_) => write_json_string(out, &text),
            }
        } else {
            if self.has_times {
                self.format(row, &mut text)?;
            }
            if let Some(json) = self.json.as_mut().filter(|_| self.geometry.is_none()) {
                json.encode(row, out);
            }
            // JSON has no NaN or infinity, and null would lose them.
            if matches!(&out[start..], b"" | b"null") {
                out.truncate(start);
                self.write_text(row, &mut text, &mut bytes)?;
                write_json_string(out, &String::from_utf8_lossy(&bytes));
            }
        }
        Ok(())
    }
}

/// Prints the rows of some columns.
pub struct RowPrinter<'a> {
    columns: Vec<Column<'a>>,
    geometry_column: Option<usize>,
    text: String,
    field: Vec<u8>,
}

impl<'a> RowPrinter<'a> {
    pub fn new(schema: &'a ResultSchema, arrays: &'a [ArrayRef]) -> ArrowResult<Self> {
        static JSON: LazyLock<EncoderOptions> =
            LazyLock::new(|| EncoderOptions::default().with_explicit_nulls(true));
        const TEXT: FormatOptions = FormatOptions::new().with_display_error(false);
        let column = |(at, (field, array)): (usize, (&'a FieldRef, &'a ArrayRef))| {
            let is_duration = matches!(array.data_type(), DataType::Duration(_));
            Ok(Column {
                field,
                array,
                nulls: array.logical_nulls(),
                quick: QuickFields::of(field, array, schema.geometries[at].is_some()),
                geometry: schema.geometries[at].as_ref(),
                formatter: ArrayFormatter::try_new(array, &TEXT)?,
                json: make_encoder(field, array, &JSON).ok().filter(|_| !is_duration),
                has_times: leaves(std::slice::from_ref(field))
                    .iter()
                    .any(|it| it.1.data_type().is_temporal()),
            })
        };
        Ok(Self {
            columns: schema
                .arrow
                .fields()
                .iter()
                .zip(arrays)
                .enumerate()
                .map(column)
                .collect::<ArrowResult<_>>()?,
            geometry_column: schema.primary,
            text: String::new(),
            field: Vec::new(),
        })
    }

    /// A null is an empty field, and an empty string is `""`.
    pub fn write_csv(&mut self, row: usize, out: &mut Vec<u8>) -> ArrowResult<()> {
        for column in &mut self.columns {
            if !column.is_null(row) && column.quick.write(row, out).is_none() {
                self.field.clear();
                column.write_text(row, &mut self.text, &mut self.field)?;
                write_field(out, &self.field);
            }
            out.push(b',');
        }
        out.pop();
        Ok(())
    }

    /// An object with every column, on one line.
    pub fn write_json(&mut self, row: usize, out: &mut Vec<u8>) -> ArrowResult<()> {
        out.push(b'{');
        self.write_members(row, out, |_, field| Some(field.name()))?;
        close_object(out);
        Ok(())
    }

    /// A GeoJSON feature, on one line. Columns that came from a feature's own members, such as its
    /// `id`, go back there.
    pub(crate) fn write_feature(&mut self, row: usize, out: &mut Vec<u8>) -> ArrowResult<()> {
        let geometry_column = self.geometry_column;
        let geometry = geometry_column.map(|at| self.columns[at].for_geojson(row)).transpose()?;
        out.extend_from_slice(br#"{"type":"Feature","#);
        let has_value: Vec<bool> = self.columns.iter().map(|it| !it.is_null(row)).collect();
        self.write_members(row, out, |at, field| {
            field.metadata().get(MEMBER_KEY)?.strip_prefix('/').filter(|_| has_value[at])
        })?;
        out.extend_from_slice(br#""properties":{"#);
        self.write_members(row, out, |at, field| match field.metadata().get(MEMBER_KEY) {
            Some(key) => key.strip_prefix('.'),
            None => Some(&field.name()[..]).filter(|_| Some(at) != geometry_column),
        })?;
        close_object(out);
        out.extend_from_slice(br#","geometry":"#);
        geometry.unwrap_or_default().write_geojson(out);
        out.push(b'}');
        Ok(())
    }

    /// The columns that have a `key`, each followed by a comma.
    fn write_members(
        &mut self,
        row: usize,
        out: &mut Vec<u8>,
        key: impl Fn(usize, &'a FieldRef) -> Option<&'a str>,
    ) -> ArrowResult<()> {
        for (at, column) in self.columns.iter_mut().enumerate() {
            if let Some(key) = key(at, column.field) {
                write_json_string(out, key);
                out.push(b':');
                column.write_json(row, out)?;
                out.push(b',');
            }
        }
        Ok(())
    }
}

fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}
