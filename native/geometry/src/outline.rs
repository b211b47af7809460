//! What the geometry readers report: vertices, and the parts that they form.

use serde::{Deserialize, Serialize};

use crate::malformed::Malformed;
use crate::rect::Rect;

/// A record's closed box, `None` if it has no geometry, or why it cannot be read.
pub type Parsed = Result<Option<Rect>, Malformed>;

/// What the vertices since the last part make up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Point,
    Line,
    Ring,
    /// The rings since the last polygon: first the shell, then the holes.
    Polygon,
}

/// The OGC's types, numbered as in WKB, and a polygon's ring.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
    Ring,
}

impl Kind {
    pub const TYPES: [Self; 7] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::GeometryCollection,
    ];

    /// As GeoJSON and GeoParquet spell it.
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    /// What it is a list of, unless that is vertices or anything.
    pub fn member(self) -> Option<Self> {
        match self {
            Self::Polygon => Some(Self::Ring),
            Self::MultiPoint => Some(Self::Point),
            Self::MultiLineString => Some(Self::LineString),
            Self::MultiPolygon => Some(Self::Polygon),
            _ => None,
        }
    }
}

/// The types after those, in WKB's order. An arc reaches beyond the box of its vertices.
pub(crate) const CURVES: [&str; 5] =
    ["CIRCULARSTRING", "COMPOUNDCURVE", "CURVEPOLYGON", "MULTICURVE", "MULTISURFACE"];

/// The axes beyond x and y.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Axes {
    pub z: bool,
    pub m: bool,
}

/// Receives a geometry as it is read. A box or a predicate needs only the first two calls, and
/// pays nothing for the others.
pub trait Outline {
    fn vertex(&mut self, x: f64, y: f64);

    fn end(&mut self, _part: Part) {}

    fn open(&mut self, _kind: Kind) {}

    fn close(&mut self) {}

    /// The axes that the vertices from here on are declared to have.
    fn axes(&mut self, _axes: Axes) {}

    /// The last vertex's further coordinates.
    fn further(&mut self, _values: impl Iterator<Item = f64>) {}

    fn srid(&mut self, _srid: u32) {}

    /// Whether to refuse what the first release took, and its indexes may therefore hold.
    fn is_strict(&self) -> bool {
        false
    }
}

/// Gathers a geometry's box.
pub struct Extent {
    bounds: Rect,
    is_strict: bool,
    /// Zero if the geometry names none.
    srid: u32,
}

impl Extent {
    #[inline(always)]
    pub fn of(trace: impl FnOnce(&mut Self) -> Result<(), Malformed>) -> Parsed {
        let mut extent = Self { bounds: Rect::EMPTY, is_strict: false, srid: 0 };
        trace(&mut extent)?;
        Ok((extent.bounds.x1 <= extent.bounds.x2).then_some(extent.bounds))
    }

    /// That which a geometry names, unless it is malformed.
    pub fn srid_of(trace: impl FnOnce(&mut Self) -> Result<(), Malformed>) -> Option<u32> {
        let mut extent = Self { bounds: Rect::EMPTY, is_strict: false, srid: 0 };
        trace(&mut extent).ok().map(|()| extent.srid).filter(|&srid| srid != 0)
    }

    pub fn strict_if(&mut self, is_strict: bool) -> &mut Self {
        self.is_strict = is_strict;
        self
    }

    /// Fails if the geometry names an SRID, and another is `expected`.
    #[inline(always)]
    pub fn check_srid(&self, expected: Option<u32>) -> Result<(), Malformed> {
        let is_other = |&expected: &u32| self.srid != 0 && self.srid != expected;
        expected.filter(is_other).map_or(Ok(()), |it| Err(Malformed::of_srid(self.srid, it)))
    }
}

impl Outline for Extent {
    fn srid(&mut self, srid: u32) {
        self.srid = srid;
    }

    #[inline(always)]
    fn vertex(&mut self, x: f64, y: f64) {
        self.bounds = self.bounds.union(&Rect::point(x, y));
    }

    fn is_strict(&self) -> bool {
        self.is_strict
    }
}
