//! The least distance between two geometries, in the plane or on the sphere.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::edge::{Edge, Point};
use crate::flat::{FlatGeometry, GeometryList};
use crate::rect::Rect;
use crate::sphere;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Metric {
    /// In the coordinates' units.
    Plane,
    /// Great-circle metres between longitudes and latitudes.
    Sphere,
}

impl Metric {
    /// No `distance` between what the boxes hold is less, even as it is rounded.
    #[inline(always)]
    pub fn gap(self, a: &Rect, b: &Rect) -> f64 {
        match self {
            Self::Plane => length([0, 1].map(|axis| a.gap_along(axis, b))),
            Self::Sphere => sphere::gap(a, b),
        }
    }

    /// About how far it is across a box.
    pub fn span(self, bounds: &Rect) -> f64 {
        bounds.margin() * if self == Self::Sphere { sphere::METRES_PER_DEGREE } else { 1.0 }
    }

    /// Finite boxes that hold every point within `distance` of `bounds`.
    #[inline(always)]
    pub fn for_each_window(self, bounds: &Rect, distance: f64, mut each: impl FnMut(Rect)) {
        match self {
            Self::Plane => each(Self::planar_window(bounds, distance)),
            Self::Sphere => sphere::windows(bounds, distance).for_each(each),
        }
    }

    #[inline(always)]
    pub fn planar_window(bounds: &Rect, distance: f64) -> Rect {
        /// A difference that was rounded down to `distance` is less than so much larger.
        const ROUNDING: f64 = 1.0 + 4.0 * f64::EPSILON;
        bounds.widened([distance * ROUNDING; 2]).intersection(&Rect::FINITE)
    }

    pub fn windows(self, bounds: &Rect, distance: f64) -> Vec<Rect> {
        let mut windows = Vec::new();
        self.for_each_window(bounds, distance, |window| windows.push(window));
        windows
    }

    /// `None` if it is more than `limit`. The result is the same whatever the limit and the order
    /// of the two.
    #[inline]
    pub fn distance(self, a: &FlatGeometry, b: &FlatGeometry, limit: f64) -> Option<f64> {
        let distance = match (a.as_point(), b.as_point()) {
            (Some(a), Some(b)) => self.between_points(a, b),
            _ if a.intersects(b) || self == Self::Sphere && meet_round_the_globe(a, b) => 0.0,
            _ => self.between_edges_of(a, b, limit)?,
        };
        (distance <= limit).then_some(distance)
    }

    #[inline(always)]
    fn between_points(self, a: Point, b: Point) -> f64 {
        match self {
            Self::Plane => length([a[0] - b[0], a[1] - b[1]]),
            Self::Sphere => sphere::between_points(a, b),
        }
    }

    #[inline]
    fn between_edges_of(self, a: &FlatGeometry, b: &FlatGeometry, limit: f64) -> Option<f64> {
        /// With so many edges, a close first guess saves more than it costs.
        const MANY: usize = 64;
        let (smaller, larger) = if a.vertex_count() <= b.vertex_count() { (a, b) } else { (b, a) };
        if self == Self::Sphere
            && let Some(distance) = smaller.as_point().and_then(|it| sphere::to_small(it, larger))
        {
            return Some(distance);
        }
        let mut first_guess = f64::INFINITY;
        if larger.vertex_count() > MANY {
            let near = larger.edge_towards(|it| self.gap(it, &smaller.bounds))?;
            let facing = smaller.edge_towards(|it| self.gap(it, &near.bounds()))?;
            first_guess = self.between_edges(&facing, &near);
        }
        let least = Cell::new(first_guess);
        let may_gain = |a: &Rect, b: &Rect| self.gap(a, b) <= least.get().min(limit);
        smaller.for_each_edge_near(
            |run| may_gain(run, &larger.bounds),
            |edge| {
                let bounds = edge.bounds();
                if may_gain(&bounds, &larger.bounds) {
                    larger.for_each_edge_near(
                        |run| may_gain(run, &bounds),
                        |other| {
                            if may_gain(&bounds, &other.bounds()) {
                                least.set(least.get().min(self.between_edges(&edge, &other)));
                            }
                        },
                    );
                }
            },
        );
        Some(least.get())
    }

    /// For edges that do not meet.
    #[inline(always)]
    fn between_edges(self, a: &Edge, b: &Edge) -> f64 {
        let from_ends = |ends: &Edge, edge: &Edge| match self {
            Self::Plane if ends.from == ends.to => to_edge(ends.from, edge),
            Self::Plane => to_edge(ends.from, edge).min(to_edge(ends.to, edge)),
            Self::Sphere => sphere::from_edge_to_edge(ends, edge),
        };
        let distance = match (a.from == a.to, b.from == b.to) {
            (true, _) => from_ends(a, b),
            (_, true) => from_ends(b, a),
            _ => from_ends(a, b).min(from_ends(b, a)),
        };
        distance.max(self.gap(&a.bounds(), &b.bounds()))
    }
}

#[inline(always)]
fn length([x, y]: Point) -> f64 {
    (x * x + y * y).sqrt()
}

#[inline(always)]
fn to_edge(point: Point, edge: &Edge) -> f64 {
    to_segment(point, edge.from, edge.to)
}

#[inline(always)]
pub(crate) fn to_segment(point: Point, from: Point, to: Point) -> f64 {
    let from_start = |it: Point| [it[0] - from[0], it[1] - from[1]];
    let (along, offset) = (from_start(to), from_start(point));
    let squared_length = along[0] * along[0] + along[1] * along[1];
    match offset[0] * along[0] + offset[1] * along[1] {
        ..=0.0 => length(offset),
        projected if projected >= squared_length => length([point[0] - to[0], point[1] - to[1]]),
        _ => (offset[0] * along[1] - offset[1] * along[0]).abs() / squared_length.sqrt(),
    }
}

/// Whether they meet once one of them is turned by a full circle, as at 185 and -175 degrees.
fn meet_round_the_globe(a: &FlatGeometry, b: &FlatGeometry) -> bool {
    let (west, east) = if a.bounds.x1 < b.bounds.x1 { (a, b) } else { (b, a) };
    let meet_if_turned = |turned: &FlatGeometry, other: &FlatGeometry, degrees: f64| {
        turned.bounds.shifted(degrees).meets(&other.bounds)
            && GeometryList::shifted(turned, degrees).get(0).intersects(other)
    };
    meet_if_turned(west, east, 360.0) || meet_if_turned(east, west, 360.0)
}
