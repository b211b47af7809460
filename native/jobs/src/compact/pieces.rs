//! Into which pieces a cell is split, if splitting shrinks it at all.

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

use super::choice::Group;
use crate::sample::Sampler;

/// The boxes of some of a cell's records, each with the bytes that it stands for.
type WeightedBoxes = Vec<(Rect, u64)>;

/// Splits the group's cell among `cells`, and gives the pieces. Fewer are tried if those that it
/// asks for would mostly hold copies of one another's records.
pub(crate) fn split_cell(
    index: &Snapshot,
    group: &Group,
    cells: &mut Partitioning,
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
    let boxes = match index.has_replicas() {
        true => sample_boxes(index, group, progress)?,
        false => points.iter().map(|point| (Rect::at(point.at), point.weight)).collect(),
    };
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
fn sample_boxes(index: &Snapshot, group: &Group, progress: &Progress) -> Result<WeightedBoxes> {
    const BOXES: u64 = 20_000;
    let records: u64 = group.files.iter().map(|file| file.records).sum();
    let mut sample = BoxSample {
        boxes: Vec::new(),
        one_in: records.div_ceil(BOXES).max(1),
        random: fastrand::Rng::with_seed(0),
    };
    let options = ReadOptions {
        form: RecordForm::Geometry,
        ..ReadOptions::new(index.schema()?, RecordPolicy::STORED)
    };
    for split in group.splits(index)? {
        let mut source = split.open(&index.store, options)?;
        while source.read(&mut sample)?.is_some() {
            progress.check()?;
        }
    }
    Ok(sample.boxes)
}

struct BoxSample {
    boxes: WeightedBoxes,
    one_in: u64,
    random: fastrand::Rng,
}

impl BatchSink for BoxSample {
    fn take(&mut self, batch: Batch) -> Result<()> {
        let chosen = batch.records().filter(|_| self.random.u64(..self.one_in) == 0);
        self.boxes.extend(chosen.map(|(bounds, record)| (*bounds, record.len() as u64)));
        Ok(())
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        Ok(())
    }
}
