//! The categories whose last rows are deleted. A schema and a file's dictionaries list categories that no
//! row has, so deleting the rows alone would leave those values in the index.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::Array;
use arrow_schema::{DataType, Field};
use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::rows::columns::texts;
use crate::rows::schema::TableSchema;
use crate::stored_rows::StoredRows;
use crate::types::carried::is_text;
use crate::types::categories;

/// By the names of their columns.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Categories(pub(crate) BTreeMap<String, BTreeSet<String>>);

impl Categories {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_all(&mut self, other: Self) {
        for (column, values) in other.0 {
            self.0.entry(column).or_default().extend(values);
        }
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.0.retain(|column, values| {
            values.retain(|value| other.0.get(column).is_some_and(|it| it.contains(value)));
            !values.is_empty()
        });
    }

    /// Adds those of the rows whose places are chosen. They were read with `table`, which `only_categories` gave.
    pub fn add_rows(
        &mut self,
        table: &TableSchema,
        stored: &StoredRows,
        is_chosen: impl Fn(u64) -> bool,
    ) -> Result<()> {
        each_value(table, stored, is_chosen, |column, value| {
            if !self.0.get(column).is_some_and(|it| it.contains(value)) {
                self.0.entry(column.into()).or_default().insert(value.into());
            }
        })
    }

    /// The opposite of `add_rows`.
    pub fn remove_rows(
        &mut self,
        table: &TableSchema,
        stored: &StoredRows,
        is_chosen: impl Fn(u64) -> bool,
    ) -> Result<()> {
        each_value(table, stored, is_chosen, |column, value| {
            _ = self.0.get_mut(column).map(|it| it.remove(value))
        })?;
        self.0.retain(|_, it| !it.is_empty());
        Ok(())
    }
}

fn each_value(
    table: &TableSchema,
    stored: &StoredRows,
    is_chosen: impl Fn(u64) -> bool,
    mut each: impl FnMut(&str, &str),
) -> Result<()> {
    for (field, column) in
        table.fields().iter().zip(&stored.columns).filter(|it| has_categories(it.0))
    {
        let values = texts(column).map_err(|cause| Error::Bug(cause.to_string()))?;
        let chosen =
            stored.rows.iter().filter(|it| is_chosen(it.place) && values.is_valid(it.number));
        chosen.for_each(|it| each(field.name(), values.value(it.number)));
    }
    Ok(())
}

fn has_categories(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Dictionary(_, values) if is_text(values))
}

impl TableSchema {
    /// The same rows with only their geometry and their columns of categories, if they have any.
    pub fn only_categories(&self) -> Option<Self> {
        let columns = Vec::from_iter(
            (0..self.fields().len()).filter(|&at| has_categories(&self.fields()[at])),
        );
        (!columns.is_empty()).then(|| self.narrowed_to(&columns))
    }

    pub fn without_categories(&self, erased: &Categories) -> Self {
        let narrowed = |field: Field| {
            let Some((mut list, erased)) = categories::of(&field).zip(erased.0.get(field.name()))
            else {
                return field;
            };
            list.retain(|it| !erased.contains(it));
            let is_ordered = field.dict_is_ordered() == Some(true);
            categories::with(field, Some(list), is_ordered)
        };
        self.clone().with_fields(self.own_fields().into_iter().map(narrowed).collect())
    }

    /// Whether a category that the `earlier` table lists is no longer listed.
    pub fn has_lost_categories_of(&self, earlier: &Self) -> bool {
        earlier.fields().iter().any(|field| {
            let own = self
                .fields()
                .find(field.name())
                .and_then(|it| categories::of(it.1))
                .unwrap_or_default();
            let own = BTreeSet::from_iter(own);
            categories::of(field).unwrap_or_default().iter().any(|it| !own.contains(it))
        })
    }
}
