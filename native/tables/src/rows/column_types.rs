//! The types of the columns of text. A sample could miss the one word in a column of numbers, so
//! the mappers look at every value, and no file is written before all of them have reported.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::{DataType, Field};
use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;
use gridwright_text::layout::Layout;
use gridwright_text::layout::column_type::ColumnKey;
use gridwright_text::layout::columns::Columns;
use gridwright_text::typed_text::seen;
use gridwright_text::value_type::ValueType;
use serde::{Deserialize, Serialize};

use super::field_marks::{MEMBER_KEY, as_json_column, is_json_column};
use super::schema::{GeometrySource, TableSchema, free_name};
use crate::types::value_types::data_type_of;

/// What some records have shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnTypes {
    /// For each field of delimited text, the bits of `seen`.
    pub(crate) by_position: Vec<u16>,
    /// For each key of GeoJSON, its earliest place in a feature, and the bits.
    pub(crate) by_key: BTreeMap<String, (usize, u16)>,
    pub(crate) srids: BTreeSet<u32>,
    /// The keys of a table that exists already, whose columns keep their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ordered_keys: Vec<String>,
}

impl ColumnTypes {
    /// Those that give a table which was made from text its columns again. Their layout has the types
    /// of those that hold no text.
    pub fn of(table: &TableSchema) -> Self {
        let mut types = Self::default();
        let folders = table.text_input.as_ref().and_then(|it| it.folder_columns.as_ref());
        for (at, (key, field)) in table.text_columns().enumerate() {
            let bits = if is_json_column(field) { seen::JSON } else { seen::TEXT };
            match key {
                ColumnKey::Member(key) => {
                    types.note_key(&key, at, bits);
                    types.ordered_keys.push(key);
                }
                // The folders' columns have declared types, and move if the text gains columns.
                ColumnKey::Position(at) if folders.is_some_and(|it| at >= it.own_width) => {}
                ColumnKey::Position(_) => types.by_position.push(bits),
            }
        }
        types
    }

    pub fn absorb(&mut self, other: Self) {
        self.by_position.resize(self.by_position.len().max(other.by_position.len()), 0);
        self.by_position.iter_mut().zip(other.by_position).for_each(|(own, theirs)| *own |= theirs);
        other.by_key.iter().for_each(|(key, &(place, bits))| self.note_key(key, place, bits));
        self.srids.extend(other.srids);
        self.ordered_keys = other.ordered_keys.max(std::mem::take(&mut self.ordered_keys));
    }

    pub(crate) fn note_key(&mut self, key: &str, place: usize, bits: u16) {
        match self.by_key.get_mut(key) {
            Some(known) => *known = (known.0.min(place), known.1 | bits),
            None => _ = self.by_key.insert(key.into(), (place, bits)),
        }
    }

    /// Whether no further record could give a column of delimited text another type.
    pub fn is_settled(&self, layout: &Layout, column: usize) -> bool {
        let is_text = |&bits: &u16| bits != 0 && ValueType::inferred_from(bits).is_none();
        self.by_position.get(column).is_some_and(is_text)
            || layout.type_of(&ColumnKey::Position(column)).is_some()
    }

    /// Whether these records have only nulls in a column of their table.
    pub fn lacks_values(&self, column: usize, field: &Field) -> bool {
        let of_member =
            field.metadata().get(MEMBER_KEY).map(|key| self.by_key.get(key).map(|it| it.1));
        of_member.unwrap_or(self.by_position.get(column).copied()).unwrap_or(0) == 0
    }

    /// The table that holds these records.
    pub fn table(&self, layout: &Layout) -> Result<TableSchema> {
        let names =
            if layout.columns == Columns::Polygon { Vec::new() } else { layout.column_names() };
        if let Some((header, encoding)) = layout.header.as_ref().zip(layout.encoding)
            && encoding.decode(&header.0).is_none()
        {
            let remedy = message![
                "; name the file's own encoding, as in ",
                Setting::Encoding.to("windows-1252")
            ];
            return Err(Error::input(
                "the input",
                message![format!("its header is not in {encoding}"), remedy],
            ));
        }
        let (mut fields, mut by_key, mut width) =
            (Vec::new(), self.by_key.clone(), self.by_position.len());
        for column in &layout.types {
            match &column.key {
                ColumnKey::Position(at) => width = width.max(at + 1),
                ColumnKey::Member(key) => _ = by_key.entry(key.clone()).or_insert((usize::MAX, 0)),
            }
        }
        let field = |name: String, key: ColumnKey, bits: u16| {
            let value_type =
                layout.type_of(&key).map(|it| it.value_type).or(ValueType::inferred_from(bits));
            Field::new(name, value_type.map_or(DataType::Utf8, data_type_of), true)
        };
        for at in 0..width.max(names.len()).max(layout.columns.least_width()) {
            let name = names
                .get(at)
                .filter(|name| !name.is_empty())
                .map(|name| name.replace("\"\"", "\""));
            let name = free_name(&name.unwrap_or_else(|| format!("column_{at}")), &fields);
            fields.push(match layout.columns {
                Columns::Geometry(column) if column == at => {
                    Field::new(name, DataType::Binary, true)
                }
                columns if columns.is_plain() && columns.numbers().contains(&at) => {
                    Field::new(name, DataType::Float64, true)
                }
                _ => field(
                    name,
                    ColumnKey::Position(at),
                    self.by_position.get(at).copied().unwrap_or(0),
                ),
            });
        }
        let mut keys: Vec<_> = by_key.iter().collect();
        keys.sort_by_cached_key(|(key, (place, _))| {
            (self.ordered_keys.iter().position(|it| it == *key).unwrap_or(usize::MAX), *place)
        });
        // A property keeps its name if a feature's own member, such as `id`, has it too.
        let is_property = |name: &str| by_key.contains_key(&format!(".{name}"));
        for (key, &(_, bits)) in keys {
            let name = match key.strip_prefix('.') {
                Some(name) => name.into(),
                None if is_property(&key[1..]) => format!("feature_{}", &key[1..]),
                None => key[1..].to_owned(),
            };
            let column = ColumnKey::Member(key.clone());
            let is_mixed = bits & !seen::STRINGS != 0
                && ValueType::inferred_from(bits).is_none()
                && layout.type_of(&column).is_none();
            let mut field = field(free_name(&name, &fields), column, bits);
            field.metadata_mut().insert(MEMBER_KEY, key.clone());
            fields.push(if is_mixed { as_json_column(field) } else { field });
        }
        let source = match layout.columns {
            Columns::Geometry(column) => column,
            _ => {
                fields.push(Field::new(free_name("geometry", &fields), DataType::Binary, true));
                fields.len() - 1
            }
        };
        let table = TableSchema::new(fields, GeometrySource::Encoded(source), self.crs(layout)?);
        let mut text_input = Layout { encoding: layout.other_encoding(), ..layout.clone() };
        text_input.types.retain(|it| !it.is_inferred);
        Ok(TableSchema { text_input: Some(text_input), ..table }.as_stored())
    }

    pub fn crs(&self, layout: &Layout) -> Result<Crs> {
        let refuse = |problem: Message| Error::input("the input", problem);
        match (&self.srids.iter().collect::<Vec<_>>()[..], &layout.crs) {
            ([first, second, ..], _) => Err(refuse(
                format!(
                    "its geometries have the SRIDs {first} and {second}, and a column has one CRS"
                )
                .into(),
            )),
            (_, Some(named)) => Ok(named.clone()),
            (&[&srid], None) => Crs::choose(None, Crs::of_srid(srid)).map_err(refuse),
            ([], None) => Ok(layout.implied_crs()),
        }
    }
}

impl TableSchema {
    /// If it was made from text: each column that the text had, with its place there.
    pub(crate) fn text_columns(&self) -> impl Iterator<Item = (ColumnKey, &Field)> {
        let is_of_text = |&(at, _): &(usize, _)| {
            self.text_input.as_ref().is_some_and(|it| {
                self.encoded_column() != Some(at) || matches!(it.columns, Columns::Geometry(_))
            })
        };
        self.fields().iter().enumerate().filter(is_of_text).map(|(at, field)| {
            let member = field.metadata().get(MEMBER_KEY).cloned();
            (member.map_or(ColumnKey::Position(at), ColumnKey::Member), &**field)
        })
    }
}
