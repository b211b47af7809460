//! The values of a line other than its geometry: the fields of delimited text, or the members of JSON.

use gridwright_geometry::malformed::Malformed;
use gridwright_records::fields::Fields;

use crate::json_keys::{json_string, members};
use crate::layout::Layout;
use crate::layout::columns::{Columns, DecimalMark};
use crate::typed_text::{self, classify, seen};

impl Layout {
    /// The fields that are columns, which the corners of SpatialHadoop's polygons are not.
    pub fn column_fields<'a>(&self, line: &'a [u8]) -> Result<Fields<'a>, Malformed> {
        let mut fields = self.dialect().split(line);
        if self.columns == Columns::Polygon {
            let corners = fields.next().transpose()?.and_then(typed_text::float).unwrap_or(0.0);
            fields
                .by_ref()
                .take((corners as usize).saturating_mul(2))
                .try_for_each(|field| field.map(drop))?;
        }
        Ok(fields)
    }

    /// The JSON of each member, under its key: a `.` and the name of a property, or a `/` and that of
    /// a feature's own member.
    pub fn column_members<'a>(&self, line: &'a [u8]) -> Result<Vec<(String, &'a [u8])>, Malformed> {
        /// These are in the geometry, or follow from it.
        const SPENT: [&str; 5] = ["type", "geometry", "geometries", "coordinates", "bbox"];
        let (mut all, is_geojson) = (Vec::new(), self.json_keys.is_empty());
        for (name, value) in members(line).ok_or(Malformed::GeoJson)? {
            let json = value.get().as_bytes();
            match (is_geojson && name == "properties").then(|| members(json)).flatten() {
                None if !is_geojson => {
                    all.extend((self.json_keys != [&*name]).then(|| (format!(".{name}"), json)))
                }
                Some(properties) => all.extend(
                    properties
                        .into_iter()
                        .map(|(name, it)| (format!(".{name}"), it.get().as_bytes())),
                ),
                None if SPENT.contains(&&*name) || name == "properties" && json == b"null" => {}
                None => all.push((format!("/{name}"), json)),
            }
        }
        Ok(all)
    }

    /// The decimal mark of the columns that are no coordinates.
    #[inline]
    pub fn decimal_byte(&self) -> u8 {
        if self.decimal_mark == DecimalMark::Comma { b',' } else { b'.' }
    }
}

/// One of `seen`, or 0 for a null.
pub fn classify_json(json: &[u8]) -> u16 {
    match json {
        b"null" => 0,
        [b'"', text @ .., b'"'] => match json_string(json) {
            Some(_) => Some(classify(text, b'.') & seen::STRINGS)
                .filter(|&it| it != 0)
                .unwrap_or(seen::TEXT),
            // Half of a surrogate pair has no UTF-8.
            None => seen::JSON,
        },
        _ => Some(classify(json, b'.')).filter(|&it| it != seen::TEXT).unwrap_or(seen::JSON),
    }
}
