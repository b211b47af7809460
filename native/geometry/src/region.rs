//! A half-open box, `x1 <= x < x2`, so that neighbours share no point.

use serde::{Deserialize, Serialize};

use crate::rect::Rect;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Region(Rect);

impl Region {
    pub const PLANE: Self = Self(Rect::PLANE);

    pub const fn new(x1: f64, y1: f64, x2: f64, y2: f64) -> Self {
        Self(Rect::new(x1, y1, x2, y2))
    }

    /// Takes the four numbers as they are. The public types hold a region as a `Rect`.
    pub const fn from_edges(edges: Rect) -> Self {
        Self(edges)
    }

    pub const fn edges(&self) -> Rect {
        self.0
    }

    /// The closed box with the same points, or its lower edge if it has none.
    pub fn closed(&self) -> Rect {
        let Rect { x1, y1, x2, y2 } = self.0;
        Rect::new(x1, y1, x2.next_down().max(x1), y2.next_down().max(y1))
    }

    pub fn around(regions: impl IntoIterator<Item = Self>) -> Option<Self> {
        regions.into_iter().reduce(|all, one| all.union(&one))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.intersection(&other.0))
    }

    pub fn has_area(&self) -> bool {
        self.0.x1 < self.0.x2 && self.0.y1 < self.0.y2
    }

    pub fn is_finite_with_area(&self) -> bool {
        self.has_area() && <[f64; 4]>::from(self.0).iter().all(|edge| edge.is_finite())
    }

    /// Widened by one double along an axis where it is empty.
    pub fn with_area(&self) -> Self {
        let Rect { x1, y1, x2, y2 } = self.0;
        Self::new(x1, y1, x2.max(x1.next_up()), y2.max(y1.next_up()))
    }

    /// Whether it shares a point with a closed box.
    #[inline(always)]
    pub fn touches(&self, shape: &Rect) -> bool {
        let Rect { x1, y1, x2, y2 } = self.0;
        (x1 <= shape.x2) & (shape.x1 < x2) & (y1 <= shape.y2) & (shape.y1 < y2)
    }

    /// Whether it holds every point of a closed box.
    #[inline(always)]
    pub fn holds(&self, shape: &Rect) -> bool {
        let Rect { x1, y1, x2, y2 } = self.0;
        (x1 <= shape.x1) & (shape.x2 < x2) & (y1 <= shape.y1) & (shape.y2 < y2)
    }

    /// Made endless on each side that lies on `boundary`.
    pub fn opened_along(&self, Self(boundary): &Self) -> Self {
        let open = |edge: f64, limit: f64, end: f64| if edge == limit { end } else { edge };
        Self::new(
            open(self.0.x1, boundary.x1, f64::NEG_INFINITY),
            open(self.0.y1, boundary.y1, f64::NEG_INFINITY),
            open(self.0.x2, boundary.x2, f64::INFINITY),
            open(self.0.y2, boundary.y2, f64::INFINITY),
        )
    }

    /// The lower and upper edge along an axis: 0 for x, 1 for y.
    pub fn span(&self, axis: usize) -> (f64, f64) {
        self.0.span(axis)
    }

    pub fn with_span(&self, axis: usize, low: f64, high: f64) -> Self {
        Self(match axis {
            0 => Rect { x1: low, x2: high, ..self.0 },
            _ => Rect { y1: low, y2: high, ..self.0 },
        })
    }

    /// Whether regions that do not overlap cover it. They do if and only if every corner but its
    /// own four is shared by an even number of them.
    pub fn is_covered_by(&self, regions: &[Self]) -> bool {
        let parts = regions.iter().map(|it| it.intersection(self)).filter(Self::has_area);
        let corners = parts.chain([*self]).flat_map(|part| {
            let [x1, y1, x2, y2] = part.0.bits();
            [(x1, y1), (x1, y2), (x2, y1), (x2, y2)]
        });
        let mut corners: Vec<(u64, u64)> = corners.collect();
        corners.sort_unstable();
        corners.chunks(2).all(|pair| pair[0] == pair[1])
    }
}

impl Rect {
    /// The region with the same points.
    #[doc(hidden)]
    pub fn half_open(&self) -> Region {
        Region::new(self.x1, self.y1, self.x2.next_up(), self.y2.next_up())
    }
}
