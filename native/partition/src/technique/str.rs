//! Sort-tile-recursive: vertical strips, each cut into cells of equal weight.

use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::weights::{band, slices, sort_along};
use crate::sample::WeightedPoint;

pub(crate) struct SortTileRecursive;

impl Technique for SortTileRecursive {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        sort_along(points, 0);
        // Points on one horizontal line can be parted by strips alone.
        let is_flat = points.windows(2).all(|pair| pair[0].at[1] == pair[1].at[1]);
        let columns = if is_flat { count } else { (count as f64).sqrt().ceil() as usize };
        let strips = slices(points, |at| points[at].at[0], columns, count);
        let regions: Vec<Region> =
            strips.iter().map(|(range, _)| band(extent, 0, points, range)).collect();
        let mut tiles = Vec::with_capacity(count);
        for ((range, cells), region) in strips.into_iter().zip(regions) {
            let strip = &mut points[range];
            sort_along(strip, 1);
            let rows = slices(strip, |at| strip[at].at[1], cells, cells);
            tiles.extend(rows.iter().map(|(range, _)| band(region, 1, strip, range)));
        }
        Division::Tiles(tiles)
    }
}
