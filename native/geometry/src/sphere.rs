//! Great-circle distances between longitudes and latitudes.
//!
//! An edge is straight in degrees, as in GeoJSON and in every predicate here. So it stays inside the
//! box of its ends, and boxes can prune.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::edge::{Edge, Point};
use crate::flat::FlatGeometry;
use crate::rect::{Rect, greater, lesser};

/// The Earth's mean radius.
const RADIUS: f64 = 6_371_008.8;
pub(crate) const METRES_PER_DEGREE: f64 = RADIUS * PI / 180.0;

/// Longitudes may run from -180 to 180 or from 0 to 360, and go on past the date line. Rounding may
/// carry a pole a little further, and it is still the pole.
pub const DEGREES: Rect = Rect::new(-360.001, -90.001, 360.001, 90.001);

/// Beyond so many metres, `rough_gap` falls too far short.
pub(crate) const FAR: f64 = 1_500_000.0;

/// Bounds give way by so many metres, and by this share, which is far more than rounding takes.
const SLACK: f64 = 1e-7;

/// Over so few degrees an edge bends too little to come close to a point twice.
const PIECE_DEGREES: f64 = 2.0;

/// Exactly zero at the poles.
#[inline(always)]
pub(crate) fn cos_latitude(latitude: f64) -> f64 {
    (90.0 - latitude.abs()).max(0.0).to_radians().sin()
}

#[inline(always)]
fn on_globe(latitude: f64) -> f64 {
    lesser(greater(latitude, -90.0), 90.0)
}

/// A window that reaches a pole also has the latitudes that rounding has carried beyond it.
pub fn with_whole_poles(window: Rect) -> Rect {
    let y1 = if window.y1 <= -90.0 { window.y1.min(DEGREES.y1) } else { window.y1 };
    let y2 = if window.y2 >= 90.0 { window.y2.max(DEGREES.y2) } else { window.y2 };
    Rect { y1, y2, ..window }
}

/// The same direction, between -180 and 180.
#[inline(always)]
pub(crate) fn wrapped(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { degrees - 360.0 * (degrees / 360.0).round() }
}

fn haversine(degrees: f64) -> f64 {
    (degrees.to_radians() / 2.0).sin().powi(2)
}

pub(crate) fn between_points([x1, y1]: Point, [x2, y2]: Point) -> f64 {
    let across = cos_latitude(y1) * cos_latitude(y2) * haversine(wrapped(x2 - x1));
    2.0 * RADIUS * (haversine(on_globe(y2) - on_globe(y1)) + across).clamp(0.0, 1.0).sqrt().asin()
}

/// How many degrees of longitude lie between two boxes, the short way round.
#[inline(always)]
fn longitudes_between(a: &Rect, b: &Rect) -> f64 {
    let apart = ((a.x1 + a.x2) - (b.x1 + b.x2)).abs() * 0.5;
    let turned = (apart - 360.0).abs();
    let least = lesser(lesser(apart, turned), (turned - 360.0).abs());
    greater(least - (a.width() + b.width()) * 0.5, 0.0)
}

#[inline(always)]
fn with_slack(angle: f64) -> f64 {
    greater(angle * (RADIUS * (1.0 - SLACK)) - SLACK, 0.0)
}

/// The haversine formula with each term at its least. The series stop where they fall short of
/// their functions, and have no branches, so several boxes are measured at once.
#[inline(always)]
pub(crate) fn rough_gap(a: &Rect, b: &Rect) -> f64 {
    let series = |square: f64, terms: &[f64]| terms.iter().rfold(0.0, |sum, it| sum * square + it);
    let haversine = |degrees: f64| {
        let square = degrees.to_radians().powi(2);
        square * series(square, &[1.0 / 4.0, -1.0 / 48.0, 1.0 / 1440.0, -1.0 / 80640.0])
    };
    let least_cosine = |it: &Rect| {
        let square = greater(it.y1.abs(), it.y2.abs()).to_radians().powi(2);
        let terms = [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0, -1.0 / 3628800.0];
        greater(series(square, &terms), 0.0)
    };
    let latitudes = greater(on_globe(a.y1) - on_globe(b.y2), on_globe(b.y1) - on_globe(a.y2));
    let across = least_cosine(a) * least_cosine(b) * haversine(longitudes_between(a, b));
    let square = haversine(greater(latitudes, 0.0)) + across;
    with_slack(square.sqrt() * series(square, &[2.0, 1.0 / 3.0, 3.0 / 20.0]))
}

/// For boxes that are `FAR` apart. The nearest places lie on their facing meridians, and one of the
/// two is a corner.
pub(crate) fn far_gap(a: &Rect, b: &Rect) -> f64 {
    let across = longitudes_between(a, b).to_radians().cos();
    let [a, b] = [a, b].map(|it| [it.y1, it.y2].map(|y| on_globe(y).to_radians().sin_cos()));
    let greatest_cosine = |(sine, cosine): (f64, f64), side: &[(f64, f64); 2]| {
        let level = cosine * across;
        let [south, north] =
            side.map(|it| (sine * it.0 + level * it.1, sine * it.1 - level * it.0));
        let has_peak = south.1 > 0.0 && north.1 < 0.0;
        if has_peak { (sine * sine + level * level).sqrt() } else { south.0.max(north.0) }
    };
    let cosines = a.map(|it| greatest_cosine(it, &b)).into_iter();
    let cosines = cosines.chain(b.map(|it| greatest_cosine(it, &a)));
    with_slack(cosines.fold(-1.0, f64::max).min(1.0).acos())
}

#[inline]
pub(crate) fn gap(a: &Rect, b: &Rect) -> f64 {
    let rough = rough_gap(a, b);
    if rough < FAR { rough } else { rough.max(far_gap(a, b)) }
}

/// From a point to the edges of a geometry, if that is small and many times its size away. It
/// measures chords in space, which takes no sine for a vertex and no search along an edge.
#[inline]
pub(crate) fn to_small(point: Point, geometry: &FlatGeometry) -> Option<f64> {
    /// Over so few degrees, two terms of each series leave only rounding.
    const SMALL: f64 = 0.1;
    /// From so many times its length away, the distance along an edge is a parabola.
    const AWAY: f64 = 8.0;
    /// The square of a chord, in radii, beyond which it hardly grows with the distance.
    const NEARLY_OPPOSITE: f64 = 3.999;
    let (Rect { x1, y1, y2, .. }, size) = (geometry.bounds, geometry.bounds.margin());
    (size <= SMALL && y1.abs().max(y2.abs()) < 90.0).then_some(())?;
    let [(own_sine, own_cosine), (sine, cosine), (east, along)] =
        [on_globe(point[1]), y1, point[0] - x1].map(|it| it.to_radians().sin_cos());
    let offset = |[x, y]: Point| {
        let [(sin_x, cos_x), (sin_y, cos_y)] = [x - x1, y - y1].map(|degrees| {
            let (angle, square) = (degrees.to_radians(), degrees.to_radians().powi(2));
            (angle - angle * square * (1.0 / 6.0), 1.0 - square * (0.5 - square * (1.0 / 24.0)))
        });
        let (out, up) = (cosine * cos_y - sine * sin_y, sine * cos_y + cosine * sin_y);
        [out * cos_x - own_cosine * along, out * sin_x - own_cosine * east, up - own_sine]
    };
    let squared_chord = |place: Point| offset(place).iter().map(|it| it * it).sum::<f64>();
    let to_corner = squared_chord([x1, y1]);
    ((AWAY * size).to_radians().powi(2)..NEARLY_OPPOSITE).contains(&to_corner).then_some(())?;
    // An edge's own curve adds to the bend of that parabola, and the more from afar.
    let most_bend = 1.01 + 2.0 * to_corner.sqrt();
    let (mut least, mut end) = (f64::INFINITY, 0.0);
    geometry.for_each_edge_near(
        |_| true,
        #[inline(always)]
        |edge| {
            let start = if edge.starts_path { squared_chord(edge.from) } else { end };
            end = squared_chord(edge.to);
            least = lesser(least, lesser(start, end));
            // Only an edge whose ends are about equally far can come nearer between them.
            let squared_length = (0..2)
                .map(|axis| (edge.to[axis] - edge.from[axis]).to_radians().powi(2))
                .sum::<f64>();
            if (end - start).abs() < most_bend * squared_length {
                let middle = squared_chord(point_along(&edge, 0.5));
                let bend = 2.0 * (start + end) - 4.0 * middle;
                let share = 0.5 - (end - start) / (2.0 * bend);
                if 0.0 < share && share < 1.0 {
                    least = lesser(least, squared_chord(point_along(&edge, share)));
                }
            }
        },
    );
    Some(2.0 * RADIUS * lesser(least.sqrt() * 0.5, 1.0).asin())
}

/// One window for each turn of the globe that `DEGREES` allows, or one for all longitudes.
pub(crate) fn windows(bounds: &Rect, distance: f64) -> impl Iterator<Item = Rect> {
    let angle = ((distance + SLACK) * (1.0 + SLACK) / RADIUS).min(PI);
    let sine = angle.min(FRAC_PI_2).sin() / cos_latitude(bounds.y1.abs().max(bounds.y2.abs()));
    let bounds = Rect { y1: on_globe(bounds.y1), y2: on_globe(bounds.y2), ..*bounds };
    let window = with_whole_poles(bounds.widened([sine.asin().to_degrees(), angle.to_degrees()]));
    let goes_round = !(0.0..1.0).contains(&sine) || window.width() >= 360.0;
    let (window, turns) = match goes_round {
        true => (Rect { x1: f64::MIN, x2: f64::MAX, ..window }, 0..=0),
        false => (window, -2..=2),
    };
    turns.map(move |turn| window.shifted(f64::from(turn) * 360.0)).filter(|it| it.meets(&DEGREES))
}

/// The ends of an edge's pieces, as shares of its length.
fn piece_ends(edge: &Edge) -> impl Iterator<Item = f64> {
    let bounds = edge.bounds();
    let pieces = (bounds.width().max(bounds.height()) / PIECE_DEGREES).ceil();
    (0..=pieces as u32).map(move |end| f64::from(end) / pieces.max(1.0))
}

fn point_along(edge: &Edge, share: f64) -> Point {
    let between = |axis: usize| edge.from[axis] + (edge.to[axis] - edge.from[axis]) * share;
    if share == 1.0 { edge.to } else { [0, 1].map(between) }
}

/// From the ends of the pieces of one edge to anywhere on the other.
pub(crate) fn from_edge_to_edge(ends: &Edge, edge: &Edge) -> f64 {
    let distances = piece_ends(ends).map(|share| to_edge(point_along(ends, share), edge));
    distances.fold(f64::INFINITY, f64::min)
}

fn to_edge(point: Point, edge: &Edge) -> f64 {
    let [eastwards, northwards] = [0, 1].map(|axis| edge.to[axis] - edge.from[axis]);
    let cosine = cos_latitude(point[1]);
    // How the haversine of the distance changes along the edge.
    let slope = |share: f64| {
        let [x, y] = point_along(edge, share);
        let east = wrapped(x - point[0]);
        let by_latitude = (y - point[1]).to_radians().sin()
            - 2.0 * cosine * y.to_radians().sin() * haversine(east);
        by_latitude * northwards + cosine * cos_latitude(y) * east.to_radians().sin() * eastwards
    };
    let distance_at = |share| between_points(point, point_along(edge, share));
    let (mut least, mut before) = (distance_at(0.0).min(distance_at(1.0)), None);
    for end in piece_ends(edge).map(|share| (share, slope(share))) {
        if let Some(start @ (_, ..0.0)) = before.replace(end)
            && end.1 >= 0.0
        {
            least = least.min(distance_at(root(slope, start, end)));
        }
    }
    least
}

/// The Illinois method, between a place where `value` is negative and one where it is not.
fn root(value: impl Fn(f64) -> f64, mut older: (f64, f64), mut newer: (f64, f64)) -> f64 {
    const MOST_STEPS: usize = 40;
    for _ in 0..MOST_STEPS {
        let step = newer.1 * (newer.0 - older.0) / (newer.1 - older.1);
        if step.abs() < f64::EPSILON || step.is_nan() {
            break;
        }
        let next = (newer.0 - step, value(newer.0 - step));
        older = if (next.1 < 0.0) == (newer.1 < 0.0) { (older.0, older.1 / 2.0) } else { newer };
        newer = next;
    }
    newer.0
}
