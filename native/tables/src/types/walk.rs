//! The fields inside a field, and the paths that name them: `a.b` in a struct, `a[]` in a list, and
//! `a[key]` and `a[value]` in a map.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};

/// That of any kind of list.
pub(crate) fn item_of(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

pub(crate) fn children(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::Map(entries, _) => children(entries.data_type()),
        other => item_of(other).map_or(&[], std::slice::from_ref),
    }
}

/// The path of the child at a place.
pub(crate) fn child_path(path: &str, data_type: &DataType, at: usize) -> String {
    match data_type {
        DataType::Struct(fields) => format!("{path}.{}", fields[at].name()),
        DataType::Map(..) => format!("{path}[{}]", if at == 0 { "key" } else { "value" }),
        _ => format!("{path}[]"),
    }
}

/// The same kind of container, around as many other `children`.
pub(crate) fn with_children(data_type: &DataType, children: Vec<FieldRef>) -> DataType {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView, Map, Struct};
    match data_type {
        Struct(_) => Struct(children.into()),
        Map(entries, is_sorted) => Map(
            Arc::new(entries.as_ref().clone().with_data_type(Struct(children.into()))),
            *is_sorted,
        ),
        List(_) => List(children[0].clone()),
        LargeList(_) => LargeList(children[0].clone()),
        ListView(_) => ListView(children[0].clone()),
        LargeListView(_) => LargeListView(children[0].clone()),
        FixedSizeList(_, size) => FixedSizeList(children[0].clone(), *size),
        leaf => leaf.clone(),
    }
}

/// Passes every field through `change` with its path, the inner ones first. The leaves come in the
/// order that Parquet stores them in.
pub(crate) fn rebuilt(field: &Field, change: &mut dyn FnMut(&str, Field) -> Field) -> Field {
    fn under(path: &str, field: &Field, change: &mut dyn FnMut(&str, Field) -> Field) -> Field {
        let own = field.data_type();
        let inner = children(own)
            .iter()
            .enumerate()
            .map(|(at, it)| Arc::new(under(&child_path(path, own, at), it, change)));
        let data_type = with_children(own, inner.collect());
        change(path, field.clone().with_data_type(data_type))
    }
    under(field.name(), field, change)
}

/// The fields that hold no others, with their paths.
pub(crate) fn leaves(fields: &[FieldRef]) -> Vec<(String, Field)> {
    let mut all = Vec::new();
    for field in fields {
        rebuilt(field, &mut |path, field| {
            all.extend(
                children(field.data_type()).is_empty().then(|| (path.into(), field.clone())),
            );
            field
        });
    }
    all
}
