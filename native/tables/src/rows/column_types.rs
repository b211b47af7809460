//! The types of the columns of text. A sample could miss the one word in a column of numbers, so
//! the mappers look at every value, and no file is written before all of them have reported.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use arrow_schema::{DataType, Field, TimeUnit};
use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message::Message;
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;
use serde::{Deserialize, Serialize};

use super::field_marks::{JSON_EXTENSION, MEMBER_KEY, RAW_TEXT_KEY, is_json_column};
use super::schema::{GeometrySource, TableSchema, free_name};
use super::typed_text::seen;

/// More would be keys that are data, and every row would pay for each of them.
pub(crate) const MAX_COLUMNS: usize = 10_000;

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
    /// Those that give a table which was made from text its columns again.
    pub fn of(table: &TableSchema) -> Self {
        let bits_of = |field: &Field| match field.data_type() {
            _ if is_json_column(field) => seen::JSON,
            DataType::Binary => seen::TEXT | seen::BYTES,
            own => {
                let typed = [
                    seen::INTEGER,
                    seen::FLOAT,
                    seen::BOOLEAN,
                    seen::DATE,
                    seen::LOCAL_TIME,
                    seen::UTC_TIME,
                ];
                typed
                    .into_iter()
                    .find(|&bits| data_type(bits).as_ref() == Some(own))
                    .unwrap_or(seen::TEXT)
            }
        };
        let (mut types, Some(layout)) = (Self::default(), &table.text_input) else {
            return Self::default();
        };
        let is_made = |at| {
            table.encoded_column() == Some(at) && !matches!(layout.columns, Columns::Geometry(_))
        };
        for (at, field) in table.fields().iter().enumerate().filter(|(at, _)| !is_made(*at)) {
            match field.metadata().get(MEMBER_KEY) {
                Some(key) => {
                    types.note_key(key, at, bits_of(field));
                    types.ordered_keys.push(key.clone());
                }
                None => types.by_position.push(bits_of(field)),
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

    /// For a table whose text is passed on as it is, so that it need not be UTF-8.
    pub fn of_any_encoding(mut self) -> Self {
        self.by_position.iter_mut().for_each(|bits| *bits &= !seen::BYTES);
        self
    }

    pub(crate) fn note_key(&mut self, key: &str, place: usize, bits: u16) {
        match self.by_key.get_mut(key) {
            Some(known) => *known = (known.0.min(place), known.1 | bits),
            None => _ = self.by_key.insert(key.into(), (place, bits)),
        }
    }

    /// The table that holds these records.
    pub fn table(&self, layout: &Layout) -> Result<TableSchema> {
        let names =
            if layout.columns == Columns::Polygon { Vec::new() } else { layout.column_names() };
        let mut fields = Vec::new();
        for at in 0..self.by_position.len().max(names.len()).max(layout.columns.least_width()) {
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
                    field(name, seen::FLOAT)
                }
                _ => field(name, self.by_position.get(at).copied().unwrap_or(0)),
            });
        }
        let mut keys: Vec<_> = self.by_key.iter().collect();
        keys.sort_by_cached_key(|(key, (place, _))| {
            (self.ordered_keys.iter().position(|it| it == *key), *place)
        });
        // A property keeps its name if a feature's own member, such as `id`, has it too.
        let is_property = |name: &str| self.by_key.contains_key(&format!(".{name}"));
        for (key, &(_, bits)) in keys {
            let name = match key.strip_prefix('.') {
                Some(name) => name.into(),
                None if is_property(&key[1..]) => format!("feature_{}", &key[1..]),
                None => key[1..].to_owned(),
            };
            let is_mixed = bits & !STRINGS != 0 && data_type(bits).is_none();
            let mut field = field(free_name(&name, &fields), bits);
            field.metadata_mut().insert(MEMBER_KEY, key.clone());
            if is_mixed {
                let [key, name] = JSON_EXTENSION;
                field.metadata_mut().insert(key, name);
                field.metadata_mut().insert("ARROW:extension:metadata", "");
            }
            fields.push(field);
        }
        let source = match layout.columns {
            Columns::Geometry(column) => column,
            _ => {
                fields.push(Field::new(free_name("geometry", &fields), DataType::Binary, true));
                fields.len() - 1
            }
        };
        let table = TableSchema::new(fields, GeometrySource::Encoded(source), self.crs(layout)?);
        Ok(TableSchema { text_input: Some(layout.clone()), ..table }.as_stored())
    }

    fn crs(&self, layout: &Layout) -> Result<Crs> {
        let refuse = |problem: Message| Error::input("the input", problem);
        match (&self.srids.iter().collect::<Vec<_>>()[..], &layout.crs) {
            ([first, second, ..], _) => Err(refuse(format!(
                "its geometries have the SRIDs {first} and {second}; gridwright does not reproject"
).into())),
            (_, Some(named)) => Ok(named.clone()),
            (&[&srid], None) => Crs::choose(None, Crs::of_epsg_code(srid)).map_err(refuse),
            ([], None) => Ok(layout.implied_crs()),
        }
    }
}

/// What a JSON string can be.
pub(crate) const STRINGS: u16 = seen::TEXT | seen::DATE | seen::LOCAL_TIME | seen::UTC_TIME;

/// `None` if only text holds all the values.
fn data_type(bits: u16) -> Option<DataType> {
    let are_all = |allowed: u16| bits != 0 && bits & !allowed == 0;
    Some(match bits {
        _ if are_all(seen::INTEGER | seen::LONG_INTEGER) => DataType::Int64,
        _ if are_all(seen::INTEGER | seen::FLOAT) => DataType::Float64,
        seen::BOOLEAN => DataType::Boolean,
        seen::DATE => DataType::Date32,
        seen::LOCAL_TIME => DataType::Timestamp(TimeUnit::Microsecond, None),
        seen::UTC_TIME => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        _ => return None,
    })
}

fn field(name: String, bits: u16) -> Field {
    if bits & seen::BYTES == 0 {
        return Field::new(name, data_type(bits).unwrap_or(DataType::Utf8), true);
    }
    log::warn!(
        "the column {name:?} is not UTF-8, so it is stored as bytes; convert the input to get text"
    );
    Field::new(name, DataType::Binary, true)
        .with_metadata(HashMap::from([(RAW_TEXT_KEY.into(), "true".into())]))
}
