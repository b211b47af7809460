//! Great-circle distances between longitudes and latitudes.
//!
//! An edge is straight in degrees, as in GeoJSON and in every predicate here. So it stays inside the
//! box of its ends, and boxes can prune.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::edge::{Edge, Point};
use crate::rect::Rect;

/// The Earth's mean radius.
const RADIUS: f64 = 6_371_008.8;
pub(crate) const METRES_PER_DEGREE: f64 = RADIUS * PI / 180.0;

/// Longitudes may run from -180 to 180 or from 0 to 360, and go on past the date line.
pub const DEGREES: Rect = Rect::new(-360.0, -90.0, 360.0, 90.0);

/// Bounds give way by so many metres, and by this share, which is far more than rounding takes.
const SLACK: f64 = 1e-7;

/// Over so few degrees an edge bends too little to come close to a point twice.
const PIECE_DEGREES: f64 = 2.0;

/// Exactly zero at the poles.
#[inline(always)]
fn cos_latitude(latitude: f64) -> f64 {
    (90.0 - latitude.abs()).to_radians().sin()
}

/// The same direction, between -180 and 180.
#[inline(always)]
fn wrapped(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { degrees - 360.0 * (degrees / 360.0).round() }
}

fn haversine(degrees: f64) -> f64 {
    (degrees.to_radians() / 2.0).sin().powi(2)
}

pub(crate) fn between_points([x1, y1]: Point, [x2, y2]: Point) -> f64 {
    let across = cos_latitude(y1) * cos_latitude(y2) * haversine(wrapped(x2 - x1));
    2.0 * RADIUS * (haversine(y2 - y1) + across).clamp(0.0, 1.0).sqrt().asin()
}

/// The haversine formula with each term at its least. The series stop where they fall short of
/// the sine and arcsine, and cost far less.
#[inline]
pub(crate) fn gap(a: &Rect, b: &Rect) -> f64 {
    let sine = |degrees: f64| {
        let (angle, square) = (degrees.to_radians(), degrees.to_radians().powi(2));
        angle * (1.0 - square / 6.0 * (1.0 - square / 20.0 * (1.0 - square / 42.0)))
    };
    let least_cosine = |it: &Rect| sine((90.0 - it.y1.abs().max(it.y2.abs())).max(0.0));
    let apart = wrapped((a.x1 + a.x2) / 2.0 - (b.x1 + b.x2) / 2.0).abs();
    let longitudes = (apart - (a.width() + b.width()) / 2.0).max(0.0);
    let across = least_cosine(a) * least_cosine(b) * sine(longitudes / 2.0).powi(2);
    let square = sine(a.gap_along(1, b).min(180.0) / 2.0).powi(2) + across;
    let angle = square.sqrt() * (1.0 + square * (1.0 / 6.0 + square * 3.0 / 40.0));
    (2.0 * RADIUS * angle * (1.0 - SLACK) - SLACK).max(0.0)
}

/// One window for each turn of the globe that `DEGREES` allows, or one for all longitudes.
pub(crate) fn windows(bounds: &Rect, distance: f64) -> impl Iterator<Item = Rect> {
    let angle = ((distance + SLACK) * (1.0 + SLACK) / RADIUS).min(PI);
    let sine = angle.min(FRAC_PI_2).sin() / cos_latitude(bounds.y1.abs().max(bounds.y2.abs()));
    let window = bounds.widened([sine.asin().to_degrees(), angle.to_degrees()]);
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
