//! The records that wait in memory while the other side streams past them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use arrow_array::ArrayRef;
use gridwright_catalog::split::Split;
use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::occupancy::Occupancy;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{self, lock};
use gridwright_runtime::side::Side;
use gridwright_runtime::units::KIB;
use gridwright_tables::results::column_store::ColumnStore;
use gridwright_tables::results::decoder::Decoder;

use super::condition::Predicate;
use super::output::{Pair, batch_length, deliver};
use super::plan::{JoinInput, JoinPlan};
use super::reader::{Context, SideReader, SideRecords};
use super::summary::JoinSummary;
use crate::nearest::tie_breaker;
use crate::result::only_count;

/// The share of the memory for held records. The rest is for those that stream, and for reading.
pub(crate) const HELD_SHARE: f64 = 0.6;

/// Records are taken in such small steps that a limit is hardly overshot.
pub(crate) const LOADING_STEP: usize = 32 * KIB;

#[derive(Default)]
pub(crate) struct HeldRecords {
    pub geometries: GeometryList,
    /// Those that the side gives to the result.
    pub columns: ColumnStore,
    tie_breakers: Vec<u64>,
}

impl HeldRecords {
    pub fn len(&self) -> usize {
        self.geometries.len()
    }

    /// With the tree that they will need.
    pub fn bytes(&self) -> usize {
        let own =
            self.geometries.bytes() + self.columns.bytes() + size_of_val(&self.tie_breakers[..]);
        own + self.len() * BoxTree::BYTES_PER_BOX.max(Occupancy::BYTES_PER_BOX)
    }

    /// The most bytes to hold in so much memory.
    pub fn limit(memory: usize, share: f64) -> usize {
        ((memory as f64 * share) as usize).min(GeometryList::MOST_BYTES / 2)
    }

    pub fn add(
        &mut self,
        plan: &JoinPlan,
        side: Side,
        more: &SideRecords,
        decoder: &mut Decoder,
    ) -> Result<()> {
        self.columns.keep_all(decoder.decode_all(&more.records)?);
        self.add_without_columns(plan, side, more)
    }

    pub fn add_without_columns(
        &mut self,
        plan: &JoinPlan,
        side: Side,
        more: &SideRecords,
    ) -> Result<()> {
        let mut all = 0..more.boxes.len();
        if plan.breaks_ties_by(side) && plan.inputs[side].gives_columns() {
            self.tie_breakers.extend(all.clone().map(|at| tie_breaker(more.records.bytes.get(at))));
        }
        all.try_for_each(|at| more.add_geometry(at, &mut self.geometries))
    }

    /// Once all are there, and before the first `gather`.
    pub fn seal(&mut self) -> Result<()> {
        self.columns.merge().map_err(|cause| Error::input("the join", cause))
    }

    /// The columns of these records. With no record at all, there may be none.
    pub fn gather(&self, input: &JoinInput, numbers: &[Option<u32>]) -> Result<Vec<ArrayRef>> {
        if !self.columns.has_columns() {
            return Ok(Vec::new());
        }
        let gathered =
            self.columns.gather(&Vec::from_iter(0..input.projection.columns.len()), numbers);
        gathered.map_err(|cause| Error::input(&input.data.name, cause))
    }

    /// Delivers rows of left records that are held, whose partners' columns `of_partners` gives.
    pub fn deliver(
        &self,
        context: Context,
        mut pairs: &[Pair],
        size_of_partner: impl Fn(u32) -> usize,
        mut of_partners: impl FnMut(&[Pair]) -> Result<Vec<ArrayRef>>,
    ) -> Result<()> {
        if context.plan.only_counts() {
            return (context.deliver)(only_count(pairs.len())?);
        }
        while !pairs.is_empty() {
            let size_of =
                |it: &Pair| self.columns.size_of(it.own) + it.other.map_or(0, &size_of_partner);
            let (some, rest) = pairs.split_at(batch_length(context, pairs, size_of));
            let own = self.gather(
                &context.plan.inputs[Side::Left],
                &Vec::from_iter(some.iter().map(|it| Some(it.own))),
            )?;
            deliver(context, some, Side::Left, [own, of_partners(some)?])?;
            pairs = rest;
        }
        Ok(())
    }

    /// Records that give nothing to the result need none.
    #[inline]
    pub fn tie_breaker(&self, at: usize) -> u64 {
        self.tie_breakers.get(at).copied().unwrap_or(0)
    }

    /// Of equal geometries, only so many can ever be among the nearest. The others get no box, or
    /// each search would visit them all to break the tie.
    fn boxes_of_contenders(&self, count: usize) -> Vec<Rect> {
        let mut boxes = Vec::from_iter(self.geometries.bounds());
        let compare = |a: u32, b: u32| {
            self.geometries.get(a as usize).compare(&self.geometries.get(b as usize))
        };
        // Most geometries differ in this key, which is quick to sort by.
        let key = |it: &Rect| it.x1.to_bits() ^ it.y2.to_bits().rotate_left(32);
        let mut order = Vec::from_iter(boxes.iter().map(key).zip(0_u32..));
        order.sort_unstable();
        for alike in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|it| it.len() > count) {
            alike.sort_by(|a, b| {
                compare(a.1, b.1)
                    .then(self.tie_breaker(a.1 as usize).cmp(&self.tie_breaker(b.1 as usize)))
            });
            let losers = alike
                .chunk_by(|a, b| compare(a.1, b.1).is_eq())
                .flat_map(|it| it.iter().skip(count));
            losers.for_each(|it| boxes[it.1 as usize] = Rect::EMPTY);
        }
        boxes
    }

    fn take_from(&mut self, other: &mut Self) {
        self.geometries.append(&other.geometries);
        self.columns.take_from(&mut other.columns);
        self.tie_breakers.append(&mut other.tie_breakers);
        other.geometries.clear();
    }
}

pub(crate) struct Held {
    pub side: Side,
    pub records: HeldRecords,
    pub tree: BoxTree,
    /// Where a point must lie to have a partner.
    pub occupancy: Option<Occupancy>,
    /// Which have a partner, if that matters.
    pub is_matched: Vec<AtomicBool>,
}

impl Held {
    pub fn new(plan: &JoinPlan, side: Side, mut records: HeldRecords) -> Result<Self> {
        records.seal()?;
        let flags = if plan.keeps_unmatched_of(side) { records.len() } else { 0 };
        let is_matched = (0..flags).map(|_| AtomicBool::new(false)).collect();
        let tree = match plan.test {
            Predicate::Nearest(_, count) => {
                BoxTree::new(records.boxes_of_contenders(count).into_iter())
            }
            _ => BoxTree::new(records.geometries.bounds()),
        };
        let occupancy = match plan.test.reach() {
            (Metric::Plane, reach @ ..f64::INFINITY) if !tree.bounds().is_empty() => {
                let windows =
                    records.geometries.bounds().map(|it| Metric::planar_window(&it, reach));
                Occupancy::new(Metric::planar_window(&tree.bounds(), reach), records.len(), windows)
            }
            _ => None,
        };
        Ok(Self { side, records, tree, occupancy, is_matched })
    }

    /// All of a side, if it fits in memory, and what reading it showed.
    pub fn whole(
        context: Context,
        side: Side,
        threads: usize,
    ) -> Result<Option<(Self, JoinSummary)>> {
        let (plan, input) = (context.plan, &context.plan.inputs[side]);
        let limit = HeldRecords::limit(plan.memory, HELD_SHARE);
        let splits = Split::for_threads(&input.data.splits, threads);
        let (all, fits) = (Mutex::new(HeldRecords::default()), AtomicBool::new(true));
        let summaries =
            parallel::fold(threads, splits.len(), JoinSummary::default, |summary, at| {
                let (mut decoder, mut step) = (input.decoder()?, HeldRecords::default());
                let mut hold = |records: &SideRecords| {
                    step.add(plan, side, records, &mut decoder)?;
                    let mut all = lock(&all);
                    match all.bytes() + step.bytes() <= limit {
                        true => all.take_from(&mut step),
                        false => fits.store(false, Relaxed),
                    }
                    Ok(fits.load(Relaxed))
                };
                let mut reader = SideReader::new(context, side, LOADING_STEP);
                if fits.load(Relaxed) {
                    reader.read(&splits[at], &mut hold)?;
                    reader.flush(&mut hold)?;
                }
                summary.absorb(reader.summary);
                Ok(())
            })?;
        let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
        fits.into_inner()
            .then(|| Ok((Self::new(plan, side, all)?, summaries.into_iter().sum())))
            .transpose()
    }

    /// What must be read of the other side to find every pair, without the records that an index
    /// has set aside.
    pub fn splits_to_stream(&self, plan: &JoinPlan) -> Result<Vec<Split>> {
        let (side, (metric, reach)) = (self.side.other(), plan.test.reach());
        let JoinInput { data, matching, .. } = &plan.inputs[side];
        match &data.index {
            None => Ok(data.splits.clone()),
            Some(index) if side == Side::Left && plan.is_one_sided() => index.data_splits(),
            Some(index) => Ok(matching
                .splits_near(index, &self.tree, metric, reach)?
                .into_iter()
                .map(|it| it.1)
                .collect()),
        }
    }
}
