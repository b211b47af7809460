//! Runs of the Hilbert curve.

use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::runs;
use crate::curve::{Curve, Order};
use crate::sample::WeightedPoint;

pub(crate) struct Hilbert;

impl Technique for Hilbert {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        runs::divide(Curve { order: Order::Hilbert, extent: extent.edges() }, points, count)
    }
}

#[cfg(test)]
mod tests {
    use crate::curve_keys::hilbert_key;

    #[test]
    fn each_step_moves_to_a_neighbour() {
        for shift in [0, 13, 26] {
            let mut squares: Vec<(u32, u32)> = (0..64 * 64).map(|at| (at / 64, at % 64)).collect();
            squares.sort_by_key(|&(x, y)| hilbert_key(x << shift, y << shift));
            assert!(
                squares
                    .windows(2)
                    .all(|it| it[0].0.abs_diff(it[1].0) + it[0].1.abs_diff(it[1].1) == 1)
            );
        }
    }
}
