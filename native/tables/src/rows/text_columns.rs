//! From the values that `from_text` wrote to typed columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::NullBufferBuilder;
use arrow_array::types::{Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray,
};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use gridwright_text::json_keys::json_string;

use super::field_marks::{MEMBER_KEY, is_json_column};
use super::packed_text::next_value;
use super::record::{ArrowResult, RowRecord};
use super::schema::TableSchema;
use super::typed_text;

/// Gives the values of `RowMaker`'s rows their types.
pub(crate) struct TextDecoder {
    /// Without the geometry.
    fields: Vec<FieldRef>,
    /// The geometry, if it was one of the line's fields.
    geometry_column: usize,
    /// For GeoJSON, each key's place in `fields`.
    keys: HashMap<Vec<u8>, usize>,
}

impl TextDecoder {
    pub fn new(stored: &TableSchema) -> Self {
        let (mut fields, geometry_column) = (stored.fields().to_vec(), stored.source_columns()[0]);
        fields.remove(geometry_column);
        let key = |(at, field): (usize, &FieldRef)| {
            Some((field.metadata().get(MEMBER_KEY)?.clone().into(), at))
        };
        Self { keys: fields.iter().enumerate().filter_map(key).collect(), fields, geometry_column }
    }

    pub fn decode(&self, records: &[RowRecord]) -> ArrowResult<Vec<ArrayRef>> {
        let mut rests: Vec<&[u8]> = records.iter().map(|record| record.values).collect();
        if !self.keys.is_empty() {
            return self.decode_members(rests);
        }
        let column = |(at, field): (usize, &FieldRef)| {
            if at == self.geometry_column {
                rests.iter_mut().for_each(|rest| _ = next_value(rest));
            }
            typed(field, rests.iter_mut().map(next_value))
        };
        self.fields.iter().enumerate().map(column).collect()
    }

    fn decode_members(&self, rests: Vec<&[u8]>) -> ArrowResult<Vec<ArrayRef>> {
        let mut columns = vec![vec![None; rests.len()]; self.fields.len()];
        for (row, mut rest) in rests.into_iter().enumerate() {
            while let Some(key) = next_value(&mut rest) {
                let at = *self.keys.get(key).ok_or_else(|| unforeseen(key))?;
                let is_json = is_json_column(&self.fields[at]);
                columns[at][row] = next_value(&mut rest)
                    .map(|json| json_string(json).filter(|_| !is_json).unwrap_or(json.into()));
            }
        }
        let column = |(field, values): (&FieldRef, &Vec<Option<Cow<[u8]>>>)| {
            typed(field, values.iter().map(Option::as_deref))
        };
        self.fields.iter().zip(&columns).map(column).collect()
    }
}

fn unforeseen(text: &[u8]) -> ArrowError {
    ArrowError::ParseError(format!(
        "no mapper reported a value like {:?}",
        String::from_utf8_lossy(text)
    ))
}

/// Blanks around a value that is no text mean nothing.
#[inline(always)]
fn parsed<T>(value: Option<&[u8]>, parse: impl Fn(&[u8]) -> Option<T>) -> ArrowResult<Option<T>> {
    match value.map(<[u8]>::trim_ascii) {
        None | Some([]) => Ok(None),
        Some(text) => parse(text).map(Some).ok_or_else(|| unforeseen(text)),
    }
}

fn numbers<'a, T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> ArrowResult<PrimitiveArray<T>> {
    let (mut all, mut nulls) =
        (Vec::with_capacity(values.len()), NullBufferBuilder::new(values.len()));
    for value in values {
        let number = parsed(value, &parse)?;
        nulls.append(number.is_some());
        all.push(number.unwrap_or_default());
    }
    Ok(PrimitiveArray::new(all.into(), nulls.finish()))
}

fn typed<'a>(
    field: &Field,
    values: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
) -> ArrowResult<ArrayRef> {
    Ok(match field.data_type() {
        DataType::Int64 => Arc::new(numbers::<Int64Type>(values, typed_text::integer)?),
        DataType::Float64 => Arc::new(numbers::<Float64Type>(values, typed_text::float)?),
        DataType::Date32 => Arc::new(numbers::<Date32Type>(values, typed_text::date)?),
        DataType::Timestamp(_, zone) => {
            let times = numbers::<TimestampMicrosecondType>(values, typed_text::microseconds)?;
            Arc::new(times.with_timezone_opt(zone.clone()))
        }
        DataType::Boolean => Arc::new(
            values
                .map(|it| parsed(it, typed_text::boolean))
                .collect::<ArrowResult<BooleanArray>>()?,
        ),
        DataType::Binary => Arc::new(values.collect::<BinaryArray>()),
        _ => Arc::new(StringArray::try_from_binary(values.collect())?),
    })
}
