//! What a field may hold in the place of a number: no value, or a geometry.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Outline;
use gridwright_geometry::{geojson, wkb, wkt};
use gridwright_records::dialect::unescaped;
use gridwright_runtime::error::Result;

use crate::coordinates::is_nan;

/// The ways that databases and statistics programs write "no value".
pub fn is_null(field: &[u8]) -> bool {
    ["", "null", r"\N", "NA", "N/A"].iter().any(|null| field.eq_ignore_ascii_case(null.as_bytes()))
}

/// WKT, hex WKB, GeoJSON or no value.
pub fn geometry_field(field: &[u8], outline: &mut impl Outline) -> Result<(), Malformed> {
    match field {
        field if is_null(field) || is_nan(field) => Ok(()),
        // JSON's first quote shows how the field's own quotes were escaped.
        [b'{', rest @ ..] => match rest.trim_ascii_start() {
            [b'"', b'"', ..] => geojson::trace(&unescaped(field, false), outline),
            [b'\\', ..] => geojson::trace(&unescaped(field, true), outline),
            _ => geojson::trace(field, outline),
        }
        .map_err(|it| if it == Malformed::SeveralFeatures { Malformed::GeoJson } else { it }),
        field @ [b'0' | b'\\', ..] => wkb::trace_hex(field, outline),
        field if wkt::trace(field, outline)? == field.len() => Ok(()),
        _ => Err(Malformed::Geometry),
    }
}
