//! What a layout knows of its values: their encoding, and the types of some columns.

use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use super::Layout;
use super::column_type::{ColumnKey, ColumnType};
use super::columns::Columns;
use crate::column_options::{ColumnOptions, column_number};
use crate::encoding::TextEncoding;
use crate::value_type::ValueType;

/// The error for a column that a type is chosen for, and that is not among the `names`.
pub fn unknown_column(name: &str, names: &[String]) -> Error {
    let names = listed(names.iter().map(|name| format!("{name:?}")));
    Error::Usage(message![Setting::Type, format!(": {name:?} is none of the columns: {names}")])
}

pub fn is_geometry_column(name: &str) -> Error {
    Error::Usage(message![
        Setting::Type,
        format!(": {name:?} gives the geometry, and so has its type")
    ])
}

impl Layout {
    pub fn type_of(&self, key: &ColumnKey) -> Option<&ColumnType> {
        self.types.iter().find(|it| it.key == *key)
    }

    pub fn set_type(&mut self, column: ColumnType) {
        self.types.retain(|it| it.key != column.key);
        self.types.push(column);
    }

    /// With the encoding and the types that the options name.
    pub fn with_value_options(mut self, options: &ColumnOptions) -> Result<Self> {
        self.encoding = options.line_encoding().or(self.encoding);
        let names = self.column_names();
        for (name, value_type) in &options.types {
            let key = match self.columns {
                Columns::GeoJson => ColumnKey::Member(format!(".{name}")),
                _ => ColumnKey::Position(
                    column_number(name, &names)
                        .filter(|&at| at < names.len() || self.header.is_none() && at < MAX_COLUMNS)
                        .ok_or_else(|| unknown_column(name, &names))?,
                ),
            };
            let is_geometry =
                matches!(key, ColumnKey::Position(at) if self.columns.numbers().contains(&at));
            match is_geometry || self.json_keys.contains(name) {
                true if *value_type == ValueType::Float64
                    && self.named_columns().1.are_coordinates() => {}
                true => return Err(is_geometry_column(name)),
                false => self.set_type(ColumnType {
                    key,
                    name: name.clone(),
                    value_type: *value_type,
                    is_inferred: false,
                }),
            }
        }
        Ok(self)
    }

    /// For lines whose values become strings: they must be UTF-8, unless an encoding is known.
    pub fn decoded(self) -> Self {
        Self { encoding: self.encoding.or(Some(TextEncoding::utf8())), ..self }
    }

    /// For the same columns in another encoding. `None` if that cannot spell the header.
    pub fn in_encoding(mut self, encoding: Option<TextEncoding>) -> Option<Self> {
        let [own, other] = [self.encoding, encoding].map(|it| it.unwrap_or(TextEncoding::utf8()));
        if let Some(header) = self.header.as_mut().filter(|_| own != other) {
            header.0 = other.encode(&own.decode(&header.0)?)?;
        }
        Some(Self { encoding, ..self })
    }

    /// Its encoding, unless that is UTF-8.
    pub fn other_encoding(&self) -> Option<TextEncoding> {
        self.encoding.filter(|it| *it != TextEncoding::utf8())
    }
}

/// More would be keys that are data, and every row would pay for each of them.
pub const MAX_COLUMNS: usize = 10_000;
