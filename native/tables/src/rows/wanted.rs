//! The columns that are read from one file, and how they become those of the table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, FieldRef};
use gridwright_geometry::malformed::Malformed;
use gridwright_records::file_split::{FileSplit, Origin};
use gridwright_records::framing::TableFraming;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Place, Result, excerpt, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use super::columns::{as_iso_wkb, srids, texts};
use super::schema::TableSchema;
use crate::input::ReadOptions;
use crate::row_filter::RowFilter;
use crate::types::carried::{is_bytes, plain_type};
use crate::types::categories;
use crate::types::convert::{converted, first_that_would_change};
use crate::types::value_types::type_name;

pub(crate) struct WantedColumn {
    /// What the file calls it.
    pub name: String,
    /// The type that it must end in.
    pub data_type: DataType,
    field: FieldRef,
    is_wkb: bool,
    /// If it gives the geometry: the only one that its values may name, or zero for none.
    srid: Option<u32>,
    /// What every row has if the file lacks it, unless that is an error.
    constant: Option<Option<String>>,
    /// The values that have a place in its order.
    categories: Option<HashSet<String>>,
    /// Files that have other types for it.
    type_origins: Vec<String>,
}

/// The columns of the records. Under `RecordForm::Geometry` those are only the `source_columns`.
pub(crate) fn own_columns(schema: &TableSchema, form: RecordForm) -> Vec<usize> {
    match form {
        RecordForm::Geometry => schema.source_columns().into(),
        _ => (0..schema.fields().len()).collect(),
    }
}

/// For each column that the filter tests, its place among the `wanted`, unless it is a geometry that is made.
pub(crate) fn tested_places(filter: &RowFilter, wanted: &[WantedColumn]) -> Vec<Option<usize>> {
    let place = |(table, at): (&TableSchema, usize)| {
        wanted.iter().position(|it| it.field.name() == table.fields()[at].name())
    };
    filter.table_columns().map(|it| place(it?)).collect()
}

/// The `own_columns`, and then those that only the filter needs.
pub(crate) fn wanted_columns(
    split: &FileSplit,
    framing: &TableFraming,
    origin: Origin,
    schema: &TableSchema,
    options: ReadOptions,
) -> Vec<WantedColumn> {
    let column = |schema: &TableSchema, at: usize| {
        let (field, is_primary) = (&schema.fields()[at], Some(at) == schema.encoded_column());
        let is_geometry = is_primary || schema.further.contains_key(field.name());
        WantedColumn {
            name: framing
                .geometry_name
                .as_ref()
                .filter(|_| is_primary)
                .unwrap_or(field.name())
                .clone(),
            data_type: plain_type(field.data_type()),
            field: field.clone(),
            is_wkb: is_geometry && is_bytes(field.data_type()),
            srid: split.crs.srid.filter(|_| schema.source_columns() == [at]),
            constant: split.folder_values.get(field.name()).cloned(),
            categories: categories::in_order(field)
                .filter(|_| origin != Origin::Index)
                .map(HashSet::from_iter),
            type_origins: schema.type_origins.get(field.name()).cloned().unwrap_or_default(),
        }
    };
    let mut wanted =
        Vec::from_iter(own_columns(schema, options.form).into_iter().map(|at| column(schema, at)));
    for (table, at) in options.filter.iter().flat_map(|it| it.table_columns()).flatten() {
        if wanted.iter().all(|it| it.field.name() != table.fields()[at].name()) {
            wanted.push(column(table, at));
        }
    }
    wanted
}

impl WantedColumn {
    /// The error for a value, at a place in the file called `name`.
    pub fn refusal(&self, name: &str, place: Place, value: &str) -> Error {
        let (column, wanted) = (self.field.name(), type_name(&self.data_type));
        let others = listed(self.type_origins.iter().filter(|it| *it != name).cloned());
        let reason = match &self.categories {
            Some(_) => "has ordered categories".into(),
            None if others.is_empty() => format!("is of the type {wanted}"),
            None => format!("must be of the type {wanted}, to join that of {others},"),
        };
        let problem = format!(
            "the column {column:?} {reason} and cannot hold {:?}",
            excerpt(value.as_bytes())
        );
        Error::Value {
            place,
            problem: message![
                problem,
                ". Choose another type with ",
                Setting::Type.to(format!("{column}=TYPE"))
            ],
        }
    }

    /// The table's column for the file's `own`, which has so many `rows`. `place_of` names one of them.
    pub fn conform(
        &self,
        own: Option<ArrayRef>,
        rows: usize,
        name: &str,
        place_of: &dyn Fn(usize) -> Place,
    ) -> Result<ArrayRef> {
        let mut own = match (own, &self.constant) {
            (Some(own), _) => own,
            (None, Some(value)) => Arc::new(StringArray::from(vec![value.as_deref(); rows])),
            (None, None) => {
                return Err(Error::input(
                    name,
                    format!("it lacks the column {:?} of the plan or the index", self.name),
                ));
            }
        };
        if self.is_wkb && is_bytes(own.data_type()) {
            let iso = as_iso_wkb(&own, None).map_err(|cause| Error::input(name, cause))?;
            if !Arc::ptr_eq(&iso, &own) {
                self.check_srids(&own, place_of)?;
            }
            own = iso;
        } else {
            self.check_srids(&own, place_of)?;
        }
        let refusal = |row: usize| {
            let value = array_value_to_string(&own, row).unwrap_or_else(|_| "its value".into());
            self.refusal(name, place_of(row), if own.is_null(row) { "null" } else { &value })
        };
        let column = converted(&own, &self.data_type)
            .ok_or_else(|| refusal(first_that_would_change(&own, &self.data_type).unwrap_or(0)))?;
        self.first_stranger(&column).map_or(Ok(column.clone()), |row| Err(refusal(row)))
    }

    fn check_srids(&self, column: &ArrayRef, place_of: &dyn Fn(usize) -> Place) -> Result<()> {
        let Some(expected) = self.srid else { return Ok(()) };
        let other =
            |(row, found): (usize, Option<u32>)| Some((row, found.filter(|&it| it != expected)?));
        srids(column).into_iter().enumerate().find_map(other).map_or(Ok(()), |(row, found)| {
            let value = array_value_to_string(column, row).unwrap_or_default();
            Err(Error::record(place_of(row), Malformed::of_srid(found, expected), value.as_bytes()))
        })
    }

    /// The first row with a null or a category that the column has no room for.
    fn first_stranger(&self, column: &ArrayRef) -> Option<usize> {
        if !self.field.is_nullable() && column.null_count() > 0 {
            return (0..column.len()).find(|&row| column.is_null(row));
        }
        let categories = self.categories.as_ref()?;
        texts(column).ok()?.iter().position(|it| it.is_some_and(|it| !categories.contains(it)))
    }
}
