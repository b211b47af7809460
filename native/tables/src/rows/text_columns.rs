//! From the values that `from_text` wrote to typed columns.

use std::borrow::Cow;
use std::collections::HashMap;

use arrow_array::ArrayRef;
use arrow_schema::{ArrowError, FieldRef};
use gridwright_text::json_keys::json_string;

use super::field_marks::{MEMBER_KEY, is_json_column};
use super::packed_text::next_value;
use super::record::{ArrowResult, RowRecord};
use super::schema::TableSchema;
use crate::types::parse;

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
            parse::column(field.data_type(), rests.iter_mut().map(next_value))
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
            parse::column(field.data_type(), values.iter().map(Option::as_deref))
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
