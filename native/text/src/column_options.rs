//! What the user may say about the columns. What that leaves open, the input decides.

use gridwright_crs::Crs;
use gridwright_records::dialect::Escape;
use gridwright_records::file_split::ByteOrder;
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use crate::encoding::TextEncoding;
use crate::value_type::ValueType;

/// What a record holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecordShape {
    Point,
    Rect,
    Wkt,
    Osm,
    OsmPoint,
    Polygon,
    GeoJson,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HeaderChoice {
    #[default]
    Detect,
    Present,
    Absent,
}

/// Of two coordinates in one field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AxisOrder {
    LatLon,
    LonLat,
}

/// What stands between the thousands of a coordinate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Thousands {
    #[default]
    Detect,
    None,
    Mark(char),
}

impl Thousands {
    pub(crate) fn mark(self) -> Option<char> {
        if let Self::Mark(mark) = self { Some(mark) } else { None }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ColumnOptions {
    pub shape: Option<RecordShape>,
    pub separator: Option<u8>,
    pub header: HeaderChoice,
    pub no_quotes: bool,
    pub escape: Option<Escape>,
    /// That which a look at a whole file has found.
    pub found_escape: Option<Escape>,
    /// Whether records may be other than lines: quoted fields may span lines, and JSON share them.
    pub spans_lines: bool,
    pub thousands: Thousands,
    /// If the one chosen column holds two numbers.
    pub pair: Option<AxisOrder>,
    /// Names or 0-based numbers: one for a geometry, two for a point, four for a box, or none.
    pub chosen: Vec<String>,
    /// Takes the place of whatever the input says.
    pub crs: Option<Crs>,
    /// Takes the place of what a Shapefile says.
    pub encoding: Option<TextEncoding>,
    /// By the columns' names or 0-based numbers.
    pub types: Vec<(String, ValueType)>,
    /// Which table to read of a file that has several.
    pub layer: Option<String>,
}

impl ColumnOptions {
    #[doc(hidden)]
    pub fn escape_check(&self) -> EscapeCheck {
        match (self.escape, self.found_escape) {
            (Some(_), _) => EscapeCheck::None,
            (None, Some(_)) => EscapeCheck::Conflicts,
            (None, None) => EscapeCheck::Every,
        }
    }

    pub(crate) fn chosen_by_name(&self) -> bool {
        self.chosen.iter().any(|column| column.parse::<usize>().is_err())
    }

    /// The numbers of the chosen columns, if `names` has them all, each once.
    #[doc(hidden)]
    pub fn chosen_numbers(&self, names: &[String]) -> Option<Vec<usize>> {
        self.chosen.iter().map(|wanted| column_number(wanted, names)).collect()
    }

    pub(crate) fn utf16(&self) -> Option<ByteOrder> {
        self.encoding?.utf16()
    }

    /// That of the lines as they are read, when UTF-16 has become UTF-8.
    pub(crate) fn line_encoding(&self) -> Option<TextEncoding> {
        self.encoding.filter(|it| it.utf16().is_none())
    }

    /// Refuses a file whose byte-order mark contradicts the encoding.
    pub(crate) fn check_against_mark(&self, name: &str, start: &[u8]) -> Result<()> {
        match (encoding_rs::Encoding::for_bom(start), self.line_encoding()) {
            (Some((marked, _)), Some(named)) if named != TextEncoding::utf8() => {
                let problem = format!(
                    "its byte-order mark says {}, and not {named}; leave out ",
                    marked.name()
                );
                Err(Error::input(name, message![problem, Setting::Encoding]))
            }
            _ => Ok(()),
        }
    }
}

/// That of a column which is given by its number, or by a name that only it has.
pub fn column_number(wanted: &str, names: &[String]) -> Option<usize> {
    let only = |same: fn(&str, &str) -> bool| {
        let mut found = (0..names.len()).filter(|&at| same(&names[at], wanted.trim()));
        found.next().filter(|_| found.next().is_none())
    };
    (wanted.parse().ok())
        .or_else(|| only(|a, b| a == b))
        .or_else(|| only(|a, b| a.to_lowercase() == b.to_lowercase()))
}
