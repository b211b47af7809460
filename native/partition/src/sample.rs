//! What the techniques know of the records.

/// A sampled record's centre, and the bytes that it stands for. Weights are integers, so their
/// sums do not depend on order.
#[derive(Debug, Clone, Copy)]
pub struct WeightedPoint {
    pub at: [f64; 2],
    pub weight: u64,
}
