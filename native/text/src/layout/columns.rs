//! Which columns hold a record's geometry.

use serde::{Deserialize, Serialize};

/// The 0-based columns that hold a record's geometry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Columns {
    Point([usize; 2]),
    Box([usize; 4]),
    /// WKT, hex WKB or GeoJSON.
    Geometry(usize),
    /// Two numbers in one field, the latitude first.
    LatLon(usize),
    LonLat(usize),
    /// `n,x1,y1,...,xn,yn`.
    Polygon,
    /// A line of JSON.
    GeoJson,
}

impl Columns {
    /// Whether they are numbers, which a table keeps beside the geometry that is made from them.
    pub fn are_coordinates(&self) -> bool {
        matches!(self, Self::Point(_) | Self::Box(_) | Self::LatLon(_) | Self::LonLat(_))
    }

    /// False for a pair in one field.
    pub fn is_plain(&self) -> bool {
        !matches!(self, Self::LatLon(_) | Self::LonLat(_))
    }

    /// How many fields a line needs to have them.
    pub fn least_width(&self) -> usize {
        self.numbers().iter().max().map_or(0, |last| last.saturating_add(1))
    }

    /// `None` if one of them has no new number.
    pub fn renumbered(mut self, number: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let all = match &mut self {
            Self::Point(columns) => &mut columns[..],
            Self::Box(columns) => columns,
            Self::Geometry(it) | Self::LatLon(it) | Self::LonLat(it) => std::slice::from_mut(it),
            Self::Polygon | Self::GeoJson => return None,
        };
        all.iter_mut().try_for_each(|it| number(*it).map(|new| *it = new))?;
        Some(self)
    }

    pub fn numbers(&self) -> &[usize] {
        match self {
            Self::Point(columns) => columns,
            Self::Box(columns) => columns,
            Self::Geometry(column) | Self::LatLon(column) | Self::LonLat(column) => {
                std::slice::from_ref(column)
            }
            Self::Polygon | Self::GeoJson => &[],
        }
    }
}

/// A file keeps to one decimal mark, since the other one groups thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
    /// The first rows showed neither.
    Either,
}
