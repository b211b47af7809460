//! Hive's `key=value` folders, whose keys become columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use arrow_schema::{DataType, Field};
use gridwright_storage::path::split_name;
use percent_encoding::percent_decode_str;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// From the outermost folder in.
pub(crate) fn of(path: &str) -> Vec<(String, Option<String>)> {
    let decoded = |text| percent_decode_str(text).decode_utf8().map_or(text.into(), String::from);
    let pairs = split_name(path).0.split('/').filter_map(|folder| folder.split_once('='));
    let named = pairs.filter(|(key, _)| !key.is_empty());
    named.map(|(key, value)| (decoded(key), (value != NULL).then(|| decoded(value)))).collect()
}

fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|value: &i64| value.to_string() == text)
}

/// A key is an integer unless some folder has another value.
pub(crate) fn field(key: &str, value: Option<&str>) -> Field {
    let is_integer = value.is_none_or(|value| integer(value).is_some());
    Field::new(key, if is_integer { DataType::Int64 } else { DataType::Utf8 }, true)
}

pub(crate) fn column(field: &Field, value: Option<&str>, rows: usize) -> ArrayRef {
    match field.data_type() {
        DataType::Int64 => Arc::new(Int64Array::from(vec![value.and_then(integer); rows])),
        _ => Arc::new(StringArray::from(vec![value; rows])),
    }
}
