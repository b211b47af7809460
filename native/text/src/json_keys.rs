//! JSON objects that are no GeoJSON, and have their geometry under keys of their own.
//!
//! A key with dots, such as `position.lat`, may also lead into nested objects.

use std::borrow::Cow;
use std::fmt;

use gridwright_geometry::geojson::{self, without_python_constants};
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::number;
use gridwright_geometry::outline::Outline;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::coordinates::is_nan;
use crate::values::{geometry_field, is_null};

/// An object's members, in their order.
pub fn members(json: &[u8]) -> Option<Vec<(String, &RawValue)>> {
    struct Members;
    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    let mut reader = serde_json::Deserializer::from_slice(json);
    reader.deserialize_map(Members).ok().filter(|_| reader.end().is_ok())
}

pub fn json_string(json: &[u8]) -> Option<Cow<'_, [u8]>> {
    match json {
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => Some(text.into()),
        _ => Some(serde_json::from_slice::<String>(json).ok()?.into_bytes().into()),
    }
}

/// Gives `each` every member under its dotted key, and then those inside it if `each` says so.
pub(crate) fn visit(
    line: &[u8],
    each: &mut dyn FnMut(&str, &[u8]) -> bool,
) -> Result<(), Malformed> {
    fn descend(json: &[u8], prefix: &str, each: &mut dyn FnMut(&str, &[u8]) -> bool) -> Option<()> {
        /// No table nests its coordinates deeper, and each level parses the text again.
        const MOST_DOTS: usize = 4;
        for (name, value) in members(json)? {
            let (key, value) = (prefix.to_owned() + &name, value.get().as_bytes());
            if each(&key, value) && value.starts_with(b"{") && key.matches('.').count() < MOST_DOTS
            {
                descend(value, &(key + "."), each)?;
            }
        }
        Some(())
    }
    let line = without_python_constants(line);
    descend(&line, "", each).ok_or_else(|| geojson::cause_of_failure(&line))
}

/// The numbers under the keys; `None` if one has no value.
pub(crate) fn numbers(line: &[u8], keys: &[String]) -> Result<Option<[f64; 4]>, Malformed> {
    let mut found = [Ok(None); 4];
    visit(line, &mut |key, json| {
        for (slot, _) in found.iter_mut().zip(keys).filter(|(_, wanted)| *wanted == key) {
            let text = json_string(json).unwrap_or(json.into());
            *slot = match text.trim_ascii() {
                text if is_null(text) || is_nan(text) => Ok(None),
                text => number::whole(text).map(Some).ok_or(Malformed::Number),
            };
        }
        keys.iter().any(|wanted| wanted.starts_with(key))
    })?;
    let mut values = Some([0.0; 4]);
    for (at, number) in found.into_iter().take(keys.len()).enumerate() {
        match (number?, &mut values) {
            (Some(number), Some(values)) => values[at] = number,
            _ => values = None,
        }
    }
    Ok(values)
}

/// The GeoJSON, or the string of WKT or hex WKB, under a key.
pub(crate) fn trace(
    line: &[u8],
    wanted: &str,
    outline: &mut impl Outline,
) -> Result<(), Malformed> {
    let mut value = Vec::new();
    visit(line, &mut |key, json| {
        if key == wanted {
            value = json_string(json).unwrap_or(json.into()).into();
        }
        key != wanted && wanted.starts_with(key)
    })?;
    geometry_field(value.trim_ascii(), outline)
}
