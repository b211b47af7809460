//! The layout of JSON records: GeoJSON, or objects with keys for their geometry.

use gridwright_geometry::geojson;
use gridwright_geometry::outline::Extent;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::remedy::geometry_settings;

use super::head::Head;
use super::offers::{MOST_OFFERS, ambiguous};
use crate::column_options::{ColumnOptions, RecordShape};
use crate::json_keys::{self, json_string};
use crate::layout::columns::Columns;
use crate::layout::{Layout, names};
use crate::values::geometry_field;

pub(crate) fn detect(head: &Head, options: &ColumnOptions) -> Result<Layout> {
    let geojson = Layout::new(Columns::GeoJson, b' ');
    let is_geojson = |line: &&[u8]| {
        Extent::of(|it| geojson::trace(line, it)).is_ok()
            || memchr::memmem::find(line, b"\"Feature\"").is_some()
    };
    let is_named = options.shape == Some(RecordShape::GeoJson);
    if options.chosen.is_empty() && (is_named || head.lines.iter().any(is_geojson)) {
        return Ok(geojson);
    }
    let (keys, holding_geometries) = keys_of(head);
    let found = match options.chosen.is_empty() {
        false => Vec::from_iter(
            options.resolve(&keys).filter(|it| it.is_plain() && it.least_width() <= keys.len()),
        ),
        true => {
            let mut found = [names::coordinate_columns(&keys), holding_geometries].concat();
            found.extend(
                found
                    .is_empty()
                    .then(|| names::loose_coordinate_columns(&keys))
                    .into_iter()
                    .flatten(),
            );
            found
        }
    };
    match found[..] {
        [only] => {
            options.check(&only)?;
            Ok(Layout {
                json_keys: only.numbers().iter().map(|&at| keys[at].clone()).collect(),
                ..geojson
            })
        }
        // Each line will then say what is wrong with it.
        [] if options.chosen.is_empty()
            && (keys.is_empty()
                || keys.iter().any(|it| it == "coordinates")
                    && keys.iter().any(|it| it == "type")) =>
        {
            Ok(geojson)
        }
        [] => {
            let has = listed(keys.iter().map(|key| format!("{key:?}")));
            let remedy = message!["; name their keys with ", geometry_settings()];
            Err(Error::input(
                head.path,
                message!["no coordinates found among the keys ", has, remedy],
            ))
        }
        _ => {
            let offers =
                found.iter().take(MOST_OFFERS).map(|it| it.settings(|at| keys[at].clone()));
            Err(Error::input(head.path, ambiguous(offers)))
        }
    }
}

/// The keys of the first records, and which of them hold a geometry.
fn keys_of(head: &Head) -> (Vec<String>, Vec<Columns>) {
    const MOST_KEYS: usize = 10_000;
    let (mut places, mut geometries) = (std::collections::HashMap::new(), Vec::new());
    let mut note = |key: &str, json: &[u8]| {
        let text = json_string(json).unwrap_or(json.into());
        let is_geometry = matches!(Extent::of(|it| geometry_field(&text, it)), Ok(Some(_)));
        if places.len() < MOST_KEYS {
            let next = places.len();
            let column = Columns::Geometry(*places.entry(key.to_owned()).or_insert(next));
            geometries.extend((is_geometry && !geometries.contains(&column)).then_some(column));
        }
        !is_geometry
    };
    // A malformed line is reported when it is read.
    head.lines.iter().for_each(|line| _ = json_keys::visit(line, &mut note));
    let mut keys = Vec::from_iter(places);
    keys.sort_by_key(|(_, place)| *place);
    (keys.into_iter().map(|(key, _)| key).collect(), geometries)
}
