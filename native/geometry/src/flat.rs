//! Geometries as lists of edges in x and y, which is all that predicates and distances need.
//!
//! The vertices of all the paths stand in one array, each with a link that says what the edge to
//! the next one is. Neighbouring edges lie close together, so boxes around every eight of them, and
//! around every eight of those boxes, make a search tree that needs no sorting. A single point has
//! only its box.

use std::cmp::Ordering;
use std::ops::Range;

use wide::f64x2;

use crate::edge::{Edge, Point, Role};
use crate::malformed::Malformed;
use crate::outline::{Outline, Part};
use crate::rect::Rect;
use crate::tree::Geometry;

/// Links other than these are the numbers of polygons.
const PATH_END: u32 = u32::MAX;
const POINT: u32 = u32::MAX - 1;
const LINE: u32 = u32::MAX - 2;

/// So many vertices are scanned faster than a tree is searched.
const MOST_WITHOUT_TREE: usize = 48;
const BRANCHES: usize = 8;
/// Enough for 2^32 vertices.
const MOST_LEVELS: usize = 11;

#[derive(Debug, Clone, Copy)]
pub struct FlatGeometry<'a> {
    /// `Rect::EMPTY` if it is empty.
    pub bounds: Rect,
    pub has_area: bool,
    vertices: &'a [Point],
    links: &'a [u32],
    /// The tree's levels, from the lowest up.
    boxes: &'a [Rect],
}

/// How many boxes each level has, from the lowest up.
fn level_sizes(vertices: usize) -> impl Iterator<Item = usize> {
    let lowest = (vertices > MOST_WITHOUT_TREE).then(|| (vertices - 1).div_ceil(BRANCHES));
    std::iter::successors(lowest, |&size| (size > BRANCHES).then(|| size.div_ceil(BRANCHES)))
}

fn branches(parent: usize, limit: usize) -> Range<usize> {
    parent * BRANCHES..limit.min((parent + 1) * BRANCHES)
}

type Levels<'a> = [&'a [Rect]; MOST_LEVELS];

impl FlatGeometry<'_> {
    #[inline(always)]
    pub fn point(at: Point) -> Self {
        Self { bounds: Rect::at(at), has_area: false, vertices: &[], links: &[], boxes: &[] }
    }

    #[inline(always)]
    pub fn as_point(&self) -> Option<Point> {
        self.bounds.as_point()
    }

    /// An order in which equal geometries stand together.
    pub fn compare(&self, other: &Self) -> Ordering {
        let bits = |it: &Point| it.map(f64::to_bits);
        (self.bounds.bits().cmp(&other.bounds.bits()))
            .then_with(|| self.vertices.iter().map(bits).cmp(other.vertices.iter().map(bits)))
            .then_with(|| self.links.cmp(other.links))
    }

    pub(crate) fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    #[inline(always)]
    fn edge(&self, at: usize) -> Option<Edge> {
        let role = match self.links[at] {
            PATH_END => return None,
            POINT => Role::Point,
            LINE => Role::Line,
            polygon => Role::Ring(polygon),
        };
        Some(Edge {
            from: self.vertices[at],
            to: self.vertices[at + 1],
            role,
            starts_path: at == 0 || self.links[at - 1] == PATH_END,
            ends_path: self.links[at + 1] == PATH_END,
        })
    }

    fn levels(&self) -> (Levels<'_>, usize) {
        let (mut levels, mut height, mut rest): (Levels, _, _) =
            (Default::default(), 0, self.boxes);
        for size in level_sizes(self.vertices.len()) {
            (levels[height], rest) = rest.split_at(size);
            height += 1;
        }
        (levels, height)
    }

    /// Whether `found` holds for a run of edges whose box is `wanted`. It goes in their order.
    #[inline(always)]
    fn any_run(
        &self,
        wanted: impl Fn(&Rect) -> bool,
        mut found: impl FnMut(Range<usize>) -> bool,
    ) -> bool {
        fn descend(
            levels: &[&[Rect]],
            parent: usize,
            edges: usize,
            wanted: &impl Fn(&Rect) -> bool,
            found: &mut impl FnMut(Range<usize>) -> bool,
        ) -> bool {
            let Some((level, lower)) = levels.split_last() else {
                return found(branches(parent, edges));
            };
            branches(parent, level.len())
                .any(|at| wanted(&level[at]) && descend(lower, at, edges, wanted, found))
        }
        let edges = self.vertices.len().saturating_sub(1);
        if self.boxes.is_empty() {
            return edges > 0 && found(0..edges);
        }
        let (levels, height) = self.levels();
        descend(&levels[..height], 0, edges, &wanted, &mut found)
    }

    /// Whether `found` holds for an edge whose box meets the window. A single point has no edges.
    #[inline(always)]
    pub(crate) fn any_edge_in(&self, window: &Rect, mut found: impl FnMut(Edge) -> bool) -> bool {
        let low = f64x2::from([window.x1, window.y1]);
        let high = f64x2::from([window.x2, window.y2]);
        let sides_beyond = |vertex: &Point| {
            let vertex = f64x2::from(*vertex);
            vertex.simd_lt(low).to_bitmask() | high.simd_lt(vertex).to_bitmask() << 2
        };
        self.any_run(
            |bounds| bounds.meets(window),
            |run| {
                // No branch depends on the vertices until the few edges that matter are known.
                let (mut meeting, mut next) = (0_u64, sides_beyond(&self.vertices[run.end]));
                for vertex in self.vertices[run.clone()].iter().rev() {
                    let sides = sides_beyond(vertex);
                    (meeting, next) = (meeting << 1 | u64::from(sides & next == 0), sides);
                }
                while meeting != 0 {
                    let edge = self.edge(run.start + meeting.trailing_zeros() as usize);
                    if edge.is_some_and(&mut found) {
                        return true;
                    }
                    meeting &= meeting - 1;
                }
                false
            },
        )
    }

    #[inline(always)]
    pub(crate) fn for_each_edge_in(&self, window: &Rect, mut each: impl FnMut(Edge)) {
        self.any_edge_in(window, |edge| {
            each(edge);
            false
        });
    }

    /// Gives the edges in the runs whose boxes are `wanted`, and a single point as one edge.
    #[inline(always)]
    pub(crate) fn for_each_edge_near(
        &self,
        wanted: impl Fn(&Rect) -> bool,
        mut each: impl FnMut(Edge),
    ) {
        if let Some(point) = self.as_point() {
            return each(Edge::point(point));
        }
        self.any_run(wanted, |run| {
            run.filter_map(|at| self.edge(at)).for_each(&mut each);
            false
        });
    }

    /// An edge in the run that is reached by always taking the box of the least `cost`.
    pub(crate) fn edge_towards(&self, cost: impl Fn(&Rect) -> f64) -> Option<Edge> {
        let ((levels, height), mut run) = (self.levels(), 0);
        for level in levels[..height].iter().rev() {
            let costs = branches(run, level.len()).map(|at| (cost(&level[at]), at));
            run = costs.min_by(|a, b| a.0.total_cmp(&b.0))?.1;
        }
        let first = || branches(run, self.vertices.len()).find_map(|at| self.edge(at));
        self.as_point().map(Edge::point).or_else(first)
    }
}

#[derive(Debug, Clone, Copy)]
struct Entry {
    bounds: Rect,
    /// Where its vertices end, and its boxes.
    ends: [u32; 2],
    has_area: bool,
}

/// Many geometries in a few arrays. It holds up to 2^32 vertices.
#[derive(Debug, Default)]
pub struct GeometryList {
    entries: Vec<Entry>,
    vertices: Vec<Point>,
    links: Vec<u32>,
    boxes: Vec<Rect>,
    /// Of the geometry that is being read.
    polygons: u32,
    has_area: bool,
}

impl GeometryList {
    /// Fewer bytes than this cannot be too many vertices.
    pub const MOST_BYTES: usize = 1 << 36;

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
            + size_of_val(&self.vertices[..])
            + size_of_val(&self.links[..])
            + size_of_val(&self.boxes[..])
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.vertices.clear();
        self.links.clear();
        self.boxes.clear();
    }

    #[inline(always)]
    fn starts(&self, at: usize) -> [usize; 2] {
        at.checked_sub(1).map_or([0; 2], |before| self.entries[before].ends.map(|it| it as usize))
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> FlatGeometry<'_> {
        let Entry { bounds, ends: [vertices_end, boxes_end], has_area } = self.entries[at];
        let [first_vertex, first_box] = self.starts(at);
        FlatGeometry {
            bounds,
            has_area,
            vertices: &self.vertices[first_vertex..vertices_end as usize],
            links: &self.links[first_vertex..vertices_end as usize],
            boxes: &self.boxes[first_box..boxes_end as usize],
        }
    }

    /// Starts to fetch a geometry that will soon be needed.
    #[inline(always)]
    pub fn prefetch(
        &self,
        at: usize,
        fetch: impl Fn(&[Point], usize),
        fetch_links: impl Fn(&[u32], usize),
    ) {
        const PER_LINE: usize = 4;
        let FlatGeometry { vertices, links, .. } = self.get(at);
        (0..vertices.len().min(MOST_WITHOUT_TREE))
            .step_by(PER_LINE)
            .for_each(|at| fetch(vertices, at));
        fetch_links(links, 0);
    }

    pub fn bounds(&self) -> impl Iterator<Item = Rect> {
        self.entries.iter().map(|entry| entry.bounds)
    }

    pub fn append(&mut self, other: &Self) {
        let starts = self.starts(self.len());
        let moved = |entry: &Entry| Entry {
            ends: [0, 1].map(|at| entry.ends[at] + starts[at] as u32),
            ..*entry
        };
        self.entries.extend(other.entries.iter().map(moved));
        self.vertices.extend_from_slice(&other.vertices);
        self.links.extend_from_slice(&other.links);
        self.boxes.extend_from_slice(&other.boxes);
    }

    /// A list of one geometry, moved along x.
    pub fn shifted(geometry: &FlatGeometry, x: f64) -> Self {
        let mut list = Self {
            vertices: geometry.vertices.iter().map(|vertex| [vertex[0] + x, vertex[1]]).collect(),
            links: geometry.links.into(),
            has_area: geometry.has_area,
            ..Self::default()
        };
        list.close_entry(geometry.bounds.shifted(x));
        list
    }

    pub fn push_copy(&mut self, geometry: &FlatGeometry) {
        self.vertices.extend_from_slice(geometry.vertices);
        self.links.extend_from_slice(geometry.links);
        self.has_area = geometry.has_area;
        self.close_entry(geometry.bounds);
    }

    pub fn push_geometry(&mut self, geometry: &Geometry) {
        geometry.trace_flat(self);
        self.close_entry(self.bounds_of_unclosed());
    }

    /// Adds what `trace` reports, even if it then fails.
    pub fn push(
        &mut self,
        trace: impl FnOnce(&mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let traced = trace(self);
        self.vertices.truncate(self.links.len());
        self.close_entry(self.bounds_of_unclosed());
        traced
    }

    /// Adds a point, a box with its inside, or for `Rect::EMPTY` an empty geometry.
    #[inline]
    pub fn push_box(&mut self, bounds: &Rect) {
        let &Rect { x1, y1, x2, y2 } = bounds;
        match x1 < x2 || y1 < y2 {
            true => self.push_ring([[x1, y1], [x2, y1], [x2, y2], [x1, y2]]),
            false => self.close_entry(*bounds),
        }
    }

    /// Adds a polygon without holes.
    pub fn push_ring(&mut self, vertices: impl IntoIterator<Item = [f64; 2]>) {
        vertices.into_iter().for_each(|[x, y]| self.vertex(x, y));
        self.end(Part::Ring);
        self.close_entry(self.bounds_of_unclosed());
    }

    fn bounds_of_unclosed(&self) -> Rect {
        box_of(&self.vertices[self.starts(self.len())[0]..])
    }

    #[inline]
    fn close_entry(&mut self, bounds: Rect) {
        let [start, _] = self.starts(self.len());
        if bounds.as_point().is_some() {
            self.vertices.truncate(start);
            self.links.truncate(start);
        }
        let (vertices, mut below) = (&self.vertices[start..], None);
        for size in level_sizes(vertices.len()) {
            let level = self.boxes.len()..self.boxes.len() + size;
            for parent in 0..size {
                self.boxes.push(match &below {
                    None => {
                        let run = branches(parent, vertices.len() - 1);
                        box_of(&vertices[run.start..=run.end])
                    }
                    Some(below) => {
                        let below = &self.boxes[Range::clone(below)];
                        let boxes = below[branches(parent, below.len())].iter();
                        boxes.fold(Rect::EMPTY, |all, it| all.union(it))
                    }
                });
            }
            below = Some(level);
        }
        let ends = [self.vertices.len() as u32, self.boxes.len() as u32];
        self.entries.push(Entry { bounds, ends, has_area: self.has_area });
        (self.polygons, self.has_area) = (0, false);
    }
}

#[inline]
fn box_of(vertices: &[Point]) -> Rect {
    vertices.iter().fold(Rect::EMPTY, |all, vertex| all.union(&Rect::at(*vertex)))
}

impl Outline for GeometryList {
    #[inline(always)]
    fn vertex(&mut self, x: f64, y: f64) {
        // A repeated vertex would make an edge that has no direction.
        if self.vertices.len() == self.links.len() || self.vertices.last() != Some(&[x, y]) {
            self.vertices.push([x, y]);
        }
    }

    /// A path that has collapsed counts as the line or point that is left of it.
    fn end(&mut self, part: Part) {
        self.polygons += u32::from(part == Part::Polygon);
        let path = &self.vertices[self.links.len()..];
        let (Some(&first), Some(&last)) = (path.first(), path.last()) else { return };
        let spreads_along = |axis: usize| path.iter().any(|it| it[axis] != first[axis]);
        let link = match part {
            _ if path.len() == 1 => POINT,
            Part::Ring if spreads_along(0) && spreads_along(1) => self.polygons,
            _ => LINE,
        };
        if link == POINT || part == Part::Ring && first != last {
            self.vertices.push(first);
        }
        self.has_area |= link < LINE;
        self.links.resize(self.vertices.len() - 1, link);
        self.links.push(PATH_END);
    }
}
