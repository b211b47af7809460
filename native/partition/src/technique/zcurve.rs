//! Runs of the Z-order curve.

use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::runs;
use crate::curve::{Curve, Order};
use crate::sample::WeightedPoint;

pub(crate) struct ZCurve;

impl Technique for ZCurve {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        runs::divide(Curve { order: Order::Z, extent: extent.edges() }, points, count)
    }
}

#[cfg(test)]
mod tests {
    use crate::curve_keys::z_key;

    #[test]
    fn bits_alternate() {
        assert_eq!(z_key(0b101, 0b011), 0b01_10_11);
        assert_eq!(z_key(u32::MAX, 0), 0x5555_5555_5555_5555);
    }
}
