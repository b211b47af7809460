//! Edges that are curves in longitude and latitude, as short straight pieces.

use crate::antimeridian;
use crate::distance::to_segment;
use crate::malformed::Malformed;
use crate::sphere::{cos_latitude, wrapped};
use crate::tree::{Geometry, Vertex};

/// Gives the longitude and latitude at a share of the way from one vertex to the next.
pub type Curve<'a> = &'a mut dyn FnMut(&Vertex, &Vertex, f64) -> Result<Vertex, Malformed>;

/// A place on a curve, and how far along the edge it is.
type Mark = (f64, Vertex);

struct Follower<'a> {
    curve: Curve<'a>,
    tolerance: f64,
    pieces: Vec<Vertex>,
}

impl Follower<'_> {
    fn strays(&self, start: &Vertex, end: &Vertex, between: &Vertex) -> bool {
        /// Without it, an edge along a pole would seem to have no length.
        const LEAST_SCALE: f64 = 1e-3;
        let scale = cos_latitude(between[1]).max(LEAST_SCALE);
        let offset = |it: &Vertex| [wrapped(it[0] - start[0]) * scale, it[1] - start[1]];
        to_segment(offset(between), [0.0; 2], offset(end)) > self.tolerance
    }

    /// Adds the vertices after `start`. It looks at thirds, since the middle of an S is on its chord.
    fn add(&mut self, edge: [&Vertex; 2], start: Mark, end: Mark) -> Result<(), Malformed> {
        /// No edge bends by a centimetre over so few degrees, unless it is near a pole.
        const SHORT: f64 = 0.002;
        /// A curve over a pole jumps, and no piece of it is straight.
        const LEAST_SHARE: f64 = 1e-9;
        let is_short = (0..2).all(|axis| (end.1[axis] - start.1[axis]).abs() < SHORT)
            && start.1[1].abs() < 85.0;
        if !is_short && end.0 - start.0 > LEAST_SHARE {
            let mut mark = |thirds: f64| {
                let share = start.0 + (end.0 - start.0) * thirds / 3.0;
                (self.curve)(edge[0], edge[1], share).map(|it| (share, it))
            };
            let marks = [start, mark(1.0)?, mark(2.0)?, end];
            if marks[1..3].iter().any(|it| self.strays(&start.1, &end.1, &it.1)) {
                return marks.windows(2).try_for_each(|it| self.add(edge, it[0], it[1]));
            }
        }
        self.pieces.push(end.1);
        Ok(())
    }
}

impl Geometry {
    /// In degrees, with pieces that stay within `tolerance` degrees of its edges' curves. It is cut
    /// where it crosses 180 degrees.
    pub fn following(mut self, curve: Curve, tolerance: f64) -> Result<Self, Malformed> {
        let mut follower = Follower { curve, tolerance, pieces: Vec::new() };
        self.try_for_each_path(&mut |path| {
            let Some(first) = path.first() else { return Ok(()) };
            follower.pieces.push((follower.curve)(first, first, 0.0)?);
            for pair in path.windows(2) {
                let start = follower.pieces[follower.pieces.len() - 1];
                let end = (follower.curve)(&pair[0], &pair[1], 1.0)?;
                follower.add([&pair[0], &pair[1]], (0.0, start), (1.0, end))?;
            }
            *path = std::mem::take(&mut follower.pieces);
            Ok(())
        })?;
        if self.edges().any(|[from, to]| (to[0] - from[0]).abs() > 180.0) {
            self.root = self.root.map(antimeridian::cut);
        }
        Ok(self)
    }
}
