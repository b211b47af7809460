//! The key of a stored row, as a hash of 128 bits.

use std::borrow::Cow;

use arrow_array::{Array, ArrayRef};
use arrow_cast::display::array_value_to_string;
use arrow_row::{RowConverter, SortField};
use gridwright_geometry::geojson::without_python_constants;
use gridwright_geometry::malformed::Malformed;
use gridwright_runtime::error::{Error, Result, excerpt, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_text::column_options::column_number;
use gridwright_text::json_keys::json_string;
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::schema::Schema;
use crate::stored_rows::StoredRows;
use crate::types::carried::plain_type;

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyColumns {
    /// As an expression has them.
    pub names: Vec<String>,
    /// That which the rows are to be read with.
    pub schema: Schema,
    /// Their places in that. JSON has none.
    places: Vec<usize>,
}

/// Data frames write whole numbers so, once their column has a null.
fn without_empty_fraction(text: &[u8]) -> &[u8] {
    let is_whole = |it: &&[u8]| it.strip_prefix(b"-").unwrap_or(it).iter().all(u8::is_ascii_digit);
    text.strip_suffix(b".0").filter(is_whole).unwrap_or(text)
}

impl KeyColumns {
    /// `schema` is that of an index.
    pub fn new(schema: &Schema, chosen: &[String]) -> Result<Self> {
        let (all, may_be_unnamed) = match schema {
            Schema::Text(layout) if layout.columns == Columns::GeoJson => {
                return Ok(Self {
                    names: chosen.into(),
                    schema: schema.clone(),
                    places: Vec::new(),
                });
            }
            Schema::Text(layout) => (layout.header_names(), layout.header.is_none()),
            Schema::Table(table) => (table.names(), false),
        };
        let place = |name: &String| {
            let unnamed = name.strip_prefix("column_").filter(|_| may_be_unnamed).unwrap_or(name);
            column_number(unnamed, &all).filter(|&at| at < all.len() || may_be_unnamed).ok_or_else(
                || {
                    let known = if may_be_unnamed {
                        "0, 1 and so on".into()
                    } else {
                        listed(all.iter().map(|it| format!("{it:?}")))
                    };
                    Error::Usage(message![
                        Setting::Key,
                        format!(": {name:?} is none of the columns: {known}")
                    ])
                },
            )
        };
        let places = chosen.iter().map(place).collect::<Result<Vec<_>>>()?;
        let names = Vec::from_iter(
            places
                .iter()
                .map(|&at| all.get(at).map_or_else(|| format!("column_{at}"), Clone::clone)),
        );
        let Schema::Table(table) = schema else {
            return Ok(Self { names, schema: schema.clone(), places });
        };
        let narrowed = table.narrowed_to(&places);
        let places = names.iter().filter_map(|it| Some(narrowed.fields().find(it)?.0)).collect();
        Ok(Self { names, schema: narrowed.into(), places })
    }

    /// One for each row of the file at `path`. It is `None` if a value is null, or the row is malformed.
    pub fn hashes(&self, path: &str, stored: &StoredRows) -> Result<Vec<Option<u128>>> {
        let table = match &self.schema {
            Schema::Table(table) => table,
            Schema::Text(layout) => return self.hashes_of_lines(path, layout, stored),
        };
        let columns = Vec::from_iter(self.places.iter().map(|&at| stored.columns[at].clone()));
        let fields = self
            .places
            .iter()
            .map(|&at| SortField::new(plain_type(table.fields()[at].data_type())));
        let rows = RowConverter::new(fields.collect()).and_then(|it| it.convert_columns(&columns));
        let rows =
            rows.map_err(|cause| Error::Usage(message![Setting::Key, format!(": {cause}")]))?;
        let nulls = Vec::from_iter(columns.iter().filter_map(|it| it.logical_nulls()));
        let hash = |row: usize| {
            nulls
                .iter()
                .all(|it| it.is_valid(row))
                .then(|| XxHash3_128::oneshot(rows.row(row).data()))
        };
        Ok(stored.rows.iter().map(|it| hash(it.number)).collect())
    }

    fn hashes_of_lines(
        &self,
        path: &str,
        layout: &Layout,
        stored: &StoredRows,
    ) -> Result<Vec<Option<u128>>> {
        let mut key = Vec::new();
        let hash = |at: usize| {
            if stored.rows[at].is_malformed() {
                return Ok(None);
            }
            let (line, mut is_whole) = (stored.records.get(at), true);
            key.clear();
            let read = self.each_text(layout, line, |value| {
                is_whole &= !value.is_empty();
                key.extend(without_empty_fraction(value).len().to_le_bytes());
                key.extend_from_slice(without_empty_fraction(value));
            });
            read.map_err(|cause| Error::input(path, format!("{cause}, in {:?}", excerpt(line))))?;
            Ok(is_whole.then(|| XxHash3_128::oneshot(&key)))
        };
        (0..stored.rows.len()).map(hash).collect()
    }

    /// A null is empty.
    fn each_text(
        &self,
        layout: &Layout,
        line: &[u8],
        mut each: impl FnMut(&[u8]),
    ) -> Result<(), Malformed> {
        if layout.columns == Columns::GeoJson {
            let line = without_python_constants(line);
            let members = layout.column_members(&line)?;
            for name in &self.names {
                // A property comes before a feature's own member.
                let found = members.iter().filter(|it| it.0[1..] == *name).min_by_key(|it| &it.0);
                let json = found.map(|it| it.1).filter(|it| it != b"null").unwrap_or_default();
                each(json_string(json).unwrap_or(json.into()).trim_ascii());
            }
            return Ok(());
        }
        for &place in &self.places {
            let mut fields = layout.column_fields(line)?;
            fields.by_ref().take(place).try_for_each(|it| it.map(drop))?;
            each(fields.next_value()?.flatten().as_deref().unwrap_or_default().trim_ascii());
        }
        Ok(())
    }

    /// Those of one row, for a message.
    pub fn values(&self, stored: &StoredRows, at: usize) -> Vec<Option<String>> {
        let Schema::Text(layout) = &self.schema else {
            let row = stored.rows[at].number;
            let value = |column: &ArrayRef| {
                let is_valid = column.logical_nulls().is_none_or(|it| it.is_valid(row));
                is_valid.then(|| array_value_to_string(column, row).unwrap_or_else(|_| "?".into()))
            };
            return self.places.iter().map(|&place| value(&stored.columns[place])).collect();
        };
        let mut values = Vec::new();
        let read = self.each_text(layout, stored.records.get(at), |bytes| {
            let text: Cow<str> = layout
                .encoding
                .and_then(|it| it.decode(bytes))
                .unwrap_or(String::from_utf8_lossy(bytes));
            values.push((!text.is_empty()).then(|| text.into_owned()));
        });
        read.map_or(Vec::new(), |()| values)
    }
}
