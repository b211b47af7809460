//! Groups the rings of a shape into polygons.
//!
//! Shells should run clockwise and holes the other way, but many writers do not see to that. So only
//! their nesting counts: a ring that is directly inside a shell is its hole, and any other is a shell.

use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::locate::Location;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::{Vertex, ring_area};

/// The bits of the height that all its vertices have, which is NaN in the plane.
fn only_height(ring: &[Vertex]) -> Option<u64> {
    Some(ring.first()?[2].to_bits()).filter(|&first| ring.iter().all(|it| it[2].to_bits() == first))
}

/// Each polygon as the positions of its shell and its holes.
pub(crate) fn polygons(rings: &[&[Vertex]]) -> Vec<Vec<usize>> {
    let mut polygons = Vec::from_iter((0..rings.len()).map(|ring| vec![ring]));
    // A coordinate that is not finite makes the record malformed, however its rings are grouped.
    if rings.len() == 1
        || rings.iter().copied().flatten().any(|it| !(it[0].is_finite() && it[1].is_finite()))
    {
        return polygons;
    }
    let mut list = GeometryList::default();
    rings.iter().for_each(|ring| list.push_ring(ring.iter().map(|it| [it[0], it[1]])));
    let (tree, areas) =
        (BoxTree::new(list.bounds()), Vec::from_iter(rings.iter().map(|it| ring_area(it))));
    let heights = Vec::from_iter(rings.iter().map(|it| only_height(it)));
    let mut by_size = Vec::from_iter(0..rings.len());
    by_size.sort_by(|&a, &b| areas[b].abs().total_cmp(&areas[a].abs()));
    let surrounds = |outer: usize, inner: usize| {
        let (outer_ring, is_wound_as_hole) =
            (list.get(outer), areas[outer] < 0.0 && areas[inner] >= 0.0);
        let mut sides = rings[inner]
            .iter()
            .map(|it| outer_ring.locate([it[0], it[1]]))
            .filter(|it| *it != Location::Boundary)
            .peekable();
        // Against the word of its winding, a ring is a hole only if all of it is inside, and at the same
        // height: the roof of a building lies within its floor.
        match is_wound_as_hole {
            true => sides.next() != Some(Location::Exterior),
            false => {
                heights[outer].is_some()
                    && heights[outer] == heights[inner]
                    && sides.peek().is_some()
                    && sides.all(|it| it == Location::Interior)
            }
        }
    };
    // For each ring that has been placed, its rank by size, and whether it is a hole.
    let (mut placed, mut near) = (vec![None; rings.len()], Vec::new());
    for (rank, &ring) in by_size.iter().enumerate() {
        near.clear();
        let bounds = list.get(ring).bounds;
        tree.gather(&Rect::point(bounds.x1, bounds.y1), &mut near);
        near.retain(|&it| {
            placed[it as usize].is_some() && list.get(it as usize).bounds.holds(&bounds)
        });
        let mut parent = None;
        while parent.is_none()
            && let Some(smallest) = (0..near.len()).max_by_key(|&at| placed[near[at] as usize])
        {
            parent = Some(near.swap_remove(smallest) as usize).filter(|&it| surrounds(it, ring));
        }
        let shell = parent.filter(|&it| matches!(placed[it], Some((_, false))));
        placed[ring] = Some((rank, shell.is_some()));
        if let Some(shell) = shell {
            polygons[ring].clear();
            polygons[shell].push(ring);
        }
    }
    polygons.retain(|rings| !rings.is_empty());
    polygons.iter_mut().for_each(|rings| rings[1..].sort_unstable());
    polygons
}
