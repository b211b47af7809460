//! What a technique is given, and what it gives.

use gridwright_geometry::region::Region;

use crate::curve::Runs;
use crate::sample::WeightedPoint;

pub(crate) enum Division {
    /// Regions that tile the extent.
    Tiles(Vec<Region>),
    /// Runs of a curve, and the box of each run's sample.
    Runs(Runs, Vec<Region>),
}

pub(crate) trait Technique {
    /// Divides `extent`, which holds every point, into about `count` cells. There are
    /// fewer if the points do not allow so many, since no cut parts equal coordinates.
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division;
}
