//! Coordinate reference systems. They are carried from input to output, and never applied.

#![forbid(unsafe_code)]

pub mod prj;
pub mod unit;

use std::fmt;
use std::str::FromStr;

use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Crs {
    #[default]
    Unknown,
    /// Longitude and latitude on WGS 84, which GeoParquet assumes if it is told nothing.
    Crs84,
    ProjJson(Value),
}

fn epsg_definition(code: u64) -> Option<Value> {
    serde_json::from_str(epsg_utils::epsg_to_projjson(code.try_into().ok()?).ok()?).ok()
}

/// `epsg-utils` leaves out the axes of a projection's base, without which PROJ refuses the whole.
fn add_base_axes(definition: &mut Value) {
    if let Some(base) = definition.get_mut("base_crs")
        && let Some(whole) = base["id"]["code"].as_u64().and_then(epsg_definition)
    {
        *base = whole;
    }
    let parts = definition.get_mut("components").and_then(Value::as_array_mut);
    parts.into_iter().flatten().for_each(add_base_axes);
}

impl Crs {
    pub fn of_epsg_code(code: u32) -> Result<Self, String> {
        let unknown = || format!("EPSG:{code} is not a known code");
        let mut definition = epsg_definition(code.into()).ok_or_else(unknown)?;
        add_base_axes(&mut definition);
        Ok(Self::ProjJson(definition))
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }

    /// As in `EPSG:32618`.
    fn code(&self) -> Option<String> {
        let id = match self {
            Self::Unknown => return None,
            Self::Crs84 => return Some("OGC:CRS84".into()),
            Self::ProjJson(definition) => definition.get("id")?,
        };
        let code = id.get("code")?;
        let code = code.as_str().map_or_else(|| code.to_string(), Into::into);
        Some(format!("{}:{code}", id.get("authority")?.as_str()?))
    }

    /// Whether coordinates mean the same in both. Ours are always x and then y, so EPSG:4326, whose
    /// axes go the other way, is CRS84.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let code = |crs: &Self| {
            crs.code().map(|it| if it == "EPSG:4326" { "OGC:CRS84".into() } else { it })
        };
        self == other || code(self).is_some_and(|it| Some(it) == code(other))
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

    /// Takes a code, PROJJSON, `srid:N` as Parquet has it, or `unknown`.
    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(definition @ Value::Object(_)) = serde_json::from_str(text) {
            return Ok(Self::ProjJson(definition));
        }
        let words = text.trim().to_ascii_lowercase();
        let number = words.strip_prefix("epsg:").or(words.strip_prefix("srid:")).unwrap_or(&words);
        match (&*words, number.parse()) {
            ("ogc:crs84" | "crs84", _) => Ok(Self::Crs84),
            ("unknown" | "srid:0", _) => Ok(Self::Unknown),
            (_, Ok(code)) => Self::of_epsg_code(code),
            _ => Err(format!("{text:?} is not EPSG:N, OGC:CRS84, PROJJSON or unknown")),
        }
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code(), self) {
            (Some(code), _) => write!(f, "{}", code.escape_debug()),
            (None, Self::ProjJson(definition)) => write!(f, "{}", definition["name"]),
            (None, _) => f.write_str("unknown"),
        }
    }
}
