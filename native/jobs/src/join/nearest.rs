//! The nearest partners of some left records, when the right side is too large to hold.
//!
//! The right records come a part at a time, nearest file first. Those that enter some
//! list wait in a nameless file, since one list may name records from all over the right side.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::side::Side;
use gridwright_tables::results::records::Records;

use super::held::{HELD_SHARE, Held, HeldRecords, LOADING_STEP};
use super::output::Pair;
use super::probe::curve_order;
use super::reader::{Context, SideReader, SideRecords};
use super::summary::JoinSummary;
use crate::nearest::{Neighbours, Seeker, seek_nearest};
use crate::result::BATCH_ROWS;

/// The offset and the length of a record in the file.
type Stored = (u64, u32);

/// The share of the memory for each side.
pub(crate) const SIDE_SHARE: f64 = HELD_SHARE / 2.0;

pub(crate) fn bytes_per_list(count: usize) -> usize {
    Neighbours::<Stored>::bytes(count)
}

struct Lists<'a> {
    context: Context<'a>,
    metric: Metric,
    left: &'a HeldRecords,
    /// Of the left records that have a geometry.
    order: Vec<usize>,
    lists: Vec<Neighbours<Stored>>,
    limit: usize,
    values: BufWriter<File>,
    values_size: u64,
}

pub(crate) fn pair_with_nearest(
    context: Context,
    left: &HeldRecords,
    right: &Snapshot,
    metric: Metric,
    count: usize,
    memory: usize,
) -> Result<JoinSummary> {
    let (around, mut order) =
        (left.geometries.bounds().fold(Rect::EMPTY, |a, b| a.union(&b)), Vec::new());
    curve_order(left.geometries.bounds().enumerate(), around, &mut order);
    let order = order.into_iter().map(|key| key as u32 as usize);
    let mut lists = Lists {
        context,
        metric,
        left,
        order: order.filter(|&at| !left.geometries.get(at).bounds.is_empty()).collect(),
        lists: (0..left.len()).map(|_| Neighbours::new(count)).collect(),
        limit: HeldRecords::limit(memory, SIDE_SHARE),
        values: BufWriter::new(tempfile::tempfile().map_err(Error::temporary_file)?),
        values_size: 0,
    };
    if !around.is_empty() {
        seek_nearest(
            right,
            &context.plan.inputs[Side::Right].matching,
            metric,
            &around,
            count,
            &mut lists,
        )?;
    }
    lists.write()
}

impl Lists<'_> {
    fn offer(&mut self, right: HeldRecords, records: &ByteList) -> Result<()> {
        let right = Held::new(self.context.plan, Side::Right, right)?;
        let (mut places, mut entered) = (vec![None; right.records.len()], Vec::new());
        for some in self.order.chunks(1024) {
            for &at in some {
                let geometry = self.left.geometries.get(at);
                right.offer_nearest(self.metric, &geometry, &mut self.lists[at], |other| {
                    *places[other as usize].get_or_insert_with(|| {
                        let values = records.get(other as usize);
                        entered.push(values);
                        self.values_size += values.len() as u64;
                        (self.values_size - values.len() as u64, values.len() as u32)
                    })
                });
            }
            let written = entered.drain(..).try_for_each(|values| self.values.write_all(values));
            written.map_err(Error::temporary_file).and_then(|()| (self.context.tick)())?;
        }
        Ok(())
    }

    fn write(mut self) -> Result<JoinSummary> {
        self.values.flush().map_err(Error::temporary_file)?;
        let (context, file) = (self.context, self.values.get_ref());
        let (mut summary, mut decoder) =
            (JoinSummary::default(), context.plan.inputs[Side::Right].decoder()?);
        let (mut pairs, mut partners) = (Vec::new(), Vec::<Stored>::new());
        for (own, list) in (0..).zip(&mut self.lists) {
            let before = pairs.len();
            list.drain(|distance, stored| {
                pairs.push(Pair { own, other: Some(partners.len() as u32), distance });
                partners.push(stored);
            });
            if pairs.len() == before && context.plan.keeps_unmatched {
                pairs.push(Pair { own, other: None, distance: 0.0 });
            }
            if pairs.len() < BATCH_ROWS && own as usize + 1 < self.left.len() {
                continue;
            }
            summary.count(&pairs);
            // The pairs of one batch all have a partner, or none has.
            pairs.sort_by_key(|pair| pair.other.is_none());
            for some in pairs.chunk_by(|a, b| a.other.is_some() == b.other.is_some()) {
                self.left.deliver(
                    context,
                    some,
                    |at| partners[at as usize].1 as usize,
                    |some| {
                        let records = read_partners(
                            file,
                            some.iter().filter_map(|it| Some(partners[it.other? as usize])),
                        )?;
                        if records.is_empty() {
                            Ok(Vec::new())
                        } else {
                            decoder.decode_all(&records)
                        }
                    },
                )?;
            }
            pairs.clear();
            partners.clear();
        }
        Ok(summary)
    }
}

fn read_partners(file: &File, places: impl Iterator<Item = Stored>) -> Result<Records> {
    let (mut records, mut record) = (Records::default(), Vec::new());
    for (offset, length) in places {
        record.resize(length as usize, 0);
        file.read_exact_at(&mut record, offset).map_err(Error::temporary_file)?;
        records.push(&record, true);
    }
    Ok(records)
}

impl Seeker for Lists<'_> {
    fn reach(&self) -> f64 {
        self.order.iter().map(|&at| self.lists[at].reach()).fold(0.0, f64::max)
    }

    fn gap_to(&self, bounds: &Rect) -> Option<f64> {
        let gaps = self.left.geometries.bounds().zip(&self.lists).filter(|it| !it.0.is_empty());
        let gaps = gaps.map(|(own, list)| (self.metric.gap(&own, bounds), list.reach()));
        gaps.filter(|(gap, reach)| gap <= reach).map(|(gap, _)| gap).reduce(f64::min)
    }

    fn read(&mut self, split: &Split) -> Result<()> {
        let (plan, mut part) = (self.context.plan, HeldRecords::default());
        let mut reader = SideReader::new(self.context, Side::Right, LOADING_STEP);
        let mut records = ByteList::default();
        let mut hold = |more: &SideRecords| {
            part.add_without_columns(plan, Side::Right, more)?;
            if plan.inputs[Side::Right].gives_columns() {
                (0..more.boxes.len()).for_each(|at| records.push(more.records.bytes.get(at)));
            }
            if part.bytes() + records.bytes() >= self.limit {
                self.offer(std::mem::take(&mut part), &std::mem::take(&mut records))?;
            }
            Ok(true)
        };
        reader.read(split, &mut hold)?;
        reader.flush(&mut hold)?;
        if part.len() > 0 { self.offer(part, &records) } else { Ok(()) }
    }
}
