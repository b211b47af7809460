//! Finds the held partners of the records that stream past.
//!
//! Those come in large batches, and are taken in curve order, so that the part of the tree and the
//! geometries that one needs are still in the cache from the one before.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_catalog::split::Split;
use gridwright_geometry::box_tree::Shortlist;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::{FlatGeometry, GeometryList};
use gridwright_geometry::rect::Rect;
use gridwright_partition::curve::{Curve, Order};
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use gridwright_runtime::prefetch::prefetch;
use gridwright_runtime::side::Side;
use gridwright_runtime::units::{KIB, MIB};
use gridwright_tables::results::decoder::Decoder;

use super::condition::Predicate;
use super::held::Held;
use super::output::{Pair, batch_length, deliver};
use super::reader::{Context, SideReader, SideRecords};
use super::summary::JoinSummary;
use crate::nearest::Neighbours;
use crate::result::only_count;

/// The share of the memory for the records that stream.
const STREAMED_SHARE: f64 = 0.15;
const LARGEST_BATCH: usize = 16 * MIB;

/// A smaller part of a batch is not worth a thread.
const FEWEST_FOR_A_THREAD: usize = 2048;

const FEWEST_PAIRS: usize = 1024;
const MOST_PAIRS: usize = 256 * 1024;

/// One reader of the records that stream, and a prober for each thread that pairs them.
pub(crate) struct Stream<'a> {
    reader: SideReader<'a>,
    probers: Vec<Prober<'a>>,
}

impl<'a> Stream<'a> {
    pub fn new(context: Context<'a>, side: Side, memory: usize) -> Result<Self> {
        Self::with_threads(context, side, memory, 1)
    }

    pub fn with_threads(
        context: Context<'a>,
        side: Side,
        memory: usize,
        threads: usize,
    ) -> Result<Self> {
        let batch = ((memory as f64 * STREAMED_SHARE) as usize).min(LARGEST_BATCH);
        let probers = (0..threads.max(1)).map(|_| Prober::new(context, side));
        let probers = probers.collect::<Result<_>>()?;
        Ok(Self { reader: SideReader::new(context, side, batch), probers })
    }

    pub fn read(&mut self, held: &Held, split: &Split) -> Result<()> {
        self.reader.read(split, &mut |records| probe_in_parts(&mut self.probers, held, records))
    }

    /// Pairs the records that still wait.
    pub fn flush(&mut self, held: &Held) -> Result<()> {
        self.reader.flush(&mut |records| probe_in_parts(&mut self.probers, held, records)).map(drop)
    }

    /// For when all that could match the held records has been flushed.
    pub fn add_unmatched(&mut self, held: &Held) -> Result<()> {
        let Prober { context, summary, .. } = &mut self.probers[0];
        let unmatched = (0..).zip(&held.is_matched).filter(|(_, it)| !it.load(Relaxed));
        let pairs =
            Vec::from_iter(unmatched.map(|(own, _)| Pair { own, other: None, distance: 0.0 }));
        summary.count(&pairs);
        held.records.deliver(*context, &pairs, |_| 0, |_| Ok(Vec::new()))
    }

    pub fn finish(self) -> JoinSummary {
        self.probers.into_iter().map(|prober| prober.summary).chain([self.reader.summary]).sum()
    }
}

/// Always says to go on.
fn probe_in_parts(probers: &mut [Prober], held: &Held, records: &SideRecords) -> Result<bool> {
    let count = records.boxes.len();
    let size = count.div_ceil(probers.len()).max(FEWEST_FOR_A_THREAD);
    let parts = (0..count).step_by(size).map(|start| start..count.min(start + size));
    let work: Vec<_> = probers.iter_mut().zip(parts).collect();
    parallel::map_owned(work.len(), work, |(prober, part)| prober.probe(held, records, part))?;
    Ok(true)
}

struct Prober<'a> {
    context: Context<'a>,
    side: Side,
    decoder: Decoder<'a>,
    summary: JoinSummary,
    order: Vec<u64>,
    /// They wait, so that only the streamed records with a row are decoded, and many at once.
    pairs: Vec<Pair>,
}

/// Fills `order` with numbers whose lower halves are the boxes' places, along a curve.
pub(crate) fn curve_order(
    boxes: impl Iterator<Item = (usize, Rect)>,
    extent: Rect,
    order: &mut Vec<u64>,
) {
    let curve = Curve { order: Order::Hilbert, extent };
    order.clear();
    order.extend(boxes.map(|(at, it)| curve.key(it.centre()) >> 32 << 32 | at as u64));
    order.sort_unstable();
}

/// So many neighbours along the curve share one search of the tree.
const GROUP: usize = 24;

/// What the search for partners reuses from record to record.
struct Finder {
    geometry: GeometryList,
    shortlist: Shortlist,
    has_shortlist: bool,
    candidates: Vec<u32>,
    neighbours: Option<(Metric, Neighbours<u32>)>,
}

impl Finder {
    fn new(test: Predicate) -> Self {
        Self {
            geometry: GeometryList::default(),
            shortlist: Shortlist::default(),
            has_shortlist: false,
            candidates: Vec::new(),
            neighbours: match test {
                Predicate::Nearest(metric, count) => Some((metric, Neighbours::new(count))),
                _ => None,
            },
        }
    }

    fn begin_group(&mut self, held: &Held, test: Predicate, boxes: &[Rect]) {
        let (around, (metric, reach)) =
            (boxes.iter().fold(Rect::EMPTY, |all, it| all.union(it)), test.reach());
        self.has_shortlist = metric == Metric::Plane
            && !test.is_nearest()
            && held.tree.shortlist(&Metric::planar_window(&around, reach), &mut self.shortlist);
        for at in self.shortlist.numbers().filter(|_| self.has_shortlist) {
            held.records.geometries.prefetch(at as usize, prefetch, prefetch);
        }
    }

    /// Finds the records whose boxes are near enough, and says whether there are any.
    #[inline(always)]
    fn gather_candidates(&mut self, held: &Held, test: Predicate, bounds: &Rect) -> bool {
        let (candidates, (metric, reach)) = (&mut self.candidates, test.reach());
        candidates.clear();
        if self.has_shortlist {
            self.shortlist.gather(&Metric::planar_window(bounds, reach), candidates);
        } else {
            metric.for_each_window(bounds, reach, |it| held.tree.gather(&it, candidates));
        }
        if metric == Metric::Sphere {
            candidates.sort_unstable();
            candidates.dedup();
        }
        !candidates.is_empty()
    }
}

impl<'a> Prober<'a> {
    fn new(context: Context<'a>, side: Side) -> Result<Self> {
        Ok(Self {
            context,
            side,
            decoder: context.plan.inputs[side].decoder()?,
            summary: JoinSummary::default(),
            order: Vec::new(),
            pairs: Vec::new(),
        })
    }

    fn probe(&mut self, held: &Held, records: &SideRecords, part: Range<usize>) -> Result<()> {
        let (plan, mut order) = (self.context.plan, std::mem::take(&mut self.order));
        // The more pairs are put back in the input's order, the better its columns copy and compress.
        let pairs_at_once = if plan.only_counts() {
            FEWEST_PAIRS
        } else {
            (plan.memory / KIB).clamp(FEWEST_PAIRS, MOST_PAIRS)
        };
        let occupancy = held.occupancy.as_ref().filter(|_| !plan.keeps_unmatched_of(self.side));
        let may_have_rows = |(_, bounds): &(usize, Rect)| {
            occupancy.zip(bounds.as_point()).is_none_or(|(map, point)| map.may_hold(point))
        };
        curve_order(
            part.clone().zip(records.boxes[part].iter().copied()).filter(may_have_rows),
            held.tree.bounds(),
            &mut order,
        );
        let (mut finder, mut boxes) = (Finder::new(plan.test), Vec::new());
        for group in order.chunks(GROUP) {
            // In a loop of their own, these reads from all over the batch wait side by side.
            boxes.clear();
            boxes.extend(group.iter().map(|&key| records.boxes[key as u32 as usize]));
            finder.begin_group(held, plan.test, &boxes);
            for (&key, bounds) in group.iter().zip(&boxes) {
                let (streamed, before) = (key as u32, self.pairs.len());
                if !bounds.is_empty() {
                    self.add_pairs(held, records, streamed, bounds, &mut finder)?;
                }
                if self.pairs.len() == before && plan.keeps_unmatched_of(self.side) {
                    self.pairs.push(Pair { own: streamed, other: None, distance: 0.0 });
                }
                if self.pairs.len() >= pairs_at_once {
                    self.write_pairs(held, records)?;
                }
            }
            (self.context.tick)()?;
        }
        self.order = order;
        self.write_pairs(held, records)
    }

    #[inline(always)]
    fn add_pairs(
        &mut self,
        held: &Held,
        records: &SideRecords,
        streamed: u32,
        bounds: &Rect,
        finder: &mut Finder,
    ) -> Result<()> {
        let test = self.context.plan.test;
        if finder.neighbours.is_none() && !finder.gather_candidates(held, test, bounds) {
            return Ok(());
        }
        let geometry = records.geometry(streamed as usize, &mut finder.geometry)?;
        let mut add =
            |distance, at| self.pairs.push(Pair { own: streamed, other: Some(at), distance });
        if let Some((metric, neighbours)) = &mut finder.neighbours {
            held.offer_nearest(*metric, &geometry, neighbours, |at| at);
            neighbours.drain(add);
            return Ok(());
        }
        for &at in &finder.candidates {
            let other = held.records.geometries.get(at as usize);
            let (left, right) = self.side.in_order(&geometry, &other);
            test.pairs(left, right).into_iter().for_each(|distance| add(distance, at));
        }
        Ok(())
    }

    fn write_pairs(&mut self, held: &Held, records: &SideRecords) -> Result<()> {
        let context = self.context;
        self.summary.count(&self.pairs);
        let partners =
            self.pairs.iter().filter_map(|pair| held.is_matched.get(pair.other? as usize));
        partners.for_each(|is_matched| is_matched.store(true, Relaxed));
        if context.plan.only_counts() {
            (context.deliver)(only_count(self.pairs.len())?)?;
        } else {
            // The sort is stable, which keeps a record's nearest partners in their order.
            self.pairs.sort_by_key(|pair| pair.own);
            let size_of = |it: &Pair| {
                records.records.size_of(it.own)
                    + it.other.map_or(0, |at| held.records.columns.size_of(at))
            };
            let mut pairs = &self.pairs[..];
            while !pairs.is_empty() {
                let (some, rest) = pairs.split_at(batch_length(context, pairs, size_of));
                let own = self
                    .decoder
                    .decode(&records.records, &Vec::from_iter(some.iter().map(|it| it.own)))?;
                let others = held.records.gather(
                    &context.plan.inputs[held.side],
                    &Vec::from_iter(some.iter().map(|it| it.other)),
                )?;
                deliver(context, some, self.side, [own, others])?;
                pairs = rest;
            }
        }
        self.pairs.clear();
        Ok(())
    }
}

impl Held {
    /// `item` is asked for those that enter.
    #[inline(always)]
    pub fn offer_nearest<T: Ord>(
        &self,
        metric: Metric,
        geometry: &FlatGeometry,
        neighbours: &mut Neighbours<T>,
        mut item: impl FnMut(u32) -> T,
    ) {
        self.tree.offer_nearest(metric, &geometry.bounds, neighbours.reach(), |at| {
            let other = self.records.geometries.get(at as usize);
            if let Some(distance) = metric.distance(geometry, &other, neighbours.reach()) {
                neighbours.offer(distance, self.records.tie_breaker(at as usize), || item(at));
            }
            neighbours.reach()
        });
    }
}
