//! Cutting sorted points by weight.

use std::ops::Range;

use gridwright_geometry::region::Region;

use crate::sample::WeightedPoint;

pub(crate) fn total(points: &[WeightedPoint]) -> u64 {
    points.iter().map(|point| point.weight).sum()
}

pub(crate) fn sort_along(points: &mut [WeightedPoint], axis: usize) {
    // Integers that order as the doubles do compare in fewer instructions.
    let key = |point: &WeightedPoint| {
        let bits = point.at[axis & 1].to_bits() as i64;
        bits ^ ((bits >> 63) as u64 >> 1) as i64
    };
    points.sort_unstable_by_key(key);
}

/// Where the points before weigh nearest to `target`, and that weight. No cut parts equal keys.
pub(crate) fn nearest_cut<K: PartialEq>(
    sorted: &[WeightedPoint],
    key: impl Fn(usize) -> K,
    target: f64,
) -> Option<(usize, u64)> {
    let (mut weight, mut last) = (0, None);
    for at in 1..sorted.len() {
        weight += sorted[at - 1].weight;
        if key(at - 1) == key(at) {
            continue;
        }
        if weight as f64 >= target {
            let is_nearer =
                |&(_, less): &(usize, u64)| target - (less as f64) < weight as f64 - target;
            return last.filter(is_nearer).or(Some((at, weight)));
        }
        last = Some((at, weight));
    }
    last
}

/// How many of `cells` a part deserves, leaving one at least for it and for the rest.
pub(crate) fn share(cells: usize, part: u64, whole: u64) -> usize {
    ((cells as f64 * part as f64 / whole as f64).round() as usize).clamp(1, cells - 1)
}

/// Cuts sorted points into at most `parts` ranges and shares out `cells`, so that all cells can
/// weigh the same.
pub(crate) fn slices<K: PartialEq>(
    sorted: &[WeightedPoint],
    key: impl Fn(usize) -> K,
    parts: usize,
    mut cells: usize,
) -> Vec<(Range<usize>, usize)> {
    let (mut slices, mut from, mut weight) = (Vec::new(), 0, total(sorted));
    for parts_left in (2..=parts).rev() {
        if cells < 2 {
            break;
        }
        let wanted = cells.div_ceil(parts_left);
        let target = weight as f64 * wanted as f64 / cells as f64;
        let Some((length, taken)) = nearest_cut(&sorted[from..], |at| key(from + at), target)
        else {
            break;
        };
        let given = if wanted == 1 { 1 } else { share(cells, taken, weight) };
        slices.push((from..from + length, given));
        (from, weight, cells) = (from + length, weight - taken, cells - given);
    }
    slices.push((from..sorted.len(), cells));
    slices
}

/// The part of `region` that belongs to a range of points sorted along `axis`.
pub(crate) fn band(
    region: Region,
    axis: usize,
    sorted: &[WeightedPoint],
    range: &Range<usize>,
) -> Region {
    let (low, high) = region.span(axis);
    let from = if range.start == 0 { low } else { sorted[range.start].at[axis] };
    region.with_span(axis, from, sorted.get(range.end).map_or(high, |next| next.at[axis]))
}

/// Divides points sorted along `axis`, and their region, before the point `at`.
pub(crate) fn halves(
    sorted: &mut [WeightedPoint],
    region: Region,
    axis: usize,
    at: usize,
) -> [(&mut [WeightedPoint], Region); 2] {
    let regions = [0..at, at..sorted.len()].map(|range| band(region, axis, sorted, &range));
    let (lower, upper) = sorted.split_at_mut(at);
    [(lower, regions[0]), (upper, regions[1])]
}
