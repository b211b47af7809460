//! A closed box: its edges belong to it. Cells and files have a half-open `Region` instead.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An axis-aligned box.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 4]", into = "[f64; 4]")]
pub struct Rect {
    pub x1: f64,
    pub y1: f64,
    pub x2: f64,
    pub y2: f64,
}

// `f64::min` spends instructions on NaN, which no box holds.
#[inline(always)]
pub(crate) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Rect {
    /// The identity of `union`.
    #[doc(hidden)]
    pub const EMPTY: Self =
        Self::new(f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY);

    #[doc(hidden)]
    pub const PLANE: Self =
        Self::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);

    /// As much of the plane as JSON can name.
    #[doc(hidden)]
    pub const FINITE: Self = Self::new(f64::MIN, f64::MIN, f64::MAX, f64::MAX);

    /// The box from `(x1, y1)` to `(x2, y2)`.
    pub const fn new(x1: f64, y1: f64, x2: f64, y2: f64) -> Self {
        Self { x1, y1, x2, y2 }
    }

    /// The box of one point.
    pub const fn point(x: f64, y: f64) -> Self {
        Self::new(x, y, x, y)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub const fn at([x, y]: [f64; 2]) -> Self {
        Self::point(x, y)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn as_point(&self) -> Option<[f64; 2]> {
        ((self.x1 == self.x2) & (self.y1 == self.y2)).then_some([self.x1, self.y1])
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.x1 > self.x2
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn meets(&self, other: &Self) -> bool {
        (self.x1 <= other.x2)
            & (other.x1 <= self.x2)
            & (self.y1 <= other.y2)
            & (other.y1 <= self.y2)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn holds(&self, other: &Self) -> bool {
        (self.x1 <= other.x1)
            & (other.x2 <= self.x2)
            & (self.y1 <= other.y1)
            & (other.y2 <= self.y2)
    }

    /// Zero where they overlap.
    #[inline(always)]
    pub(crate) fn gap_along(&self, axis: usize, other: &Self) -> f64 {
        let ((low, high), (other_low, other_high)) = (self.span(axis), other.span(axis));
        greater(greater(low - other_high, other_low - high), 0.0)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn widened(&self, [x, y]: [f64; 2]) -> Self {
        Self::new(self.x1 - x, self.y1 - y, self.x2 + x, self.y2 + y)
    }

    #[doc(hidden)]
    pub fn shifted(&self, x: f64) -> Self {
        Self { x1: self.x1 + x, x2: self.x2 + x, ..*self }
    }

    /// The least box that holds both.
    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self::new(
            lesser(self.x1, other.x1),
            lesser(self.y1, other.y1),
            greater(self.x2, other.x2),
            greater(self.y2, other.y2),
        )
    }

    #[doc(hidden)]
    pub fn around(boxes: impl IntoIterator<Item = Self>) -> Option<Self> {
        boxes.into_iter().reduce(|all, one| all.union(&one))
    }

    #[doc(hidden)]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(
            greater(self.x1, other.x1),
            greater(self.y1, other.y1),
            lesser(self.x2, other.x2),
            lesser(self.y2, other.y2),
        )
    }

    /// Ordered, and small enough that the double above each edge is finite too.
    #[doc(hidden)]
    pub fn is_usable(&self) -> bool {
        let finite = <[f64; 4]>::from(*self).iter().all(|edge| edge.abs() < f64::MAX);
        finite && self.x1 <= self.x2 && self.y1 <= self.y2
    }

    /// A key under which equal boxes meet.
    #[doc(hidden)]
    pub fn bits(&self) -> [u64; 4] {
        <[f64; 4]>::from(*self).map(|edge| (edge + 0.0).to_bits())
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn centre(&self) -> [f64; 2] {
        // Halving first cannot overflow, but may round a tiny coordinate out of the box.
        let middle = |low: f64, high: f64| lesser(greater(low * 0.5 + high * 0.5, low), high);
        [middle(self.x1, self.x2), middle(self.y1, self.y2)]
    }

    /// The lower and upper edge along an axis: 0 for x, 1 for y.
    #[doc(hidden)]
    pub fn span(&self, axis: usize) -> (f64, f64) {
        if axis == 0 { (self.x1, self.x2) } else { (self.y1, self.y2) }
    }

    /// The extent along x.
    pub fn width(&self) -> f64 {
        self.x2 - self.x1
    }

    /// The extent along y.
    pub fn height(&self) -> f64 {
        self.y2 - self.y1
    }

    #[doc(hidden)]
    pub fn area(&self) -> f64 {
        self.width() * self.height()
    }

    #[doc(hidden)]
    pub fn margin(&self) -> f64 {
        self.width() + self.height()
    }
}

impl From<[f64; 4]> for Rect {
    fn from([x1, y1, x2, y2]: [f64; 4]) -> Self {
        Self { x1, y1, x2, y2 }
    }
}

impl From<Rect> for [f64; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x1, rect.y1, rect.x2, rect.y2]
    }
}

/// `x1,y1,x2,y2`, in the shortest digits that read back to the same doubles.
impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?},{:?},{:?},{:?}", self.x1, self.y1, self.x2, self.y2)
    }
}

impl Rect {
    /// Four numbers, in whatever order.
    #[doc(hidden)]
    pub fn of_edges(text: &str) -> Result<Self, String> {
        let finite = |edge: &str| edge.trim().parse().ok().filter(|edge: &f64| edge.is_finite());
        match text.split(',').map(finite).collect::<Option<Vec<f64>>>().as_deref() {
            Some(&[x1, y1, x2, y2]) => Ok(Self { x1, y1, x2, y2 }),
            _ => Err(format!("{text:?} is not four finite numbers, X1,Y1,X2,Y2")),
        }
    }
}

impl FromStr for Rect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ordered = Some(Self::of_edges(text)?).filter(|it| it.x1 <= it.x2 && it.y1 <= it.y2);
        ordered.ok_or_else(|| format!("{text:?} must have X1 <= X2 and Y1 <= Y2"))
    }
}
