//! What the parser finds.

#[derive(Clone, Copy, Default)]
pub struct PointLine {
    pub point: [f64; 2],
    /// Without its LF.
    pub length: usize,
}
