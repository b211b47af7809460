//! Whether two geometries share a point. If no edges meet, one has a whole path inside the other.

use crate::edge::Edge;
use crate::flat::FlatGeometry;

impl FlatGeometry<'_> {
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        match (self.as_point(), other.as_point()) {
            (Some(point), _) => other.covers(point),
            (_, Some(point)) => self.covers(point),
            _ => {
                self.bounds.meets(&other.bounds)
                    && (self.edges_meet(other)
                        || self.starts_a_path_in(other)
                        || other.starts_a_path_in(self))
            }
        }
    }

    pub(crate) fn edges_meet(&self, other: &Self) -> bool {
        let is_smaller = self.vertex_count() <= other.vertex_count();
        let (smaller, larger) = if is_smaller { (self, other) } else { (other, self) };
        smaller.any_edge_in(&larger.bounds, |edge| {
            larger.any_edge_in(&edge.bounds(), |near| edge.meets(&near))
        })
    }

    pub(crate) fn starts_a_path_in(&self, area: &Self) -> bool {
        let starts_there = |edge: Edge| edge.starts_path && area.covers(edge.from);
        area.has_area && self.any_edge_in(&area.bounds, starts_there)
    }
}
