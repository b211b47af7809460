//! What a CRS is, and whether two are the same.

use std::fmt;
use std::str::FromStr;

use gridwright_geometry::geojson::WGS84_SRID;
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lookup::{are_equivalent, definition_of};

const CRS84: &str = "OGC:CRS84";

/// A coordinate reference system. It parses from a code of any authority, WKT, PROJJSON or a PROJ
/// string. Coordinates are always x and then y, whatever it says of its axes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Crs {
    /// Nothing says where the coordinates are.
    #[default]
    Unknown,
    /// Longitude and latitude on WGS 84, which GeoParquet assumes if it is told nothing.
    Crs84,
    #[doc(hidden)]
    ProjJson(Value),
}

#[doc(hidden)]
impl Crs {
    /// PostGIS numbers Esri's systems among EPSG's.
    pub fn of_srid(srid: u32) -> Result<Self, String> {
        let by = |authority: &str| definition_of(&format!("{authority}:{srid}"));
        let found = by("EPSG").or_else(|_| by("ESRI"));
        found.map(Self::ProjJson).map_err(|_| format!("EPSG:{srid} is not a known code"))
    }

    /// That of a file which may have an authority's code, WKT, both or neither.
    pub fn of_code_or_wkt(code: Option<String>, wkt: Option<&str>) -> Result<Self, String> {
        match (code.map(|it| it.parse()), wkt.filter(|it| !it.trim().is_empty())) {
            (Some(Ok(crs)), _) => Ok(crs),
            (_, Some(wkt)) => wkt.parse(),
            (unknown_code, None) => unknown_code.unwrap_or(Ok(Self::Unknown)),
        }
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }

    /// As in `EPSG:32618`.
    pub(crate) fn code(&self) -> Option<String> {
        let id = match self {
            Self::Unknown => return None,
            Self::Crs84 => return Some(CRS84.into()),
            Self::ProjJson(definition) => definition.get("id")?,
        };
        let code = id.get("code")?;
        let code = code.as_str().map_or_else(|| code.to_string(), Into::into);
        Some(format!("{}:{code}", id.get("authority")?.as_str()?))
    }

    /// The number by which EWKB would name it.
    pub fn srid(&self) -> Option<u32> {
        match self.code()?.split_once(':')? {
            ("OGC", "CRS84") => Some(WGS84_SRID),
            ("EPSG" | "ESRI", code) => code.parse().ok(),
            _ => None,
        }
    }

    /// As PROJ reads it.
    pub(crate) fn text(&self) -> Option<String> {
        match self {
            Self::ProjJson(definition) => Some(definition.to_string()),
            other => other.code(),
        }
    }

    /// Whether coordinates mean the same in both.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other
            || self.srid().is_some_and(|it| Some(it) == other.srid())
            || self.text().zip(other.text()).is_some_and(|(a, b)| are_equivalent(&a, &b))
    }

    /// The CRS of an input that `declares` one, when the user may have `chosen` another.
    pub fn choose(chosen: Option<&Self>, declares: Result<Self, String>) -> Result<Self, Message> {
        chosen
            .cloned()
            .map_or(declares, Ok)
            .map_err(|it| message![it, "; name the CRS with ", Setting::Crs])
    }
}

impl FromStr for Crs {
    type Err = String;

    /// It also takes a bare number or `srid:N` for a code of EPSG, and `unknown`.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_matches(|it: char| it.is_whitespace() || "\0\u{feff}".contains(it));
        if let Ok(definition @ Value::Object(_)) = serde_json::from_str(text) {
            return Ok(Self::ProjJson(definition));
        }
        let words = text.to_ascii_lowercase().replace(": ", ":");
        let number = words.strip_prefix("epsg:").or(words.strip_prefix("srid:")).unwrap_or(&words);
        match (&*words, number.parse()) {
            ("ogc:crs84" | "crs84" | "urn:ogc:def:crs:ogc:1.3:crs84", _) => Ok(Self::Crs84),
            ("unknown" | "srid:0", _) => Ok(Self::Unknown),
            (_, Ok(code)) => Self::of_srid(code),
            _ => definition_of(text).map(Self::ProjJson),
        }
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::ProjJson(definition) = self else {
            return f.write_str(if self.is_unknown() { "unknown" } else { CRS84 });
        };
        let own = definition.get("source_crs").unwrap_or(definition);
        match (self.code(), own["name"].as_str().filter(|it| *it != "unknown")) {
            (Some(code), _) => write!(f, "{}", code.escape_debug()),
            (None, Some(name)) => write!(f, "{name:?}"),
            (None, None) => f.write_str("one without a name"),
        }
    }
}
