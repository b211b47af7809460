//! Joins two sides of which neither fits in memory.
//!
//! A task holds one cell of the outer side, or as much of it as fits, and asks the inner side's
//! index for what lies near that. The outer side gives each record once, and so does a window of
//! the inner one. So each pair is found once, and the two sides need not share their cells.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_geometry::rect::Rect;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::side::Side;
use gridwright_runtime::units::MIB;
use gridwright_storage::Durability;
use gridwright_storage::store::Store;

use super::condition::Predicate;
use super::held::{HELD_SHARE, Held, HeldRecords, LOADING_STEP};
use super::nearest::{SIDE_SHARE, bytes_per_list, pair_with_nearest};
use super::plan::{JoinInput, JoinPlan};
use super::probe::Stream;
use super::reader::{Context, SideReader, SideRecords};
use super::summary::JoinSummary;
use crate::build::Build;
use crate::build::settings::{BuildSettings, CellChoice, SampleSize};
use crate::build::survey::Survey;
use crate::dataset::Dataset;
use crate::writer::options::RecordSettings;

impl JoinPlan {
    pub fn is_partitioned(&self, side: Side) -> bool {
        let JoinInput { data, matching, .. } = &self.inputs[side];
        // With replicas only a window can pass over a file.
        let prunes = |index: &Snapshot| matching.keeps_boxes() || !index.has_replicas();
        data.index.as_ref().is_some_and(|index| index.sindex() != Sindex::Heap && prunes(index))
    }

    /// Plans an index of a side in `dir`, for tasks that each have so much memory.
    pub fn partition(
        &self,
        store: &Store,
        side: Side,
        dir: &str,
        memory: usize,
        threads: usize,
        progress: &Progress,
    ) -> Result<Build> {
        /// A short line takes about so many times its bytes when it is held.
        const GROWTH: usize = 8;
        /// More would cost more in files than they save.
        const MOST_CELLS: u64 = 4096;
        let data = &self.inputs[side].data;
        let cell_size = HeldRecords::limit(memory, HELD_SHARE) / GROWTH;
        let records = RecordSettings {
            policy: data.policy,
            compress: Some(Codec::None),
            // The rest is for the sample, and for what the allocator keeps of the try to hold a side.
            memory: Some(self.memory / 3),
            durability: Durability::Unsynced,
            ..RecordSettings::default()
        };
        let settings = BuildSettings {
            sindex: Some(if self.inputs[side].matching.keeps_boxes() {
                Sindex::KdTree
            } else {
                Sindex::Str
            }),
            cells: CellChoice::BlockSize(cell_size.max((data.size() / MOST_CELLS) as usize)),
            // A cell that is too large is held in parts.
            sample: SampleSize::Smallest,
            has_checksums: false,
            ..BuildSettings::new(records, threads)
        };
        let (splits, schema) = (data.splits.clone(), data.schema.clone());
        Build::of_survey(
            store,
            Survey {
                splits,
                schema,
                preamble: Vec::new(),
                escape_check: data.escape_check,
                policy: data.policy,
                unnamed_point: None,
                inputs: Vec::new(),
                filter: data.filter.clone(),
                selection: None,
            },
            dir,
            &settings,
            progress,
        )
    }

    /// From now on a side is read from the index that `partition` planned.
    pub fn use_partitioned(&mut self, store: &Store, side: Side, dir: &str) -> Result<()> {
        let data = &mut self.inputs[side].data;
        data.check_unchanged(store)?;
        let index = Dataset::open(store, dir, &RecordSettings::default(), 1, &Progress::new())?;
        *data = index.named(&data.name);
        Ok(())
    }

    /// The records that a side's index has set aside. They have no partners, but are counted.
    pub fn set_aside_splits(&self, side: Side) -> Result<Vec<Split>> {
        self.inputs[side].data.index.as_ref().map_or(Ok(Vec::new()), |it| it.set_aside_splits())
    }
}

/// Neighbouring splits that are small, as after many appends, are held together. Each would
/// otherwise read all that the other side has in its cell.
pub(crate) fn held_together(splits: &[Split], memory: usize) -> Vec<&[Split]> {
    /// Larger groups would leave threads without work.
    const MOST_BYTES: usize = 2 * MIB;
    let (mut groups, mut rest, most_bytes) =
        (Vec::new(), splits, (memory / 2).min(MOST_BYTES) as u64);
    while !rest.is_empty() {
        let mut bytes = 0;
        let is_beyond = |split: &Split| {
            let is_first = bytes == 0;
            bytes += split.file.size();
            !is_first && bytes > most_bytes
        };
        let group;
        (group, rest) = rest.split_at(rest.iter().position(is_beyond).unwrap_or(rest.len()));
        groups.push(group);
    }
    groups
}

/// Finds the rows of the records in some splits of the outer side.
pub(crate) fn join_splits(
    context: Context,
    outer: Side,
    splits: &[Split],
    memory: usize,
) -> Result<JoinSummary> {
    let plan = context.plan;
    let (limit, per_record) = match plan.test {
        Predicate::Nearest(_, count) => {
            (HeldRecords::limit(memory, SIDE_SHARE), bytes_per_list(count))
        }
        _ => (HeldRecords::limit(memory, HELD_SHARE), 0),
    };
    let step = LOADING_STEP.min(limit / per_record.max(1) * size_of::<Rect>());
    let (mut summary, mut part) = (JoinSummary::default(), HeldRecords::default());
    let (mut reader, mut decoder) =
        (SideReader::new(context, outer, step), plan.inputs[outer].decoder()?);
    let mut hold = |records: &SideRecords| {
        part.add(plan, outer, records, &mut decoder)?;
        if part.bytes().saturating_add(part.len().saturating_mul(per_record)) >= limit {
            summary.absorb(join_part(context, outer, std::mem::take(&mut part), memory)?);
        }
        Ok(true)
    };
    splits.iter().try_for_each(|split| reader.read(split, &mut hold))?;
    reader.flush(&mut hold)?;
    summary.absorb(join_part(context, outer, part, memory)?);
    summary.absorb(reader.summary);
    Ok(summary)
}

fn join_part(
    context: Context,
    outer: Side,
    mut part: HeldRecords,
    memory: usize,
) -> Result<JoinSummary> {
    let inner = context.plan.inputs[outer.other()].data.index.as_ref();
    let inner = inner.ok_or_else(|| Error::Bug("a side of the join is not partitioned".into()))?;
    if let Predicate::Nearest(metric, count) = context.plan.test {
        part.seal()?;
        return pair_with_nearest(context, &part, inner, metric, count, memory);
    }
    let held = Held::new(context.plan, outer, part)?;
    let mut stream = Stream::new(context, outer.other(), memory)?;
    held.splits_to_stream(context.plan)?.iter().try_for_each(|split| stream.read(&held, split))?;
    stream.flush(&held)?;
    stream.add_unmatched(&held)?;
    Ok(stream.finish())
}

/// Counts what the inner side has set aside, which no window shows.
pub(crate) fn count_set_aside(context: Context, inner: Side) -> Result<JoinSummary> {
    let mut reader = SideReader::new(context, inner, LOADING_STEP);
    let splits = context.plan.set_aside_splits(inner)?;
    splits.iter().try_for_each(|split| reader.read(split, &mut |_| Ok(true)))?;
    Ok(reader.summary)
}
