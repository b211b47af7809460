//! GeoArrow's encodings: lists, nested as the type is, of coordinates.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::{Axes, Kind, Outline};

pub(crate) fn trace(
    array: &dyn Array,
    row: usize,
    kind: Kind,
    outline: &mut impl Outline,
) -> Result<(), Malformed> {
    outline.open(kind);
    if kind == Kind::Point {
        vertices(array, row..row + 1, true, outline)?;
    } else {
        let (values, mut range) = members(array, row).ok_or(Malformed::Binary)?;
        match kind.member() {
            Some(member) => range.try_for_each(|row| trace(values, row, member, outline))?,
            None => vertices(values, range, false, outline)?,
        }
    }
    outline.close();
    Ok(())
}

fn members(list: &dyn Array, row: usize) -> Option<(&dyn Array, Range<usize>)> {
    if let Some(list) = list.as_list_opt::<i32>() {
        let ends = list.value_offsets();
        return Some((list.values(), ends[row] as usize..ends[row + 1] as usize));
    }
    let list = list.as_list_opt::<i64>()?;
    let ends = list.value_offsets();
    Some((list.values(), ends[row] as usize..ends[row + 1] as usize))
}

/// An axis's values, the place of the first, and the step to the next.
type Strided<'a> = (&'a [f64], usize, usize);

fn coordinates(array: &dyn Array) -> Option<(Axes, Vec<Strided<'_>>)> {
    fn doubles(array: &dyn Array) -> Option<&[f64]> {
        Some(array.as_primitive_opt::<Float64Type>()?.values())
    }
    if let DataType::FixedSizeList(field, size @ 2..=4) = array.data_type() {
        let (values, size) = (doubles(array.as_fixed_size_list().values())?, *size as usize);
        let m = size == 4 || field.name() == "xym";
        let axes = Axes { z: size - usize::from(m) == 3, m };
        return Some((axes, (0..size).map(|axis| (values, axis, size)).collect()));
    }
    let separate = array.as_struct_opt()?;
    let [x, y, z, m] = ["x", "y", "z", "m"].map(|name| doubles(separate.column_by_name(name)?));
    let present = [Some(x?), Some(y?), z, m].into_iter().flatten();
    Some((Axes { z: z.is_some(), m: m.is_some() }, present.map(|values| (values, 0, 1)).collect()))
}

fn vertices(
    array: &dyn Array,
    rows: Range<usize>,
    may_be_empty: bool,
    outline: &mut impl Outline,
) -> Result<(), Malformed> {
    let (axes, columns) = coordinates(array).ok_or(Malformed::Binary)?;
    outline.axes(axes);
    for row in rows {
        let value = |(values, first, step): &Strided| values[first + row * step];
        let (x, y) = (value(&columns[0]), value(&columns[1]));
        if !(may_be_empty && x.is_nan() && y.is_nan()) {
            outline.vertex(x, y);
            outline.further(columns[2..].iter().map(value));
        }
    }
    Ok(())
}
