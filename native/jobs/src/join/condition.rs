//! When two records are a pair.

use gridwright_crs::Crs;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::FlatGeometry;
use gridwright_runtime::error::Result;
use serde::{Deserialize, Serialize};

use crate::measure::{Distance, Measure, Surface, checked_count};

/// How a left record must stand to a right one. The predicates are the OGC's.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Condition {
    /// They share a point, if only on their boundaries.
    #[default]
    Intersects,
    /// The left has no point outside the right, and does not lie wholly on its boundary.
    Within,
    /// The right is within the left.
    Contains,
    /// They come at least so close.
    Distance(Distance),
    /// The right is one of so many that are nearest to the left: on the ground if the CRS is known,
    /// and otherwise in the plane.
    Nearest(usize),
    /// The right is one of so many that are nearest to the left, in the plane.
    NearestInPlane(usize),
    /// The right is one of so many that are nearest to the left, along great circles.
    NearestOnSphere(usize),
}

/// A condition, in the units of the coordinates at hand.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Predicate {
    Intersects,
    Within,
    Contains,
    Distance(Metric, f64),
    Nearest(Metric, usize),
}

impl Condition {
    /// It also gives the CRS that both sides must be in, if the predicate needs degrees.
    pub(crate) fn in_crs(self, crs: &Crs) -> Result<(Predicate, Option<Crs>)> {
        let nearest = |surface, count| {
            let Measure { metric, degrees } = Measure::on(surface, || Ok(crs.clone()))?;
            Ok((Predicate::Nearest(metric, checked_count(count)?), degrees))
        };
        match self {
            Self::Intersects => Ok((Predicate::Intersects, None)),
            Self::Within => Ok((Predicate::Within, None)),
            Self::Contains => Ok((Predicate::Contains, None)),
            Self::Distance(distance) => {
                let (Measure { metric, degrees }, limit) =
                    distance.measured_in(|| Ok(crs.clone()))?;
                Ok((Predicate::Distance(metric, limit), degrees))
            }
            Self::Nearest(count) => nearest(Surface::Usual, count),
            Self::NearestInPlane(count) => nearest(Surface::Plane, count),
            Self::NearestOnSphere(count) => nearest(Surface::Ground, count),
        }
    }
}

impl Predicate {
    pub fn has_distance(self) -> bool {
        matches!(self, Self::Distance(..) | Self::Nearest(..))
    }

    pub fn is_nearest(self) -> bool {
        matches!(self, Self::Nearest(..))
    }

    /// How far apart the boxes of a pair can be.
    pub fn reach(self) -> (Metric, f64) {
        match self {
            Self::Distance(metric, distance) => (metric, distance),
            Self::Nearest(metric, _) => (metric, f64::INFINITY),
            _ => (Metric::Plane, 0.0),
        }
    }

    /// Their distance, if they are a pair; for nearest, if they can be.
    #[inline(always)]
    pub fn pairs(self, left: &FlatGeometry, right: &FlatGeometry) -> Option<f64> {
        match self {
            Self::Intersects => left.intersects(right).then_some(0.0),
            Self::Within => right.contains(left).then_some(0.0),
            Self::Contains => left.contains(right).then_some(0.0),
            _ => self.reach().0.distance(left, right, self.reach().1),
        }
    }
}
