//! Hive's `key=value` folders, whose keys become columns.

use arrow_schema::Field;
use gridwright_storage::path::split_name;
use gridwright_text::value_type::ValueType;
use percent_encoding::percent_decode_str;

use crate::types::value_types::data_type_of;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A key and its value.
pub type Folder = (String, Option<String>);

/// Those above the file at `path`, from the outermost in.
pub fn of(path: &str) -> Vec<Folder> {
    let decoded = |text| percent_decode_str(text).decode_utf8().map_or(text.into(), String::from);
    let pairs = split_name(path).0.split('/').filter_map(|folder| folder.split_once('='));
    let named = pairs.filter(|(key, _)| !key.is_empty());
    named.map(|(key, value)| (decoded(key), (value != NULL).then(|| decoded(value)))).collect()
}

/// A key is an integer unless some folder has another value.
pub fn type_of<'a>(mut values: impl Iterator<Item = &'a str>) -> ValueType {
    let is_integer = |text: &str| text.parse().is_ok_and(|value: i64| value.to_string() == text);
    if values.all(is_integer) { ValueType::INT64 } else { ValueType::String }
}

pub(crate) fn field(key: &str, value: Option<&str>) -> Field {
    Field::new(key, data_type_of(type_of(value.into_iter())), true)
}
