//! The settings that an error may name. Each front spells them in its own way.

use serde::{Deserialize, Serialize};

use crate::side::Side;

/// Something that a user can set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Setting {
    X,
    Y,
    Box,
    Geometry,
    LatLon,
    LonLat,
    Shape,
    Separator,
    Header,
    NoQuotes,
    Escape,
    Multiline,
    Thousands,
    Encoding,
    Type,
    Layer,
    Crs,
    SkipBad,
    MaxRecord,
    Valid,
    Sindex,
    Format,
    Compress,
    BlockSize,
    Overwrite,
    Id,
    Key,
    AddColumns,
    Rect,
    Near,
    Nearest,
    Sphere,
    Plane,
    ToCrs,
    FilterCrs,
    AllowBallpark,
    Intersects,
    Select,
    Where,
    GroupBy,
    CountBy,
    Text,
    Publish,
}

impl Setting {
    /// In lower case, with hyphens.
    pub fn name(self) -> &'static str {
        match self {
            Self::X => "x",
            Self::Y => "y",
            Self::Box => "box",
            Self::Geometry => "geometry",
            Self::LatLon => "lat-lon",
            Self::LonLat => "lon-lat",
            Self::Shape => "shape",
            Self::Separator => "separator",
            Self::Header => "header",
            Self::NoQuotes => "no-quotes",
            Self::Escape => "escape",
            Self::Multiline => "multiline",
            Self::Thousands => "thousands",
            Self::Encoding => "encoding",
            Self::Type => "type",
            Self::Layer => "layer",
            Self::Crs => "crs",
            Self::SkipBad => "skip-bad",
            Self::MaxRecord => "max-record",
            Self::Valid => "valid",
            Self::Sindex => "sindex",
            Self::Format => "format",
            Self::Compress => "compress",
            Self::BlockSize => "block-size",
            Self::Overwrite => "overwrite",
            Self::Id => "id",
            Self::Key => "key",
            Self::AddColumns => "add-columns",
            Self::Rect => "rect",
            Self::Near => "near",
            Self::Nearest => "nearest",
            Self::Sphere => "sphere",
            Self::Plane => "plane",
            Self::ToCrs => "to-crs",
            Self::FilterCrs => "filter-crs",
            Self::AllowBallpark => "allow-ballpark",
            Self::Intersects => "intersects",
            Self::Select => "select",
            Self::Where => "where",
            Self::GroupBy => "group-by",
            Self::CountBy => "count-by",
            Self::Text => "text",
            Self::Publish => "publish",
        }
    }

    /// Whether it is only on or off.
    pub fn is_flag(self) -> bool {
        use Setting::*;
        matches!(
            self,
            Header
                | NoQuotes
                | Multiline
                | SkipBad
                | Overwrite
                | AddColumns
                | Sphere
                | Plane
                | AllowBallpark
                | Text
                | Publish
        )
    }

    /// Whether a join has it once for each side.
    pub fn is_of_columns(self) -> bool {
        use Setting::*;
        matches!(
            self,
            X | Y
                | Box
                | Geometry
                | LatLon
                | LonLat
                | Shape
                | Separator
                | Header
                | NoQuotes
                | Escape
                | Multiline
                | Thousands
                | Encoding
                | Type
                | Layer
                | Crs
        )
    }

    /// The setting with a value.
    pub fn to(self, value: impl ToString) -> NamedSetting {
        NamedSetting { value: Some(value.to_string()), ..self.into() }
    }
}

/// A setting as a message names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedSetting {
    pub setting: Setting,
    /// The value that the message offers, if it has one.
    pub value: Option<String>,
    /// In a join, the side whose columns are meant.
    pub side: Option<Side>,
}

impl From<Setting> for NamedSetting {
    fn from(setting: Setting) -> Self {
        Self { setting, value: None, side: None }
    }
}

impl NamedSetting {
    /// As in `left-geometry`.
    pub fn name(&self) -> String {
        let name = self.setting.name();
        self.side.map_or(name.into(), |side| format!("{}-{name}", side.name()))
    }

    /// As on a command line, which is also how the options of the Rust interface are parsed.
    pub fn as_option(&self) -> String {
        let value =
            self.value.as_deref().map_or(String::new(), |it| format!(" {}", shell_word(it)));
        format!("--{}{value}", self.name())
    }
}

/// How a front writes a setting.
pub type Spelling = fn(&NamedSetting) -> String;

/// As one word for a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./,+=:".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
