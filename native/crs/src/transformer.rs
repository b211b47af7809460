//! Applies a reprojection on one thread: to points, geometries and boxes.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_geometry::tree::{Geometry, Vertex, interpolated};
use gridwright_geometry::wkb;
use gridwright_runtime::error::{Error, Result};

use crate::operations::Operations;
use crate::proj::Sealed;
use crate::reprojection::{Edges, Reprojection};

/// Followed edges stay within so many degrees of their course, which makes 1 cm.
const TOLERANCE: f64 = 1e-7;

pub struct Transformer {
    reprojection: Reprojection,
    /// `None` once they have been given back.
    operations: Option<Sealed<Operations>>,
    last_operation: Option<usize>,
}

impl Drop for Transformer {
    fn drop(&mut self) {
        self.operations.take().into_iter().for_each(|it| self.reprojection.give_back(it));
    }
}

impl Transformer {
    pub fn new(reprojection: &Reprojection) -> Result<Self> {
        let failed = |cause| Error::input("the transformation", cause);
        let operations = Some(reprojection.take_operations().map_err(failed)?);
        Ok(Self { reprojection: reprojection.clone(), operations, last_operation: None })
    }

    pub fn reprojection(&self) -> &Reprojection {
        &self.reprojection
    }

    #[inline]
    fn operations(&self) -> &Operations {
        self.operations.as_ref().expect("only dropping it takes them").get()
    }

    /// The summary does not hear of it, so it serves for places that are in no record.
    #[inline]
    fn apply(&self, &[x, y, z, m]: &Vertex) -> Result<(Vertex, usize), Malformed> {
        let Reprojection { allows_ballpark, epoch, .. } = self.reprojection;
        let own = [x, y, if z.is_finite() { z } else { 0.0 }, epoch.unwrap_or(f64::INFINITY)];
        let ([x, y, height, _], operation) = self.operations().apply(own, allows_ballpark)?;
        Ok(([x, y, if z.is_finite() { height } else { z }, m], operation))
    }

    #[inline]
    fn vertex(&mut self, vertex: &Vertex) -> Result<Vertex, Malformed> {
        let (moved, operation) = self.apply(vertex)?;
        if self.last_operation.replace(operation) != Some(operation) {
            self.reprojection.report(self.operations(), operation);
        }
        Ok(moved)
    }

    #[inline]
    pub fn point(&mut self, [x, y]: [f64; 2]) -> Result<[f64; 2], Malformed> {
        self.vertex(&[x, y, f64::NAN, f64::NAN]).map(|[x, y, ..]| [x, y])
    }

    fn followed(&mut self, geometry: Geometry) -> Result<Geometry, Malformed> {
        geometry.following(
            &mut |from, to, share| self.vertex(&interpolated(from, to, share)),
            TOLERANCE,
        )
    }

    pub fn geometry(&mut self, geometry: &Geometry) -> Result<Geometry, Malformed> {
        let (takes_degrees, makes_degrees) =
            (self.operations().takes_degrees(), self.operations().makes_degrees());
        let is_shift = takes_degrees && makes_degrees;
        let mut moved = match self.reprojection.edges {
            Edges::Straight => geometry.clone(),
            // On the globe, a box of all the world has no outline to follow.
            Edges::Followed
                if is_shift && geometry.bounds().is_some_and(|it| it.width() > 180.0) =>
            {
                geometry.clone()
            }
            Edges::FromGreatCircles => geometry.clone().along_great_circles()?,
            Edges::Followed => return self.followed(geometry.clone()),
        };
        moved.try_for_each_path(&mut |path| {
            let has_edges = path.len() > 1;
            for vertex in path {
                let [x, y, z, m] = self.vertex(vertex)?;
                // A shift of a few metres over 180 degrees must not send a vertex round the globe.
                let turns =
                    if is_shift && has_edges { ((x - vertex[0]) / 360.0).round() } else { 0.0 };
                *vertex = [x - 360.0 * turns, y, z, m];
            }
            Ok(())
        })?;
        // In degrees, an edge over 180 would go the wrong way round the globe.
        let crosses = |(own, [from, to]): ([&Vertex; 2], [&Vertex; 2])| {
            let is_halfway = |(it, _): (Vertex, _)| (it[0] - from[0]) * (to[0] - it[0]) > 0.0;
            (to[0] - from[0]).abs() > 180.0
                && !self.apply(&interpolated(own[0], own[1], 0.5)).is_ok_and(is_halfway)
        };
        if makes_degrees && !takes_degrees && geometry.edges().zip(moved.edges()).any(crosses) {
            return self.followed(geometry.clone());
        }
        Ok(moved)
    }

    #[inline]
    pub fn write_wkb(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
        match wkb::plain_point(bytes) {
            Some(point) => self.point(point).map(|[x, y]| wkb::write_point(out, x, y)),
            None => self
                .geometry(&Geometry::of(|outline| wkb::trace(bytes, outline))?)
                .map(|it| it.write_wkb(out)),
        }
    }

    /// A geometry that is to be tested against others in the new CRS. `None` if it has no shape
    /// there and lies beyond the area of that CRS, as Ecuador does for a grid of Britain.
    pub fn for_matching(&mut self, geometry: &Geometry) -> Result<Option<Geometry>, Malformed> {
        let moved = self.geometry(geometry).and_then(|moved| {
            let is_torn = !self.operations().makes_degrees()
                && geometry.edges().zip(moved.edges()).any(|(own, new)| self.is_torn(own, new));
            if is_torn { Err(Malformed::Torn) } else { Ok(moved) }
        });
        match moved {
            Err(Malformed::Untransformable | Malformed::Torn)
                if self.reprojection.edges != Edges::Followed
                    && self.operations().is_beyond_target(geometry) =>
            {
                Ok(None)
            }
            moved => moved.map(Some),
        }
    }

    /// Whether the edge leaves the map on one side and comes back on the other, so that the straight
    /// line between its new ends would cross the whole map.
    #[inline]
    fn is_torn(&self, own: [&Vertex; 2], new: [&Vertex; 2]) -> bool {
        /// A map of the globe is wider than this, in metres or in feet.
        const LONG: f64 = 1e6;
        const HALVINGS: usize = 24;
        let length = |a: &Vertex, b: &Vertex| (a[0] - b[0]).abs() + (a[1] - b[1]).abs();
        let (mut start, mut end) = ((0.0_f64, *new[0]), (1.0, *new[1]));
        for _ in 0..HALVINGS {
            if length(&start.1, &end.1) < LONG {
                return false;
            }
            let share = start.0.midpoint(end.0);
            let Ok((middle, _)) = self.apply(&interpolated(own[0], own[1], share)) else {
                return true;
            };
            let is_first_longer = length(&start.1, &middle) > length(&middle, &end.1);
            *(if is_first_longer { &mut end } else { &mut start }) = (share, middle);
        }
        // At an end it is only that the map stretches, as Mercator's does at a pole.
        start.0 > 0.0 && end.0 < 1.0
    }

    /// A box in the new CRS that holds all of this one. It is that of a mesh with so many `steps`
    /// each way, and is widened by the longest step, which is large wherever the map has a jump.
    pub fn enclosing(&self, bounds: &Rect, steps: u8) -> Rect {
        let everywhere = if self.operations().makes_degrees() { DEGREES } else { Rect::FINITE };
        let (low, high) = ([bounds.x1, bounds.y1, 0.0, 0.0], [bounds.x2, bounds.y2, 0.0, 0.0]);
        let at = |step: u8| interpolated(&low, &high, f64::from(step) / f64::from(steps));
        let (mut all, mut longest, mut nodes) = (Rect::EMPTY, 0.0_f64, Vec::<Rect>::new());
        for (row, column) in (0..=steps).flat_map(|row| (0..=steps).map(move |it| (row, it))) {
            let Ok(([x, y, ..], _)) = self.apply(&[at(column)[0], at(row)[1], 0.0, 0.0]) else {
                return everywhere;
            };
            let node = Rect::point(x, y);
            let below = nodes.len().checked_sub(usize::from(steps) + 1).map(|it| &nodes[it]);
            for neighbour in below.into_iter().chain(nodes.last().filter(|_| column > 0)) {
                longest = longest.max(node.union(neighbour).margin());
            }
            all = all.union(&node);
            nodes.push(node);
        }
        let margin = longest + if self.operations().makes_degrees() { TOLERANCE } else { 0.0 };
        all.widened([margin; 2]).intersection(&everywhere)
    }
}
