//! A column whose type is declared.

use serde::{Deserialize, Serialize};

use crate::value_type::ValueType;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ColumnKey {
    Position(usize),
    /// As in `Layout::column_members`.
    Member(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnType {
    pub key: ColumnKey,
    /// What messages call the column.
    pub name: String,
    #[serde(rename = "type")]
    pub value_type: ValueType,
    /// Whether earlier values gave it. It then takes only text that it gives back as it was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inferred: bool,
}
