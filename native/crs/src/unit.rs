//! What a step of 1 along a CRS's axes is, and the degrees that the CRS rests on.

use serde_json::{Value, json};

use crate::system::Crs;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Degree,
    /// The CRS is projected.
    Metres(f64),
    /// Such as the grad.
    Other,
}

#[doc(hidden)]
impl Crs {
    /// `None` if the CRS is unknown.
    pub fn unit(&self) -> Option<Unit> {
        match self {
            Self::Unknown => None,
            Self::Crs84 => Some(Unit::Degree),
            Self::ProjJson(definition) => Some(unit_of(definition)),
        }
    }

    pub fn is_in_degrees(&self) -> bool {
        self.unit() == Some(Unit::Degree)
    }

    pub fn is_projected(&self) -> bool {
        matches!(self.unit(), Some(Unit::Metres(_)))
    }

    /// Longitude and latitude on its own datum. `None` if it has no place on a globe, as a site's plan.
    pub fn in_degrees(&self) -> Option<Self> {
        match self {
            Self::ProjJson(definition) if !self.is_in_degrees() => {
                degrees_of(definition).map(Self::ProjJson)
            }
            other => Some(other.clone()).filter(|it| !it.is_unknown()),
        }
    }

    /// Whether its ellipsoid is that of the Moon or of another planet.
    pub fn is_of_another_body(&self) -> bool {
        let Self::ProjJson(definition) = self else { return false };
        let ellipsoid = &base_of(definition)["datum"]["ellipsoid"];
        let radius = ellipsoid["semi_major_axis"].as_f64().or(ellipsoid["radius"].as_f64());
        radius.is_some_and(|it| !(6.3e6..6.4e6).contains(&it))
    }
}

/// Without its heights, and without a shift to another datum.
pub(crate) fn horizontal_part(definition: &Value) -> &Value {
    let inner = definition.get("source_crs").or(definition["components"].get(0));
    inner.map_or(definition, horizontal_part)
}

fn base_of(definition: &Value) -> &Value {
    let horizontal = horizontal_part(definition);
    horizontal.get("base_crs").map_or(horizontal, base_of)
}

fn degrees_of(definition: &Value) -> Option<Value> {
    if let Some(horizontal) = definition["components"].get(0) {
        return degrees_of(horizontal);
    }
    if let Some(source) = definition.get("source_crs") {
        let mut bound = definition.as_object()?.clone();
        bound.insert("source_crs".into(), degrees_of(source)?);
        return Some(bound.into());
    }
    let base = base_of(definition);
    base.get("datum").or(base.get("datum_ensemble"))?.get("ellipsoid")?;
    let mut degrees = base.as_object()?.clone();
    degrees.insert("type".into(), "GeographicCRS".into());
    if unit_of(base) != Unit::Degree {
        let axis = |name: &str, direction: &str| json!({ "name": name, "abbreviation": name[..3], "direction": direction, "unit": "degree" });
        let axes = [axis("Longitude", "east"), axis("Latitude", "north")];
        degrees
            .insert("coordinate_system".into(), json!({ "subtype": "ellipsoidal", "axis": axes }));
        degrees.remove("id");
    }
    Some(degrees.into())
}

fn unit_of(definition: &Value) -> Unit {
    let unit = &horizontal_part(definition)["coordinate_system"]["axis"][0]["unit"];
    let is_degree = |radians: f64| (radians.to_degrees() - 1.0).abs() < 1e-9;
    match (unit.as_str().or(unit["type"].as_str()), unit["conversion_factor"].as_f64()) {
        (Some("degree"), _) => Unit::Degree,
        (Some("metre"), _) => Unit::Metres(1.0),
        (Some("AngularUnit"), Some(radians)) if is_degree(radians) => Unit::Degree,
        (Some("LinearUnit"), Some(metres)) if metres > 0.0 => Unit::Metres(metres),
        _ => Unit::Other,
    }
}
