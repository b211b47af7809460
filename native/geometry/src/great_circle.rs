//! Geometries whose edges are the shortest ways on the sphere.

use crate::malformed::Malformed;
use crate::outline::Parsed;
use crate::sphere::{DEGREES, wrapped};
use crate::tree::{Geometry, Vertex, interpolated};

/// In degrees, which makes 11 cm.
const TOLERANCE: f64 = 1e-6;

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

/// An edge, on a globe that is turned so that it starts at longitude 0.
struct Arc {
    start: Vector,
    /// The direction in which it sets out.
    heading: Vector,
    angle: f64,
}

impl Arc {
    fn new(from: &Vertex, to: &Vertex) -> Result<Self, Malformed> {
        /// Nearer to the opposite point, in radians, rounding decides the heading.
        const OPPOSITE: f64 = 1e-9;
        let vector = |longitude: f64, latitude: f64| {
            let ((east, along), (up, out)) = (
                longitude.to_radians().sin_cos(),
                latitude.clamp(-90.0, 90.0).to_radians().sin_cos(),
            );
            [out * along, out * east, up]
        };
        let (start, end) = (vector(0.0, from[1]), vector(to[0] - from[0], to[1]));
        let cosine = dot(start, end);
        let across: Vector = std::array::from_fn(|axis| end[axis] - cosine * start[axis]);
        let sine = dot(across, across).sqrt();
        if cosine < 0.0 && sine < OPPOSITE {
            return Err(Malformed::OppositeEnds);
        }
        let heading = across.map(|it| it / sine.max(f64::MIN_POSITIVE));
        Ok(Self { start, heading, angle: sine.atan2(cosine) })
    }

    /// The longitude from its start, and the latitude, after so many radians.
    fn place(&self, angle: f64) -> [f64; 2] {
        let (sine, cosine) = angle.sin_cos();
        let [x, y, z]: Vector =
            std::array::from_fn(|axis| self.start[axis] * cosine + self.heading[axis] * sine);
        [y.atan2(x), z.atan2(x.hypot(y))].map(f64::to_degrees)
    }

    /// The latitude at which it turns back from a pole, if that is between its ends.
    fn turning_latitude(&self) -> Option<f64> {
        let angle = self.heading[2].atan2(self.start[2]).rem_euclid(std::f64::consts::PI);
        (0.0 < angle && angle < self.angle).then(|| self.place(angle)[1])
    }
}

fn along(from: &Vertex, to: &Vertex, share: f64) -> Result<Vertex, Malformed> {
    let straight @ [_, _, z, m] = interpolated(from, to, share);
    if share == 0.0 || share == 1.0 {
        return Ok(straight);
    }
    let (arc, width) = (Arc::new(from, to)?, wrapped(to[0] - from[0]));
    let [east, y] = arc.place(arc.angle * share);
    Ok([from[0] + east.abs().min(width.abs()).copysign(width), y, z, m])
}

impl Geometry {
    /// With straight edges that follow the great circles between its vertices.
    pub fn along_great_circles(self) -> Result<Self, Malformed> {
        if self.bounds().is_some_and(|it| !DEGREES.holds(&it)) {
            return Err(Malformed::BeyondDegrees);
        }
        self.following(&mut along, TOLERANCE)
    }

    /// A box that holds it, if its edges are great circles.
    pub fn spherical_bounds(self) -> Parsed {
        /// More than rounding takes, in degrees.
        const SLACK: f64 = 1e-9;
        let Some(mut bounds) = self.bounds() else { return Ok(None) };
        if self.edges().next().is_some() && !DEGREES.holds(&bounds) {
            return Err(Malformed::BeyondDegrees);
        }
        for [from, to] in self.edges() {
            if let Some(y) = Arc::new(from, to)?.turning_latitude() {
                bounds.y1 = bounds.y1.min((y - SLACK).max(-90.0));
                bounds.y2 = bounds.y2.max((y + SLACK).min(90.0));
            }
        }
        if self.edges().any(|[from, to]| (to[0] - from[0]).abs() > 180.0) {
            bounds = self.along_great_circles()?.bounds().map_or(bounds, |it| it.union(&bounds));
        }
        Ok(Some(bounds))
    }
}
