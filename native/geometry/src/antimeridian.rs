//! Cuts a geometry in degrees where it crosses 180, so that the plane can hold it.
//!
//! Every edge takes the short way round. A ring that goes round the globe encloses the nearer pole.

use crate::flat::GeometryList;
use crate::outline::Kind;
use crate::sphere::wrapped;
use crate::tree::{Node, Vertex, interpolated};

type Path = Vec<Vertex>;

/// Each part but the first starts at 180 or -180, and each but the last ends there.
fn parts_of(path: &[Vertex]) -> Vec<Path> {
    let (mut parts, mut part) = (Vec::new(), Path::new());
    for &[x, y, z, m] in path {
        let to = [wrapped(x), y, z, m];
        if let Some(&from) = part.last().filter(|from| (to[0] - from[0]).abs() > 180.0) {
            let side = 180_f64.copysign(from[0]);
            let width = to[0] + 2.0 * side - from[0];
            let share = if width == 0.0 { 0.0 } else { (side - from[0]) / width };
            let [_, y, z, m] = interpolated(&from, &to, share);
            part.push([side, y, z, m]);
            parts.push(std::mem::replace(&mut part, vec![[-side, y, z, m]]));
        }
        part.push(to);
    }
    parts.push(part);
    parts
}

/// The latitude of the pole on the smaller side of a ring that goes round the globe.
fn nearer_pole(ring: &[Vertex]) -> f64 {
    let (mut turn, mut height) = (0.0, 0.0);
    for pair in ring.windows(2) {
        let step = wrapped(pair[1][0] - pair[0][0]);
        turn += step;
        height += step * pair[0][1].midpoint(pair[1][1]).to_radians().sin();
    }
    90_f64.copysign(height * turn)
}

/// Joins arcs that start and end at 180 or -180 into rings. Along that meridian the inside lies
/// between the first and the second crossing from the south, the third and the fourth, and so on.
fn joined(arcs: &[Path]) -> Vec<Path> {
    // End 2n is the start of arc n, and end 2n + 1 its finish.
    let place = |end: usize| arcs[end / 2][end % 2 * (arcs[end / 2].len() - 1)];
    let mut ends = Vec::from_iter(0..2 * arcs.len());
    ends.sort_by(|&a, &b| {
        place(a)[0].total_cmp(&place(b)[0]).then(place(a)[1].total_cmp(&place(b)[1]))
    });
    let mut partners = vec![0; ends.len()];
    (0..ends.len()).for_each(|rank| partners[ends[rank]] = ends[rank ^ 1]);
    let (mut is_used, mut rings) = (vec![false; arcs.len()], Vec::new());
    for first in 0..arcs.len() {
        let (mut ring, mut end) = (Path::new(), 2 * first);
        while !std::mem::replace(&mut is_used[end / 2], true) {
            match end % 2 {
                0 => ring.extend(&arcs[end / 2]),
                _ => ring.extend(arcs[end / 2].iter().rev()),
            }
            end = partners[end ^ 1];
        }
        ring.extend(ring.first().copied());
        ring.dedup_by(|a, b| a[..2] == b[..2]);
        rings.extend((ring.len() > 3).then_some(ring));
    }
    rings
}

fn path_node(kind: Kind, vertices: Path) -> Node {
    Node { kind, vertices, members: Vec::new() }
}

fn group(kind: Kind, members: Vec<Node>) -> Node {
    Node { kind, vertices: Vec::new(), members }
}

fn cut_polygon(rings: &[Node]) -> Vec<Node> {
    let (mut arcs, mut whole, mut is_shell_cut) = (Vec::new(), Vec::new(), false);
    for (at, ring) in rings.iter().enumerate() {
        let mut parts = parts_of(&ring.vertices);
        if parts.len() == 1 {
            whole.append(&mut parts);
            continue;
        }
        is_shell_cut |= at == 0;
        let (first, last) = (parts.remove(0), parts.len() - 1);
        parts[last].extend(first);
        if parts.len() % 2 == 1 {
            let [_, _, z, m] = parts[0][0];
            parts.push([-180.0, 180.0].map(|x| [x, nearer_pole(&ring.vertices), z, m]).into());
        }
        arcs.append(&mut parts);
    }
    let (cut, as_ring) = (joined(&arcs), |it| path_node(Kind::Ring, it));
    if !is_shell_cut || cut.is_empty() {
        return vec![group(Kind::Polygon, whole.into_iter().chain(cut).map(as_ring).collect())];
    }
    let mut shells = GeometryList::default();
    cut.iter().for_each(|ring| shells.push_ring(ring.iter().map(|it| [it[0], it[1]])));
    let mut polygons =
        Vec::from_iter(cut.into_iter().map(|it| group(Kind::Polygon, vec![as_ring(it)])));
    for hole in whole {
        let holds_it = |&at: &usize| shells.get(at).covers([hole[0][0], hole[0][1]]);
        polygons[(0..shells.len()).find(holds_it).unwrap_or(0)].members.push(as_ring(hole));
    }
    polygons
}

/// A geometry of one of the simple types, as several of that type.
fn pieces(node: Node) -> Vec<Node> {
    match node.kind {
        Kind::Polygon => cut_polygon(&node.members),
        kind => parts_of(&node.vertices).into_iter().map(|it| path_node(kind, it)).collect(),
    }
}

pub(crate) fn cut(node: Node) -> Node {
    let several = match node.kind {
        Kind::GeometryCollection => {
            return group(node.kind, node.members.into_iter().map(cut).collect());
        }
        Kind::MultiPoint | Kind::MultiLineString | Kind::MultiPolygon => {
            return group(node.kind, node.members.into_iter().flat_map(pieces).collect());
        }
        Kind::Polygon => Kind::MultiPolygon,
        _ => Kind::MultiLineString,
    };
    let mut pieces = pieces(node);
    if pieces.len() == 1 { pieces.remove(0) } else { group(several, pieces) }
}
