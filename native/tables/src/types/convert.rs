//! Gives a column another type, if that changes none of its values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{
    Array, ArrayRef, MapArray, StructArray, UInt32Array, make_array, new_null_array,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Fields};
use arrow_select::take::take;

use super::carried::{is_bytes, is_text};
use super::parse;
use super::value_types::value_type_of;
use super::walk::{item_of, with_children};

fn cast(column: &dyn Array, to: &DataType) -> Option<ArrayRef> {
    cast_with_options(column, to, &CastOptions { safe: false, ..CastOptions::default() }).ok()
}

fn structs<'a>(
    own: &StructArray,
    fields: &Fields,
    columns: impl Iterator<Item = Option<&'a ArrayRef>>,
) -> Option<StructArray> {
    let columns = columns.zip(fields).map(|(column, field)| converted(column?, field.data_type()));
    StructArray::try_new(fields.clone(), columns.collect::<Option<_>>()?, own.nulls().cloned()).ok()
}

/// A double that was written for a float is either that float, or its shortest decimal number.
fn narrowed_floats(column: &ArrayRef) -> Option<ArrayRef> {
    let narrow = |value: f64| {
        let float = value as f32;
        let is_same = f64::from(float) == value
            || value.is_nan()
            || ryu::Buffer::new().format(float).parse() == Ok(value);
        is_same.then_some(float).ok_or(())
    };
    Some(Arc::new(
        column.as_primitive::<Float64Type>().try_unary::<_, Float32Type, _>(narrow).ok()?,
    ))
}

/// `None` if a value would change. Neither type has dictionaries or views.
pub(crate) fn converted(column: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let from = column.data_type();
    match (from, to) {
        _ if from == to => Some(column.clone()),
        _ if column.logical_null_count() == column.len() => Some(new_null_array(to, column.len())),
        (DataType::Struct(own), DataType::Struct(fields)) if own.len() == fields.len() => {
            let own = column.as_struct();
            Some(Arc::new(structs(
                own,
                fields,
                fields.iter().map(|it| own.column_by_name(it.name())),
            )?))
        }
        (DataType::Map(..), DataType::Map(field, is_sorted)) => {
            let (own, DataType::Struct(fields)) = (column.as_map(), field.data_type()) else {
                return None;
            };
            let entries = structs(own.entries(), fields, own.entries().columns().iter().map(Some))?;
            let map = MapArray::try_new(
                field.clone(),
                own.offsets().clone(),
                entries,
                own.nulls().cloned(),
                *is_sorted,
            );
            Some(Arc::new(map.ok()?))
        }
        _ if from.is_nested() || to.is_nested() => {
            let (item, own) = (item_of(from).and(item_of(to))?, column.to_data());
            let items = converted(&make_array(own.child_data()[0].clone()), item.data_type())?;
            let own = own.into_builder().data_type(with_children(from, vec![item.clone()]));
            cast(&make_array(own.child_data(vec![items.to_data()]).build().ok()?), to)
        }
        _ if is_text(to) || is_bytes(to) && (is_text(from) || is_bytes(from)) => cast(column, to),
        _ if is_text(from) => {
            let text = cast(column, &DataType::Binary)?;
            let text = text.as_binary::<i32>();
            // Nothing here tells a decimal comma from one between thousands.
            value_type_of(to).filter(|_| !text.iter().flatten().any(|it| it.contains(&b',')))?;
            parse::column(to, text.iter()).ok()
        }
        (DataType::Float64, DataType::Float32) => narrowed_floats(column),
        (DataType::Float16 | DataType::Float32, DataType::Float32 | DataType::Float64) => {
            cast(column, to)
        }
        _ => cast(column, to)
            .filter(|it| cast(it, from).is_some_and(|back| back.to_data() == column.to_data())),
    }
}

/// The first row of a column that cannot be `converted`.
pub(crate) fn first_that_would_change(column: &ArrayRef, to: &DataType) -> Option<usize> {
    let would_change = |row: &usize| {
        take(column, &UInt32Array::from(vec![*row as u32]), None)
            .is_ok_and(|it| converted(&it, to).is_none())
    };
    (0..column.len()).find(would_change)
}
