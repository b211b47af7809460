//! The OGC's *contains*: no point of the inner geometry is outside the outer, and their interiors meet.
//!
//! Each edge is cut into pieces, where a vertex lies on it or a ring crosses it. All along a piece
//! the same polygons lie to its left and to its right. Any area of the inner geometry that is not
//! the outer's is bordered by some piece, so the pieces decide.

use crate::edge::{Edge, Point, Role, signed_area};
use crate::flat::FlatGeometry;
use crate::locate::{Location, Polygons, SIDES};
use crate::rect::Rect;

/// A stretch of an edge that no ring crosses.
struct Piece<const N: usize> {
    /// The vertices that it lies between.
    between: [Point; 2],
    /// For each geometry, whether it has area to the left, and to the right.
    has_area: [[bool; 2]; N],
}

impl FlatGeometry<'_> {
    #[inline]
    pub fn contains(&self, inner: &Self) -> bool {
        match inner.as_point() {
            Some(point) => self.locate(point) == Location::Interior,
            None => self.bounds.holds(&inner.bounds) && self.contains_edges(inner),
        }
    }

    fn contains_edges(&self, inner: &Self) -> bool {
        if inner.has_area && !self.has_area
            || inner.any_edge_in(&Rect::PLANE, |edge| !self.covers(edge.from))
        {
            return false;
        }
        if !self.edges_meet(inner) && !self.starts_a_path_in(inner) {
            return inner.vertex_count() > 0;
        }
        let mut interiors_meet = false;
        let mut is_outside = |edge: Edge| match edge.role {
            Role::Point => {
                interiors_meet |= self.locate(edge.from) == Location::Interior;
                false
            }
            Role::Line => {
                any_piece(&edge, [self], |Piece { between, has_area: [[left, right]] }| {
                    let is_on_line = !left && !right && self.has_line_between(between);
                    interiors_meet |= left && right || is_on_line;
                    !(left || right || is_on_line)
                })
            }
            Role::Ring(_) => {
                interiors_meet = true;
                self.leaves_area_beside(&edge, inner)
            }
        };
        let borders_a_gap = |edge: Edge| {
            matches!(edge.role, Role::Ring(_)) && self.leaves_area_beside(&edge, inner)
        };
        let has_gap = inner.any_edge_in(&Rect::PLANE, &mut is_outside)
            || inner.has_area && self.any_edge_in(&inner.bounds, borders_a_gap);
        !has_gap && interiors_meet
    }

    fn leaves_area_beside(&self, edge: &Edge, inner: &Self) -> bool {
        any_piece(edge, [self, inner], |Piece { has_area: [outer, inner], .. }| {
            inner[0] && !outer[0] || inner[1] && !outer[1]
        })
    }

    fn has_line_between(&self, [from, to]: [Point; 2]) -> bool {
        self.any_edge_in(&Rect::at(from), |it| it.role == Role::Line && it.has(from) && it.has(to))
    }
}

fn any_piece<const N: usize>(
    edge: &Edge,
    geometries: [&FlatGeometry; N],
    mut found: impl FnMut(Piece<N>) -> bool,
) -> bool {
    let (mut stops, mut crossing) = (vec![edge.from, edge.to], Vec::new());
    for (owner, geometry) in geometries.iter().enumerate() {
        geometry.for_each_edge_in(&edge.bounds(), |other| {
            stops.extend([other.from, other.to].into_iter().filter(|&vertex| edge.has(vertex)));
            if let Role::Ring(polygon) = other.role
                && other.crosses(edge)
            {
                crossing.push((other, owner, polygon));
            }
        });
    }
    // Points on one line are in their order along it if they are sorted by x and then y.
    stops.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    stops.dedup();
    stops.windows(2).any(|pair| {
        let (from, to) = (pair[0], pair[1]);
        let stretch = Edge { from, to, ..*edge };
        let mut beside = geometries.map(|it| SIDES.map(|side| it.polygons_beside(from, to, side)));
        let mut is_found = |beside: &[[Polygons; 2]; N]| {
            let has_area = beside.each_ref().map(|sides| sides.each_ref().map(Polygons::any));
            found(Piece { between: [from, to], has_area })
        };
        let crossings = crossing.iter().filter(|(ring, ..)| ring.crosses(&stretch));
        let mut crossings: Vec<_> =
            crossings.map(|it| (share_before(&it.0, &stretch), it)).collect();
        crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
        let is_same_place = |a: &(f64, &(Edge, usize, u32)), b: &(f64, &(Edge, usize, u32))| {
            a.0 == b.0 || [b.1.0.from, b.1.0.to].iter().all(|&end| a.1.0.side_of(end).is_eq())
        };
        is_found(&beside)
            || crossings.chunk_by(is_same_place).any(|together| {
                for &(_, &(_, owner, polygon)) in together {
                    beside[owner].iter_mut().for_each(|side| side.cross_ring_of(polygon));
                }
                is_found(&beside)
            })
    })
}

/// How far along `stretch` a ring crosses it. This is rounded, but the order of crossings matters
/// only where the polygons of one geometry overlap.
fn share_before(ring: &Edge, stretch: &Edge) -> f64 {
    let [start, end] = [stretch.from, stretch.to].map(|it| signed_area(ring.from, ring.to, it));
    start / (start - end)
}
