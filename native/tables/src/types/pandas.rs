//! What pandas notes of a table, under the key `pandas`: its own type for each column, and which
//! columns are the index. An index that is a range is only noted, and is no column of the file.

use arrow_schema::{Fields, Metadata};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) const KEY: &str = "pandas";

/// The column of an index that has no name.
pub(crate) const UNNAMED_INDEX: &str = "__index_level_0__";

fn parsed(metadata: &Metadata) -> Option<Value> {
    serde_json::from_str(metadata.get(KEY)?).ok().filter(Value::is_object)
}

fn listed<'a>(notes: &'a Value, key: &str) -> &'a [Value] {
    notes[key].as_array().map_or(&[], Vec::as_slice)
}

fn column_of(entry: &Value) -> Option<&str> {
    entry["field_name"].as_str().or(entry["name"].as_str())
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct RangeIndex {
    name: Value,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// `None` if it is not of so many rows, as when a tool has copied it from another file.
    pub fn of(metadata: &Metadata, rows: i64) -> Option<Self> {
        let notes = parsed(metadata)?;
        let [only] = listed(&notes, "index_columns") else { return None };
        let range = Self::deserialize(only).ok().filter(|it| it.step != 0)?;
        let (span, step) =
            (i128::from(range.stop) - i128::from(range.start), i128::from(range.step));
        (((span + step - step.signum()) / step).max(0) == rows.into()).then_some(range)
    }

    pub fn is_default(&self) -> bool {
        (self.start, self.step) == (0, 1) && self.name.is_null()
    }

    /// What it is called as a column beside these.
    pub fn column(&self, fields: &Fields) -> String {
        self.name
            .as_str()
            .filter(|name| fields.find(name).is_none())
            .unwrap_or(UNNAMED_INDEX)
            .into()
    }

    pub fn label(&self, row: u64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(row as i64))
    }

    /// Notes that it has become this column.
    pub fn note_as(&self, column: &str, metadata: &mut Metadata) {
        let Some(mut notes) = parsed(metadata) else { return };
        let entry = json!({
            "name": self.name, "field_name": column, "pandas_type": "int64", "numpy_type": "int64", "metadata": null
        });
        notes["columns"] = listed(&notes, "columns").iter().cloned().chain([entry]).collect();
        notes["index_columns"] = json!([column]);
        metadata.insert(KEY, notes.to_string());
    }
}

/// The notes for a table of these `fields`, from those of the tables whose rows it has, in any order.
/// A column's entry stays only where its type has.
pub(crate) fn rewritten(tables: &[(&Metadata, &Fields)], fields: &Fields) -> Option<String> {
    let mut distinct = tables.to_vec();
    distinct.dedup_by(|a, b| a.0.get(KEY) == b.0.get(KEY) && a.1 == b.1);
    let all = Vec::from_iter(
        distinct.iter().filter_map(|(metadata, own)| Some((parsed(metadata)?, *own))),
    );
    let index_of = |notes: &Value| -> Vec<Value> {
        let is_there = |it: &&Value| it.as_str().is_some_and(|name| fields.find(name).is_some());
        listed(notes, "index_columns").iter().filter(is_there).cloned().collect()
    };
    let index = all.iter().map(|it| index_of(&it.0)).find(|it| !it.is_empty()).unwrap_or_default();
    let entry_for = |field: &arrow_schema::FieldRef| {
        let entries = all.iter().filter_map(|(notes, own)| {
            let entry =
                listed(notes, "columns").iter().find(|it| column_of(it) == Some(field.name()))?;
            Some((own.find(field.name())?.1.data_type() == field.data_type(), entry))
        });
        // The types that can hold nulls, such as Int64, sort before those that cannot.
        let (is_same, entry) =
            entries.min_by_key(|(is_same, entry)| (!is_same, entry["numpy_type"].to_string()))?;
        // pandas needs an entry for each column of the index.
        let untyped = || {
            json!({
                "name": entry["name"], "field_name": field.name(), "pandas_type": "object", "numpy_type": "object", "metadata": null
            })
        };
        is_same
            .then(|| entry.clone())
            .or_else(|| index.contains(&json!(field.name())).then(untyped))
    };
    let mut notes = all.first()?.0.clone();
    notes["columns"] = fields.iter().filter_map(entry_for).collect();
    notes["index_columns"] = index.into();
    Some(notes.to_string())
}
