//! Straight edges, and the one exact test that every predicate rests on.

use std::cmp::Ordering;

use crate::rect::Rect;

pub(crate) type Point = [f64; 2];

/// `Greater` if `point` is left of the line from `from` to `to`, and `Equal` if exactly on it.
#[inline]
pub(crate) fn orientation(from: Point, to: Point, point: Point) -> Ordering {
    signed_area(from, to, point).partial_cmp(&0.0).unwrap_or(Ordering::Equal)
}

/// Twice that of the triangle. Its sign is exact.
#[inline]
pub(crate) fn signed_area(a: Point, b: Point, c: Point) -> f64 {
    let coordinate = |[x, y]: Point| robust::Coord { x, y };
    robust::orient2d(coordinate(a), coordinate(b), coordinate(c))
}

/// What an edge is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Both its ends are that point.
    Point,
    Line,
    /// A ring of the polygon with this number.
    Ring(u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    pub from: Point,
    pub to: Point,
    pub role: Role,
    pub starts_path: bool,
    pub ends_path: bool,
}

impl Edge {
    pub fn point(at: Point) -> Self {
        Self { from: at, to: at, role: Role::Point, starts_path: true, ends_path: true }
    }

    #[inline(always)]
    pub fn bounds(&self) -> Rect {
        Rect::at(self.from).union(&Rect::at(self.to))
    }

    #[inline(always)]
    pub fn side_of(&self, point: Point) -> Ordering {
        orientation(self.from, self.to, point)
    }

    #[inline]
    pub fn has(&self, point: Point) -> bool {
        self.bounds().meets(&Rect::at(point)) && self.side_of(point).is_eq()
    }

    /// Whether two edges share a point, given that their boxes do.
    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        let reaches = |line: &Self, edge: &Self| {
            let side = line.side_of(edge.from);
            side.is_eq() || side != line.side_of(edge.to)
        };
        reaches(self, other) && reaches(other, self)
    }

    /// Whether each has its ends strictly on both sides of the other.
    pub fn crosses(&self, other: &Self) -> bool {
        let straddles = |line: &Self, edge: &Self| {
            let side = line.side_of(edge.from);
            side.is_ne() && side.reverse() == line.side_of(edge.to)
        };
        straddles(self, other) && straddles(other, self)
    }
}
