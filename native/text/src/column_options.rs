//! What the user may say about the columns. What that leaves open, the input decides.

use gridwright_crs::Crs;
use gridwright_records::dialect::Escape;
use gridwright_records::source::EscapeCheck;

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
        let find = |wanted: &String| {
            let only = |same: fn(&str, &str) -> bool| {
                let mut found = (0..names.len()).filter(|&at| same(&names[at], wanted.trim()));
                found.next().filter(|_| found.next().is_none())
            };
            (wanted.parse().ok())
                .or_else(|| only(|a, b| a == b))
                .or_else(|| only(|a, b| a.to_lowercase() == b.to_lowercase()))
        };
        self.chosen.iter().map(find).collect()
    }
}
