//! A whole geometry in memory, on its way from one encoding to another.

use crate::malformed::Malformed;
use crate::outline::{Axes, Kind, Outline, Part};
use crate::rect::Rect;

/// x, y, z and m. A missing value is NaN.
pub type Vertex = [f64; 4];

type ChangePath<'a> = &'a mut dyn FnMut(&mut Vec<Vertex>) -> Result<(), Malformed>;

/// A place on the straight line between two vertices, with its height and measure.
pub fn interpolated(from: &Vertex, to: &Vertex, share: f64) -> Vertex {
    match share {
        0.0 => *from,
        1.0 => *to,
        _ => std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share),
    }
}

/// Twice the area, and negative for a clockwise ring. Measuring from its first vertex keeps the digits.
pub fn ring_area(ring: &[Vertex]) -> f64 {
    let offset = |vertex: &Vertex| [0, 1].map(|axis| vertex[axis] - ring[0][axis]);
    let sides = ring.windows(2).map(|pair| (offset(&pair[0]), offset(&pair[1])));
    sides.map(|([x1, y1], [x2, y2])| x1 * y2 - x2 * y1).sum()
}

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub vertices: Vec<Vertex>,
    pub members: Vec<Node>,
}

/// Any reader of geometries can build one, as an `Outline`.
#[derive(Debug, Clone, Default)]
pub struct Geometry {
    /// `None` for a null.
    pub(crate) root: Option<Node>,
    /// Those that any of its parts has.
    pub axes: Axes,
    pub srid: Option<u32>,
    unfinished: Vec<Node>,
    declared: Axes,
}

impl Geometry {
    pub fn of(trace: impl FnOnce(&mut Self) -> Result<(), Malformed>) -> Result<Self, Malformed> {
        let mut geometry = Self::default();
        trace(&mut geometry).map(|()| geometry)
    }

    /// A box as a polygon.
    pub fn of_box(&Rect { x1, y1, x2, y2 }: &Rect) -> Self {
        let mut geometry = Self::default();
        geometry.open(Kind::Polygon);
        geometry.open(Kind::Ring);
        for (x, y) in [(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)] {
            geometry.vertex(x, y);
        }
        geometry.close();
        geometry.close();
        geometry
    }

    /// A point, or a box as a polygon.
    pub fn of_bounds(bounds: &Rect) -> Self {
        let Some([x, y]) = bounds.as_point() else { return Self::of_box(bounds) };
        let vertices = vec![[x, y, f64::NAN, f64::NAN]];
        Self {
            root: Some(Node { kind: Kind::Point, vertices, members: Vec::new() }),
            ..Self::default()
        }
    }

    pub fn is_null(&self) -> bool {
        self.root.is_none()
    }

    /// The vertices of each point, line and ring.
    pub fn paths(&self) -> impl Iterator<Item = &[Vertex]> {
        let mut waiting = Vec::from_iter(&self.root);
        std::iter::from_fn(move || {
            let node = waiting.pop()?;
            waiting.extend(&node.members);
            Some(&node.vertices[..])
        })
    }

    pub fn edges(&self) -> impl Iterator<Item = [&Vertex; 2]> {
        self.paths().flat_map(|path| path.windows(2)).map(|pair| [&pair[0], &pair[1]])
    }

    /// That of its vertices; `None` if it has none.
    pub fn bounds(&self) -> Option<Rect> {
        Rect::around(self.paths().flatten().map(|it| Rect::point(it[0], it[1])))
    }

    pub fn try_for_each_path(&mut self, each: ChangePath) -> Result<(), Malformed> {
        fn visit(node: &mut Node, each: ChangePath) -> Result<(), Malformed> {
            each(&mut node.vertices)?;
            node.members.iter_mut().try_for_each(|member| visit(member, each))
        }
        self.root.iter_mut().try_for_each(|root| visit(root, each))
    }

    /// Reports its vertices in x and y, and the parts that they form.
    pub fn trace_flat(&self, outline: &mut impl Outline) {
        fn visit(node: &Node, outline: &mut impl Outline) {
            node.vertices.iter().for_each(|it| outline.vertex(it[0], it[1]));
            node.members.iter().for_each(|member| visit(member, outline));
            match node.kind {
                Kind::Point => outline.end(Part::Point),
                Kind::LineString => outline.end(Part::Line),
                Kind::Ring => outline.end(Part::Ring),
                Kind::Polygon => outline.end(Part::Polygon),
                _ => {}
            }
        }
        self.root.iter().for_each(|root| visit(root, outline));
    }

    /// As RFC 7946 has it: shells run counter-clockwise, holes clockwise, and there is no measure.
    pub fn for_geojson(mut self) -> Self {
        fn wind(node: &mut Node) {
            for (at, member) in node.members.iter_mut().enumerate() {
                if member.kind == Kind::Ring && (ring_area(&member.vertices) < 0.0) == (at == 0) {
                    member.vertices.reverse();
                }
                wind(member);
            }
        }
        self.root.iter_mut().for_each(wind);
        self.axes.m = false;
        self
    }
}

impl Outline for Geometry {
    fn vertex(&mut self, x: f64, y: f64) {
        if let Some(node) = self.unfinished.last_mut() {
            node.vertices.push([x, y, f64::NAN, f64::NAN]);
        }
    }

    fn open(&mut self, kind: Kind) {
        self.unfinished.push(Node { kind, vertices: Vec::new(), members: Vec::new() });
    }

    fn close(&mut self) {
        let Some(mut node) = self.unfinished.pop() else { return };
        // Our readers take an open ring for closed, and others would refuse it.
        if let (Kind::Ring, &[first, .., last]) = (node.kind, &node.vertices[..])
            && first[..2] != last[..2]
        {
            node.vertices.push(first);
        }
        match self.unfinished.last_mut() {
            Some(_) if node.kind == Kind::Ring && node.vertices.is_empty() => {}
            Some(parent) => parent.members.push(node),
            None => self.root = Some(node),
        }
    }

    fn axes(&mut self, axes: Axes) {
        // A collection's members need not repeat its tag.
        if axes != Axes::default() {
            self.declared = axes;
        }
        self.axes = Axes { z: self.axes.z | axes.z, m: self.axes.m | axes.m };
    }

    fn further(&mut self, values: impl Iterator<Item = f64>) {
        let Some([_, _, z, m]) = self.unfinished.last_mut().and_then(|it| it.vertices.last_mut())
        else {
            return;
        };
        let places = [(z, &mut self.axes.z), (m, &mut self.axes.m)];
        let first = usize::from(self.declared.m && !self.declared.z);
        for ((place, is_used), value) in places.into_iter().skip(first).zip(values) {
            (*place, *is_used) = (value, true);
        }
    }

    fn srid(&mut self, srid: u32) {
        self.srid = Some(srid).filter(|&srid| srid != 0);
    }
}
