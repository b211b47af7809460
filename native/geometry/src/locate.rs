//! Where a point lies in a geometry, by counting the edges that a ray to the right crosses.
//!
//! Each polygon is counted on its own, so a collection is the union of its parts, and an invalid
//! polygon is whatever its rings enclose an odd number of times.

use std::cmp::Ordering;

use crate::edge::{Edge, Point, Role, orientation};
use crate::flat::FlatGeometry;
use crate::rect::Rect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Interior,
    Boundary,
    Exterior,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Side {
    Left,
    Right,
}

pub(crate) const SIDES: [Side; 2] = [Side::Left, Side::Right];

/// The polygons that hold a place.
#[derive(Debug, Default)]
pub(crate) struct Polygons(Vec<u32>);

impl Polygons {
    pub fn cross_ring_of(&mut self, polygon: u32) {
        match self.0.iter().rposition(|&it| it == polygon) {
            Some(at) => _ = self.0.swap_remove(at),
            None => self.0.push(polygon),
        }
    }

    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }
}

#[inline(always)]
fn ray_from([x, y]: Point) -> Rect {
    Rect::new(x, y, f64::INFINITY, y)
}

impl FlatGeometry<'_> {
    /// Whether the point is in it or on its boundary.
    #[inline]
    pub fn covers(&self, point: Point) -> bool {
        if !self.bounds.meets(&Rect::at(point)) {
            return false;
        }
        if !self.has_area {
            let is_on = |edge: Edge| edge.side_of(point).is_eq();
            return self.as_point().is_some() || self.any_edge_in(&Rect::at(point), is_on);
        }
        let (mut counted, mut is_inside) = (0, false);
        let is_settled = self.any_edge_in(&ray_from(point), |edge| {
            let Role::Ring(polygon) = edge.role else { return edge.has(point) };
            if std::mem::replace(&mut counted, polygon) != polygon && is_inside {
                return true;
            }
            let (side, rises) = (edge.side_of(point), edge.to[1] > point[1]);
            is_inside ^= (rises != (edge.from[1] > point[1])) & (side.is_gt() == rises);
            side.is_eq() && edge.from[0].min(edge.to[0]) <= point[0]
        });
        is_settled || is_inside
    }

    /// As the OGC defines it. Where parts overlap, that of the highest dimension decides.
    pub fn locate(&self, point: Point) -> Location {
        if !self.covers(point) {
            return Location::Exterior;
        }
        let (mut ring_neighbours, mut line_ends, mut is_on_other) = (Vec::new(), 0, false);
        self.for_each_edge_in(&Rect::at(point), |edge| match edge.role {
            _ if edge.side_of(point).is_ne() => {}
            Role::Ring(_) => {
                ring_neighbours.extend([edge.from, edge.to].into_iter().filter(|&it| it != point));
            }
            Role::Line | Role::Point => {
                is_on_other = true;
                let ends = [(edge.starts_path, edge.from), (edge.ends_path, edge.to)];
                let is_line_end =
                    |&&it: &&(bool, Point)| it == (edge.role == Role::Line, point) && it.0;
                line_ends += ends.iter().filter(is_line_end).count();
            }
        });
        let has_area_beside =
            |towards: Point| SIDES.iter().all(|&it| self.polygons_beside(point, towards, it).any());
        let is_interior = match ring_neighbours[..] {
            [] if !is_on_other => true,
            [] => line_ends % 2 == 0 || has_area_beside([point[0].next_up(), point[1]]),
            // Polygons that adjoin all round the point leave no boundary there.
            _ => ring_neighbours.iter().copied().all(has_area_beside),
        };
        if is_interior { Location::Interior } else { Location::Boundary }
    }

    /// Those that hold the place just past `from` on the way to `to`, and by still less to one side.
    /// That place is on no edge, and it is never computed: it only settles the ties.
    pub(crate) fn polygons_beside(&self, from: Point, to: Point, side: Side) -> Polygons {
        let is_left = matches!(side, Side::Left);
        let is_raised =
            if to[1] == from[1] { (to[0] > from[0]) == is_left } else { to[1] > from[1] };
        let is_above = |[_, y]: Point| y > from[1] || y == from[1] && !is_raised;
        let mut polygons = Polygons::default();
        self.for_each_edge_in(&ray_from(from), |edge| {
            let (low, high) = match (is_above(edge.from), is_above(edge.to)) {
                (false, true) => (edge.from, edge.to),
                (true, false) => (edge.to, edge.from),
                _ => return,
            };
            let along_it = if is_left == is_raised { Ordering::Greater } else { Ordering::Less };
            let place = orientation(low, high, from).then_with(|| orientation(low, high, to));
            if let (Role::Ring(polygon), Ordering::Greater) = (edge.role, place.then(along_it)) {
                polygons.cross_ring_of(polygon);
            }
        });
        polygons
    }
}
