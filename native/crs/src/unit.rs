//! What a step of 1 along a CRS's axes is.

use serde_json::Value;

use crate::Crs;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Degree,
    /// The CRS is projected.
    Metres(f64),
    /// Such as the grad.
    Other,
}

impl Crs {
    /// `None` if the CRS is unknown.
    pub fn unit(&self) -> Option<Unit> {
        match self {
            Self::Unknown => None,
            Self::Crs84 => Some(Unit::Degree),
            Self::ProjJson(definition) => Some(unit_of(definition)),
        }
    }
}

fn unit_of(definition: &Value) -> Unit {
    if let Some(horizontal) = definition.get("source_crs").or(definition["components"].get(0)) {
        return unit_of(horizontal);
    }
    let unit = &definition["coordinate_system"]["axis"][0]["unit"];
    let is_degree = |radians: f64| (radians.to_degrees() - 1.0).abs() < 1e-9;
    match (unit.as_str().or(unit["type"].as_str()), unit["conversion_factor"].as_f64()) {
        (Some("degree"), _) => Unit::Degree,
        (Some("metre"), _) => Unit::Metres(1.0),
        (Some("AngularUnit"), Some(radians)) if is_degree(radians) => Unit::Degree,
        (Some("LinearUnit"), Some(metres)) if metres > 0.0 => Unit::Metres(metres),
        _ => Unit::Other,
    }
}
