//! A whole geometry in memory, on its way from one encoding to another.

use crate::malformed::Malformed;
use crate::outline::{Axes, Kind, Outline};
use crate::rect::Rect;

/// x, y, z and m. A missing value is NaN.
pub type Vertex = [f64; 4];

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub vertices: Vec<Vertex>,
    pub members: Vec<Node>,
}

/// Any reader of geometries can build one, as an `Outline`.
#[derive(Debug, Default)]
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

    pub fn is_null(&self) -> bool {
        self.root.is_none()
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
