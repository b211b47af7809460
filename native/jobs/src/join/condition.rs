//! When two records are a pair.

use gridwright_crs::Crs;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::FlatGeometry;
use gridwright_runtime::error::Result;
use serde::{Deserialize, Serialize};

use crate::measure::{Distance, checked_count, metric_for};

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
    /// The right is one of so many that are nearest to the left, in the plane.
    Nearest(usize),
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
    pub(crate) fn in_crs(self, crs: &Crs) -> Result<Predicate> {
        Ok(match self {
            Self::Intersects => Predicate::Intersects,
            Self::Within => Predicate::Within,
            Self::Contains => Predicate::Contains,
            Self::Distance(it) => {
                it.measured_in(crs).map(|(metric, it)| Predicate::Distance(metric, it))?
            }
            Self::Nearest(count) => Predicate::Nearest(Metric::Plane, checked_count(count)?),
            Self::NearestOnSphere(it) => {
                Predicate::Nearest(metric_for(true, crs)?, checked_count(it)?)
            }
        })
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
