//! Space-filling curves over a box, 32 bits to an axis.

use gridwright_geometry::rect::Rect;
use serde::{Deserialize, Serialize};

use crate::curve_keys::{hilbert_key, z_key};
use crate::sindex::Sindex;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Z,
    Hilbert,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub order: Order,
    pub extent: Rect,
}

impl Curve {
    /// How far along the curve a point is. One outside the extent counts as on its edge.
    #[inline(always)]
    pub fn key(&self, point: [f64; 2]) -> u64 {
        let [x, y] = [0, 1].map(|axis| {
            let (low, high) = self.extent.span(axis);
            // Halves cannot overflow. The cast saturates, and turns the NaN of 0/0 into 0.
            ((point[axis] * 0.5 - low * 0.5) / (high * 0.5 - low * 0.5) * 4_294_967_296.0) as u32
        });
        match self.order {
            Order::Z => z_key(x, y),
            Order::Hilbert => hilbert_key(x, y),
        }
    }
}

/// A curve, cut into one run for each cell.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    pub curve: Curve,
    /// The first key of every run but the first.
    pub starts: Vec<u64>,
    /// For each cell that has been split, by its position: that of its first piece, and the pieces.
    /// Those have a curve of their own, since the records may lie beyond this one's extent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub splits: Vec<(u32, u32, Runs)>,
}

impl Runs {
    #[inline]
    pub fn locate(&self, point: [f64; 2]) -> u32 {
        let key = self.curve.key(point);
        let mut position = self.starts.partition_point(|&start| start <= key) as u32;
        while let Some((_, first, pieces)) = self.split_of(position) {
            position = first + pieces.locate(point);
        }
        position
    }

    #[inline]
    pub fn split_of(&self, position: u32) -> Option<&(u32, u32, Runs)> {
        self.splits.binary_search_by_key(&position, |it| it.0).ok().map(|at| &self.splits[at])
    }

    /// The kind of index that its curve gives.
    pub fn kind(&self) -> Sindex {
        if self.curve.order == Order::Z { Sindex::ZCurve } else { Sindex::Hilbert }
    }

    pub(crate) fn fit(&self, sindex: Sindex, cells: usize) -> bool {
        let is_sound = |(position, first, pieces): &(u32, u32, Runs)| {
            position < first
                && pieces.splits.is_empty()
                && *first as usize + pieces.starts.len() < cells
        };
        let pieces: usize = self.splits.iter().map(|it| it.2.starts.len() + 1).sum();
        (sindex == self.kind() || sindex == Sindex::RTree)
            && self.starts.len() + 1 + pieces == cells
            && self.splits.iter().all(is_sound)
            && self.starts.is_sorted()
    }
}
