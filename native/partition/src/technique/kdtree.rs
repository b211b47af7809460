//! A k-d tree: halves by weight, along x and y in turn.

use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::weights::{halves, nearest_cut, share, sort_along, total};
use crate::sample::WeightedPoint;

pub(crate) struct KdTree;

impl Technique for KdTree {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        let (mut tiles, mut waiting) = (Vec::new(), vec![((points, extent), count, 0)]);
        while let Some(((points, region), cells, turn)) = waiting.pop() {
            let weight = total(points);
            let target = weight as f64 * (cells / 2) as f64 / cells as f64;
            let cut = [turn, 1 - turn].into_iter().filter(|_| cells > 1).find_map(|axis| {
                sort_along(points, axis);
                nearest_cut(points, |at| points[at].at[axis], target).map(|cut| (axis, cut))
            });
            let Some((axis, (at, lower_weight))) = cut else {
                tiles.push(region);
                continue;
            };
            let lower_cells = share(cells, lower_weight, weight);
            let [lower, upper] = halves(points, region, axis, at);
            waiting.push((upper, cells - lower_cells, 1 - axis));
            waiting.push((lower, lower_cells, 1 - axis));
        }
        Division::Tiles(tiles)
    }
}
