//! Holds the values of a line to the types that its layout declares.

use gridwright_geometry::geojson::without_python_constants;
use gridwright_runtime::error::excerpt;
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;

use crate::json_keys::json_string;
use crate::layout::Layout;
use crate::layout::column_type::{ColumnKey, ColumnType};
use crate::layout::columns::Columns;
use crate::line_values::classify_json;
use crate::typed_text::classify;

/// A value that is not of its column's type.
pub(crate) struct WrongValue<'a> {
    column: &'a ColumnType,
    text: String,
}

impl WrongValue<'_> {
    pub fn cause(&self) -> String {
        let ColumnType { name, value_type, .. } = self.column;
        format!("the column {name:?} is of the type {value_type}, and cannot hold {:?}", self.text)
    }

    pub fn message(&self) -> Message {
        message![
            self.cause(),
            ". Correct it, choose another type with ",
            Setting::Type.to(format!("{}=TYPE", self.column.name)),
            ", or pass ",
            Setting::SkipBad
        ]
    }
}

impl Layout {
    /// The first in a line of UTF-8. A line that is malformed has none.
    pub(crate) fn wrong_value(&self, line: &[u8]) -> Option<WrongValue<'_>> {
        if self.types.is_empty() {
            return None;
        }
        // `kind` tells what the text would be taken for.
        let check = |key: &dyn Fn(&ColumnKey) -> bool, text: &[u8], kind: &dyn Fn() -> u16| {
            let column = self.types.iter().find(|it| key(&it.key))?;
            let other_mark = if self.decimal_byte() == b'.' { b',' } else { b'.' };
            let fits = column.value_type.takes(text)
                && !(column.value_type.is_number() && text.contains(&other_mark))
                && !(column.is_inferred && kind() & !column.value_type.inferred_kinds() != 0);
            (!fits).then(|| WrongValue { column, text: excerpt(text) })
        };
        if self.columns == Columns::GeoJson {
            let line = without_python_constants(line);
            return self.column_members(&line).ok()?.into_iter().find_map(|(key, json)| {
                let text = json_string(json).unwrap_or(json.into());
                let is_own = |it: &ColumnKey| matches!(it, ColumnKey::Member(own) if *own == key);
                check(&is_own, text.trim_ascii(), &|| classify_json(json))
            });
        }
        let mut fields = self.column_fields(line).ok()?;
        (0..).zip(std::iter::from_fn(|| fields.next_value().ok()?)).find_map(|(at, value)| {
            let text = Some(value.as_deref()?.trim_ascii()).filter(|it| !it.is_empty())?;
            check(&|it| *it == ColumnKey::Position(at), text, &|| {
                classify(text, self.decimal_byte())
            })
        })
    }
}
