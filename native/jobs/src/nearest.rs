//! The search for the nearest records of an index.
//!
//! It reads windows of a growing radius, until the records so far are all nearer than the last
//! radius. A window gives each record once, replicas or not, and lets a file prune its leaves or
//! row groups. Within a window the files come nearest first, and one that cannot do better is not opened.

use std::collections::BinaryHeap;

use gridwright_catalog::master::DataFile;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;

use crate::matching::Matching;

/// Decides between records that are equally far, by their bytes alone. So neither the order of the
/// input nor its cells, threads or tasks have a say. This is FNV-1a.
pub(crate) fn tie_breaker(record: &[u8]) -> u64 {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    record.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// The nearest of what it is given.
pub(crate) struct Neighbours<T> {
    count: usize,
    /// Distances sort as their bits do.
    farthest_first: BinaryHeap<(u64, u64, T)>,
}

impl<T: Ord> Neighbours<T> {
    pub fn new(count: usize) -> Self {
        Self { count, farthest_first: BinaryHeap::new() }
    }

    /// About how much it takes when it is full.
    pub fn bytes(count: usize) -> usize {
        let room = count.checked_next_power_of_two().unwrap_or(count).max(4);
        room.saturating_mul(size_of::<(u64, u64, T)>()).saturating_add(size_of::<Self>())
    }

    #[inline]
    fn last(&self) -> Option<(u64, u64)> {
        let farthest = self.farthest_first.peek().map(|it| (it.0, it.1));
        farthest.filter(|_| self.farthest_first.len() == self.count)
    }

    /// Nothing that is farther can enter.
    #[inline]
    pub fn reach(&self) -> f64 {
        self.last().map_or(f64::INFINITY, |(distance, _)| f64::from_bits(distance))
    }

    /// The item is made only if it enters.
    #[inline]
    pub fn offer(&mut self, distance: f64, tie_breaker: u64, item: impl FnOnce() -> T) {
        let rank = (distance.to_bits(), tie_breaker);
        match self.last() {
            None => self.farthest_first.push((rank.0, rank.1, item())),
            Some(last) if rank < last => {
                if let Some(mut farthest) = self.farthest_first.peek_mut() {
                    *farthest = (rank.0, rank.1, item());
                }
            }
            Some(_) => {}
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (distance, tie_breaker, item) in other.farthest_first {
            self.offer(f64::from_bits(distance), tie_breaker, || item);
        }
    }

    /// Gives them nearest first, and is then empty.
    #[inline]
    pub fn drain(&mut self, mut each: impl FnMut(f64, T)) {
        let mut sorted = std::mem::take(&mut self.farthest_first).into_vec();
        sorted.sort_unstable_by_key(|it| (it.0, it.1));
        sorted.drain(..).for_each(|(distance, _, item)| each(f64::from_bits(distance), item));
        self.farthest_first = sorted.into();
    }
}

/// Looks for the records that are nearest to one geometry, or to each of many.
pub(crate) trait Seeker {
    /// Nothing is wanted that is farther than this.
    fn reach(&self) -> f64;

    /// How near a record within these bounds could be; `None` if not near enough.
    fn gap_to(&self, bounds: &Rect) -> Option<f64>;

    fn read(&mut self, split: &Split) -> Result<()>;
}

/// Shows the seeker, once each, all the records that may be among the `count` nearest to
/// something inside `around`.
pub(crate) fn seek_nearest(
    index: &Snapshot,
    matching: &Matching,
    metric: Metric,
    around: &Rect,
    count: usize,
    seeker: &mut dyn Seeker,
) -> Result<()> {
    const GROWTH: f64 = 4.0;
    let moved =
        |file: &DataFile| Ok((matching.box_of_file(&file.region().closed())?, file.records));
    let boxes = index.files().iter().map(moved).collect::<Result<Vec<_>>>()?;
    let Some(extent) = Rect::around(boxes.iter().map(|it| it.0)) else { return Ok(()) };
    let prunes_inside_files = index.sindex().has_trees() || !index.format().stores_text();
    // A file that must be read whole should be read only once.
    let mut radius = match (prunes_inside_files || index.has_replicas()) && matching.keeps_boxes() {
        true => first_radius(&boxes, metric, around, count),
        false => f64::INFINITY,
    };
    let mut seen = Vec::new();
    loop {
        let windows = metric.windows(around, radius);
        let is_last = radius == f64::INFINITY || windows.iter().any(|it| it.holds(&extent));
        let windows =
            if is_last { vec![Rect::FINITE] } else { matching.own_windows(index, windows)? };
        // A file that reports a replica may lie farther away than the record does.
        let gap = |seeker: &dyn Seeker, bounds: &Rect| {
            seeker.gap_to(bounds).or(index.has_replicas().then_some(f64::INFINITY))
        };
        let mut files = Vec::new();
        for (own, split) in index.splits_meeting(&windows, &seen)? {
            let bounds = matching.box_of_file(&own)?;
            files.extend(gap(seeker, &bounds).map(|gap| (gap, (bounds, split))));
        }
        files.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, (bounds, split)) in files {
            if gap(seeker, &bounds).is_some() {
                seeker.read(&split)?;
            }
        }
        if is_last || seeker.reach() <= radius {
            return Ok(());
        }
        // A reprojected window need not hold the smaller ones before it.
        seen.retain(|old: &Rect| !windows.iter().any(|it| it.holds(old)));
        seen.extend(windows);
        radius = seeker.reach().min(radius * GROWTH);
    }
}

/// One that should hold enough records, if those of the nearest file were spread evenly.
fn first_radius(files: &[(Rect, u64)], metric: Metric, around: &Rect, count: usize) -> f64 {
    let radius_for = |(bounds, records): &(Rect, u64)| {
        metric.gap(around, bounds)
            + metric.span(bounds) * (count as f64 / *records.max(&1) as f64).sqrt()
    };
    files.iter().map(radius_for).filter(|&radius| radius > 0.0).fold(f64::INFINITY, f64::min)
}
