//! R*-Grove (Vu and Eldawy, 2020): R*-tree splits that keep every cell nearly full.
//!
//! With total weight W and N cells, a cell should weigh between m = 0.95 W/N and M = ceil(W/N). A
//! weight S is valid, that is, can be made of such cells, if ceil(S/M) <= floor(S/m). A part that
//! exceeds M is split along the axis whose candidate cuts have the least summed margin, at the cut
//! of least area that leaves both sides valid or, failing that, nearest to valid.

use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::weights::{halves, sort_along, total};
use crate::sample::WeightedPoint;

pub(crate) struct RsGrove;

/// The least share of a part that a preferred cut leaves on each side, as in the R*-tree. Without
/// it the cut of least area peels off one thin cell after another.
const LEAST_SHARE: f64 = 0.3;

#[derive(Clone, Copy)]
struct Capacity {
    least: f64,
    most: f64,
}

impl Capacity {
    /// How far a weight is from the nearest valid one.
    fn shortfall(self, weight: f64) -> f64 {
        let cells = (weight / self.most).ceil();
        let excess = if cells > 1.0 { weight - (cells - 1.0) * self.most } else { f64::INFINITY };
        (cells * self.least - weight).min(excess).max(0.0)
    }
}

struct Candidate {
    at: usize,
    margin: f64,
    area: f64,
    shortfall: f64,
    is_lopsided: bool,
}

impl Technique for RsGrove {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        let mean = total(points) as f64 / count as f64;
        let capacity = Capacity { least: 0.95 * mean, most: mean.ceil() };
        let (mut tiles, mut waiting) = (Vec::new(), vec![(points, extent)]);
        while let Some((points, region)) = waiting.pop() {
            match best_cut(points, capacity) {
                Some((axis, at)) => {
                    waiting.extend(halves(points, region, axis, at).into_iter().rev())
                }
                None => tiles.push(region),
            }
        }
        Division::Tiles(tiles)
    }
}

/// The axis and place of the cut, with the points left sorted along that axis.
fn best_cut(points: &mut [WeightedPoint], capacity: Capacity) -> Option<(usize, usize)> {
    let weight = total(points) as f64;
    // A part just over M, which no cut could leave valid, is nearer to valid as it is.
    let is_hopeless = weight < capacity.most + capacity.least / 2.0;
    if weight <= capacity.most || is_hopeless {
        return None;
    }
    let per_axis = (0..2).filter_map(|axis| {
        sort_along(points, axis);
        let (mut margins, mut count) = (0.0, 0.0);
        let all = candidates(points, axis, capacity)
            .inspect(|it| (margins, count) = (margins + it.margin, count + 1.0));
        let rank = |it: &Candidate| (it.shortfall, it.is_lopsided, it.area);
        let best = all.reduce(|best, it| if rank(&it) < rank(&best) { it } else { best })?;
        // The mean, since equal coordinates can leave one axis fewer candidates than the other.
        Some((margins / count, axis, best.at))
    });
    let (_, axis, at) = per_axis.min_by(|a, b| a.0.total_cmp(&b.0))?;
    sort_along(points, axis);
    Some((axis, at))
}

fn candidates(
    sorted: &[WeightedPoint],
    axis: usize,
    capacity: Capacity,
) -> impl Iterator<Item = Candidate> {
    let across = move |point: &WeightedPoint| point.at[1 - axis];
    let widen = move |span: &mut (f64, f64), point: &WeightedPoint| {
        *span = (span.0.min(across(point)), span.1.max(across(point)));
        span.1 - span.0
    };
    let nothing = (f64::INFINITY, f64::NEG_INFINITY);
    let upper_breadths: Vec<f64> =
        sorted.iter().rev().scan(nothing, |span, point| Some(widen(span, point))).collect();
    let whole = total(sorted) as f64;
    let (mut lower_span, mut weight) = (nothing, 0);
    (1..sorted.len()).filter_map(move |at| {
        let along = |at: usize| sorted[at].at[axis];
        weight += sorted[at - 1].weight;
        let lower = (along(at - 1) - along(0), widen(&mut lower_span, &sorted[at - 1]));
        let upper = (along(sorted.len() - 1) - along(at), upper_breadths[sorted.len() - 1 - at]);
        let weights = [weight as f64, whole - weight as f64];
        (along(at - 1) < along(at)).then(|| Candidate {
            at,
            margin: lower.0 + lower.1 + upper.0 + upper.1,
            area: lower.0 * lower.1 + upper.0 * upper.1,
            shortfall: capacity.shortfall(weights[0]).max(capacity.shortfall(weights[1])),
            is_lopsided: weights[0].min(weights[1]) < LEAST_SHARE * whole,
        })
    })
}
