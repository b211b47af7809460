//! Runs of equal weight along a curve.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;

use super::division::Division;
use super::weights::slices;
use crate::curve::{Curve, Runs};
use crate::sample::WeightedPoint;

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The extent without wild values, such as -3.4e38 for "no data". Those would leave all the other
/// points one key.
fn without_outliers(extent: Rect, points: &[WeightedPoint]) -> Option<Rect> {
    /// Times the usual distance from the centre. It leaves that distance half of an axis's bits.
    const REACH: f64 = 32_768.0;
    let [x, y] = [0, 1].map(|axis| median(points.iter().map(|it| it.at[axis]).collect()));
    let (x, y) = (x?, y?);
    let distances = points.iter().map(|it| (it.at[0] - x).abs().max((it.at[1] - y).abs()));
    let usual = median(distances.filter(|&it| it > 0.0).collect())?;
    let fence = Rect::point(x, y).widened([usual * REACH; 2]);
    Some(extent.intersection(&fence)).filter(Rect::is_usable)
}

pub(crate) fn divide(mut curve: Curve, points: &mut [WeightedPoint], count: usize) -> Division {
    curve.extent = without_outliers(curve.extent, points).unwrap_or(curve.extent);
    points.sort_by_cached_key(|point| curve.key(point.at));
    let key = |at: usize| curve.key(points[at].at);
    let runs = slices(points, key, count, count);
    let starts = runs[1..].iter().map(|(range, _)| key(range.start)).collect();
    let boxes = runs.into_iter().map(|(range, _)| {
        let around =
            Rect::around(points[range].iter().map(|point| Rect::point(point.at[0], point.at[1])));
        around.map_or(Region::from_edges(curve.extent), |around| around.half_open())
    });
    Division::Runs(Runs { curve, starts, splits: Vec::new() }, boxes.collect())
}
