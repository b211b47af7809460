//! Into which pieces a cell is split, if splitting shrinks it at all.

use std::collections::HashMap;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_geometry::rect::Rect;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::router::Router;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::{EscapeCheck, RecordForm};
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use super::choice::{CellRecords, Group};
use crate::sample::Sampler;
use crate::steps::stash::Stashed;
use crate::steps::step::{Context, Step};
use crate::steps::workers::Workers;

/// The boxes of some of a cell's records, each with the bytes that it stands for.
type WeightedBoxes = Vec<(Rect, u64)>;

/// Splits among `cells` those of the groups that ask for it, and gives the pieces by the id of their cell.
pub(crate) fn split_cells(
    index: &Snapshot,
    groups: &[Group],
    cells: &mut Partitioning,
    workers: &Workers,
    threads: usize,
) -> Result<HashMap<u32, Partitioning>> {
    let (large, mut pieces) =
        (Vec::from_iter(groups.iter().filter(|it| it.pieces > 1)), HashMap::new());
    let to_sample = large.iter().filter(|_| index.has_replicas()).map(|it| it.records(index));
    let samples = match to_sample.collect::<Result<Vec<_>>>()? {
        none if none.is_empty() => Vec::new(),
        all => workers.run(&SampleBoxes { schema: index.schema()?.clone() }, &all)?,
    };
    for (at, group) in large.into_iter().enumerate() {
        let boxes = samples.get(at).map(|it| load_boxes(it, workers)).transpose()?;
        let split = split_cell(index, group, cells, boxes, threads, workers.progress)?;
        pieces.extend(split.map(|it| (group.cell(), it)));
    }
    Ok(pieces)
}

/// Fewer pieces are tried if those that the group asks for would mostly hold copies of one another's records.
fn split_cell(
    index: &Snapshot,
    group: &Group,
    cells: &mut Partitioning,
    boxes: Option<WeightedBoxes>,
    threads: usize,
    progress: &Progress,
) -> Result<Option<Partitioning>> {
    let sampler = Sampler {
        filter: None,
        store: &index.store,
        schema: index.schema()?,
        policy: RecordPolicy::STORED,
        escape_check: EscapeCheck::None,
        seed: 0,
        threads,
        progress,
        copy_dir: None,
    };
    let mut points = sampler.take(&group.splits(index)?, group.pieces)?.points;
    let boxes = boxes
        .unwrap_or_else(|| points.iter().map(|point| (Rect::at(point.at), point.weight)).collect());
    let counts = std::iter::successors(Some(group.pieces), |&it| (it > 2).then(|| it.div_ceil(2)));
    for count in counts {
        let Some(pieces) = cells.pieces_of(group.cell(), &mut points, count) else { continue };
        if shrinks(&pieces.cells, &boxes)? {
            return Ok(Some(cells.split(pieces)));
        }
    }
    Ok(None)
}

/// Whether the largest piece is a tenth smaller than the cell, and smaller by more than the
/// replicas add to the index.
fn shrinks(pieces: &Partitioning, boxes: &WeightedBoxes) -> Result<bool> {
    let (router, mut sizes) = (Router::new(pieces)?, vec![0; pieces.cells.len()]);
    let (mut whole, mut touched) = (0, Vec::new());
    for (bounds, weight) in boxes {
        router.search(bounds, &mut touched)?;
        touched.iter().for_each(|&piece| sizes[piece as usize] += weight);
        whole += weight;
    }
    let saved = whole - sizes.iter().copied().max().unwrap_or(0);
    Ok(saved >= (sizes.iter().sum::<u64>() - whole).max(whole / 10).max(1))
}

/// A build's sample has only the records' centres, which do not show how many pieces they touch.
#[derive(Serialize, Deserialize)]
pub(crate) struct SampleBoxes {
    schema: Schema,
}

impl Step for SampleBoxes {
    const NAME: &str = "sample large cells";
    type Item = CellRecords;
    /// The bits of each box's four edges, and then its record's size.
    type Outcome = Stashed;

    fn run(&self, cell: &CellRecords, context: &Context) -> Result<Stashed> {
        const BOXES: u64 = 20_000;
        let mut sample = BoxSample {
            words: Vec::new(),
            one_in: cell.count.div_ceil(BOXES).max(1),
            random: fastrand::Rng::with_seed(0),
        };
        let options = ReadOptions {
            form: RecordForm::Geometry,
            ..ReadOptions::new(&self.schema, RecordPolicy::STORED)
        };
        for split in &cell.splits {
            let mut source = split.open(context.store, options)?;
            while source.read(&mut sample)?.is_some() {
                context.progress.check()?;
            }
        }
        context.stash.put_words(&sample.words)
    }
}

fn load_boxes(sample: &Stashed, workers: &Workers) -> Result<WeightedBoxes> {
    let words = workers.stash.words(workers.store(), std::slice::from_ref(sample))?;
    let weighted = |&[edges @ .., size]: &[u64; 5]| (edges.map(f64::from_bits).into(), size);
    Ok(words.as_chunks().0.iter().map(weighted).collect())
}

struct BoxSample {
    words: Vec<u64>,
    one_in: u64,
    random: fastrand::Rng,
}

impl BatchSink for BoxSample {
    fn take(&mut self, batch: Batch) -> Result<()> {
        for (bounds, record) in batch.records().filter(|_| self.random.u64(..self.one_in) == 0) {
            self.words.extend(<[f64; 4]>::from(*bounds).map(f64::to_bits));
            self.words.push(record.len() as u64);
        }
        Ok(())
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        Ok(())
    }
}
