//! The column of boxes that a GeoParquet file has beside its geometries.

use std::sync::Arc;

use arrow_array::builder::NullBufferBuilder;
use arrow_array::{Array, ArrayRef, Float64Array, StructArray};
use arrow_schema::{DataType, Field, Fields};
use gridwright_geometry::rect::Rect;
use gridwright_geometry::wkb;

use crate::geo_metadata::{COVERING_FIELDS, Contents};
use crate::rows::columns::binaries;
use crate::rows::record::ArrowResult;
use crate::rows::schema::GeometryColumn;

fn edge_fields() -> Fields {
    COVERING_FIELDS.iter().map(|edge| Field::new(*edge, DataType::Float64, false)).collect()
}

/// An empty geometry has no box, even in a column that has no nulls.
pub(crate) fn field(name: &str) -> Field {
    Field::new(name, DataType::Struct(edge_fields()), true)
}

/// The boxes of a column of WKB, whose extent and types are added to `contents`.
pub(crate) fn compute(
    geometries: &ArrayRef,
    column: &GeometryColumn,
    contents: &mut Contents,
) -> ArrowResult<ArrayRef> {
    let mut edges = COVERING_FIELDS.map(|_| Vec::with_capacity(geometries.len()));
    let (mut nulls, mut last_type) = (NullBufferBuilder::new(geometries.len()), None);
    for geometry in &binaries(geometries)? {
        let bounds = geometry.and_then(|it| column.bounds_of(it).ok().flatten());
        nulls.append(bounds.is_some());
        contents.bounds = contents.bounds.union(&bounds.unwrap_or(Rect::EMPTY));
        let values = bounds.map_or([0.0; 4], <[f64; 4]>::from);
        edges.iter_mut().zip(values).for_each(|(edge, value)| edge.push(value));
        let start = geometry.and_then(<[u8]>::first_chunk::<5>).copied();
        if std::mem::replace(&mut last_type, start) != start {
            geometry
                .and_then(|it| wkb::kind(it).ok())
                .into_iter()
                .for_each(|it| contents.add_type(it));
        }
    }
    let edges = edges.map(|edge| Arc::new(Float64Array::from(edge)) as ArrayRef);
    Ok(Arc::new(StructArray::new(edge_fields(), edges.into(), nulls.finish())))
}
