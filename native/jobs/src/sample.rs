//! A seeded sample of the records, each weighted by the bytes that it stands for.
//!
//! Large divisible files are read in short windows, one at a random place in each of many equal
//! stretches, so sorted input is sampled as well as shuffled. Other input is read whole and
//! thinned. The result depends on the seed and the bytes alone, not on threads or paths.

use std::path::Path;
use std::sync::Arc;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::{Split, SplitKind};
use gridwright_geometry::rect::Rect;
use gridwright_partition::sample::WeightedPoint;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::block::RECORD_END;
use gridwright_records::file_split::Origin;
use gridwright_records::plain_copy::PlainCopy;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::{EscapeCheck, RecordForm, Source};
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel::{self, all_cores};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::{GIB, MIB};
use gridwright_storage::store::Store;
use gridwright_tables::formats::is_row_group;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::schema::Schema;
use gridwright_text::file_start::mean_record_size;

pub(crate) struct Sample {
    pub points: Vec<WeightedPoint>,
    /// The closed box of every record seen.
    pub extent: Rect,
    /// About how many bytes of records the input holds.
    pub bytes: u64,
    pub copies: Vec<PlainCopy>,
}

impl Sample {
    fn empty() -> Self {
        Self { points: Vec::new(), extent: Rect::EMPTY, bytes: 0, copies: Vec::new() }
    }

    fn absorb(&mut self, mut other: Self) {
        self.points.append(&mut other.points);
        self.extent = self.extent.union(&other.extent);
        self.bytes += other.bytes;
        self.copies.append(&mut other.copies);
    }
}

/// Keeps each record with a chance of 2^-`level`, where the level rises to bound their number.
struct Thinned {
    sample: Sample,
    /// For each point, the highest level at which it is kept.
    ranks: Vec<u8>,
    level: u8,
}

impl Thinned {
    fn new() -> Self {
        Self { sample: Sample::empty(), ranks: Vec::new(), level: 0 }
    }

    fn raise(&mut self, level: u8) {
        let mut ranks = self.ranks.iter();
        self.sample.points.retain(|_| ranks.next().is_some_and(|&rank| rank >= level));
        self.ranks.retain(|&rank| rank >= level);
        self.level = level;
    }

    fn limit(&mut self, count: usize) {
        while self.ranks.len() > count {
            self.raise(self.level + 1);
        }
    }
}

pub(crate) struct Sampler<'a> {
    pub store: &'a Store,
    pub schema: &'a Schema,
    pub filter: Option<&'a Arc<RowFilter>>,
    pub policy: RecordPolicy,
    pub escape_check: EscapeCheck,
    pub seed: u64,
    pub threads: usize,
    pub progress: &'a Progress,
    /// Where to keep the lines of large compressed files.
    pub copy_dir: Option<&'a Path>,
}

/// Weighs every record, and gives each that has a box to `each`, with its offset in the file.
struct Scales<'a, F> {
    sample: &'a mut Sample,
    each: F,
    /// The bytes of each record that the source does not read.
    unread: u64,
}

fn weight_of(size: usize) -> u64 {
    (size + size_of_val(&RECORD_END)) as u64
}

impl<F: FnMut(&mut Sample, u64, WeightedPoint)> BatchSink for Scales<'_, F> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        for (bounds, span) in batch.boxes.iter().zip(batch.spans) {
            let weight = weight_of(span.length) + self.unread;
            self.sample.bytes += weight;
            self.sample.extent = self.sample.extent.union(bounds);
            // Adding zero turns -0.0 into 0.0, so equal coordinates have equal bits.
            let at = bounds.centre().map(|coordinate| coordinate + 0.0);
            (self.each)(
                self.sample,
                batch.position + span.start as u64,
                WeightedPoint { at, weight },
            );
        }
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], _: SetAside) -> Result<()> {
        self.sample.bytes += weight_of(record.len()) + self.unread;
        Ok(())
    }

    fn expect_unread(&mut self, bytes: u64) {
        self.unread = bytes;
    }
}

/// So many sampled records put a cell's size within about 2% of the aim.
const RECORDS_PER_CELL: u64 = 2_500;
const FEWEST_RECORDS_PER_CELL: u64 = 50;
const FEWEST_RECORDS: u64 = 160_000;
const MOST_RECORDS: u64 = 1_500_000;
/// Beyond the fewest records, one is sampled for at most so many bytes of input.
const BYTES_PER_RECORD: u64 = 256;
/// The windows cover at most one part in so many of a large input.
const INPUT_PER_WINDOW_BYTE: u64 = 16;
const FEWEST_WINDOW_BYTES: u64 = 8 * MIB as u64;
const MOST_WINDOW_BYTES: u64 = GIB as u64;
const WINDOWS_PER_CELL: u64 = 4;
const FEWEST_WINDOWS: u64 = 4_096;
const MOST_WINDOWS: u64 = 65_536;
const WINDOWS_PER_VISIT: usize = 128;
/// In sorted input a row group lies in one cell, so a cell needs many to be balanced.
const ROW_GROUPS_PER_CELL: u64 = 32;
const FEWEST_ROW_GROUPS: u64 = 256;

impl Sampler<'_> {
    /// A sample that is large enough to balance so many cells.
    pub fn take(&self, splits: &[Split], cells: usize) -> Result<Sample> {
        let cells = cells as u64;
        let placeable = splits.iter().filter(|split| split.kind != SplitKind::Skipped).cloned();
        let (mut divisible, mut whole): (Vec<_>, Vec<_>) =
            placeable.partition(|it| it.file.is_divisible());
        let divisible_bytes = Split::total_size(&divisible);
        let records = (RECORDS_PER_CELL * cells)
            .min(Split::total_size(splits) / BYTES_PER_RECORD)
            .clamp(FEWEST_RECORDS, MOST_RECORDS);
        let mean = self.mean_record_size(&divisible)?;
        let affordable = (divisible_bytes / INPUT_PER_WINDOW_BYTE)
            .max(FEWEST_WINDOW_BYTES)
            .max(mean * FEWEST_RECORDS_PER_CELL * cells);
        let budget = (records * mean).min(affordable).min(MOST_WINDOW_BYTES);
        let mut sample = Sample::empty();
        if divisible_bytes > 2 * budget {
            let windows = (WINDOWS_PER_CELL * cells).clamp(FEWEST_WINDOWS, MOST_WINDOWS);
            sample = self.read_windows(&divisible, budget, windows)?;
        } else {
            whole.append(&mut divisible);
        }
        let (row_groups, whole): (Vec<_>, Vec<_>) =
            whole.into_iter().partition(|it| is_row_group(&it.file));
        // Thinning halves the points, so this leaves at least `records`.
        let limit = 2 * records as usize;
        sample.absorb(self.read_whole(&Split::divide(&whole, Split::SIZE_FOR_THREADS), limit)?);
        sample.absorb(self.read_row_groups(&row_groups, cells, limit)?);
        Ok(sample)
    }

    /// Its `bytes` are those of the files, which may be compressed.
    pub fn first_records(&self, splits: &[Split]) -> Result<Sample> {
        let mut sample = Sample::empty();
        if let Some(split) =
            splits.iter().find(|it| it.kind != SplitKind::Skipped && it.file.size() > 0)
        {
            let each = |sample: &mut Sample, _, point| sample.points.push(point);
            self.open(split)?.read(&mut Scales { sample: &mut sample, each, unread: 0 })?;
        }
        Ok(Sample { bytes: Split::total_size(splits), ..sample })
    }

    /// Of very many row groups, one is read in each of many equal stretches.
    fn read_row_groups(&self, splits: &[Split], cells: u64, limit: usize) -> Result<Sample> {
        let wanted = (ROW_GROUPS_PER_CELL * cells).max(FEWEST_ROW_GROUPS) as usize;
        let (mut random, mut chosen) = (fastrand::Rng::with_seed(self.seed), Vec::new());
        let stretch = (splits.len() / wanted).max(1);
        for splits in splits.chunks(stretch) {
            chosen.extend(splits.get(random.usize(..stretch)).cloned());
        }
        let mut sample = self.read_whole(&chosen, limit)?;
        sample.points.iter_mut().for_each(|point| point.weight *= stretch as u64);
        sample.bytes *= stretch as u64;
        Ok(sample)
    }

    fn mean_record_size(&self, divisible: &[Split]) -> Result<u64> {
        let Some(largest) = divisible.iter().max_by_key(|split| split.file.size()) else {
            return Ok(1);
        };
        let open = largest.open_file(self.store)?;
        let policy = if open.origin == Origin::Index { RecordPolicy::STORED } else { self.policy };
        mean_record_size(open, policy)
    }

    fn open(&self, split: &Split) -> Result<Box<dyn Source>> {
        split.open(
            self.store,
            ReadOptions {
                form: RecordForm::Geometry,
                escape_check: self.escape_check,
                filter: self.filter,
                ..ReadOptions::new(self.schema, self.policy)
            },
        )
    }

    fn read(
        &self,
        source: &mut dyn Source,
        sample: &mut Sample,
        each: impl FnMut(&mut Sample, u64, WeightedPoint),
    ) -> Result<()> {
        let mut scales = Scales { sample, each, unread: 0 };
        while source.read(&mut scales)?.is_some() {
            self.progress.check()?;
        }
        Ok(())
    }

    fn read_windows(&self, splits: &[Split], budget: u64, count: u64) -> Result<Sample> {
        let total = Split::total_size(splits);
        let (stretch, length) = (total.div_ceil(count), budget.div_ceil(count));
        let mut random = fastrand::Rng::with_seed(self.seed);
        let starts: Vec<u64> =
            (0..count).map(|at| at * stretch + random.u64(..=stretch - length)).collect();
        // The windows that one opening of a file serves.
        let mut visits: Vec<Vec<Split>> = Vec::new();
        let mut before = 0;
        for split in splits {
            let reaching = &starts[starts.partition_point(|start| start + length <= before)..];
            let within =
                &reaching[..reaching.partition_point(|&start| start < before + split.file.size())];
            let window = |start: &u64| {
                let (from, to) = (start.saturating_sub(before), start + length - before);
                Split {
                    file: split.file.window(split.file.start + from, to - from),
                    ..split.clone()
                }
            };
            visits.extend(
                within.chunks(WINDOWS_PER_VISIT).map(|starts| starts.iter().map(window).collect()),
            );
            before += split.file.size();
        }
        let parts = parallel::fold(self.threads, visits.len(), Sample::empty, |sample, visit| {
            let mut source = self.open(&visits[visit][0])?;
            visits[visit].iter().try_for_each(|window| {
                source.move_to(&window.file);
                self.read(&mut *source, sample, |sample, _, point| {
                    sample
                        .points
                        .push(WeightedPoint { weight: point.weight * stretch / length, ..point });
                })
            })
        })?;
        let mut sample = Sample::empty();
        parts.into_iter().for_each(|part| sample.absorb(part));
        Ok(Sample {
            bytes: if self.filter.is_some() { sample.bytes * stretch / length } else { total },
            ..sample
        })
    }

    fn read_whole(&self, splits: &[Split], limit: usize) -> Result<Sample> {
        /// Each holds a descriptor. More files than this give every thread work anyway.
        const MOST_COPIES: u64 = 64;
        let (all, total) = (std::sync::Mutex::new(Thinned::new()), Split::total_size(splits));
        parallel::fold(
            self.threads,
            splits.len(),
            || (),
            |(), job| {
                let mut source = self.open(&splits[job])?;
                if let Some(dir) =
                    self.copy_dir.filter(|_| splits[job].file.size() * MOST_COPIES >= total)
                {
                    source.start_copy(dir)?;
                }
                let salt = fastrand::Rng::with_seed(self.seed.wrapping_add(job as u64)).u64(..);
                let (mut seen, mut kept) = (Sample::empty(), Thinned::new());
                kept.level = parallel::lock(&all).level;
                self.read(&mut *source, &mut seen, |_, offset, point| {
                    let rank =
                        fastrand::Rng::with_seed(salt ^ offset.wrapping_mul(0x9e37_79b9_7f4a_7c15))
                            .u64(..)
                            .leading_zeros() as u8;
                    if rank >= kept.level {
                        kept.sample.points.push(point);
                        kept.ranks.push(rank);
                        kept.limit(limit);
                    }
                })?;
                seen.copies.extend(source.take_copy());
                let mut all = parallel::lock(&all);
                if kept.level > all.level {
                    all.raise(kept.level);
                }
                kept.raise(all.level);
                all.ranks.append(&mut kept.ranks);
                all.sample.absorb(Sample { points: kept.sample.points, ..seen });
                all.limit(limit);
                Ok(())
            },
        )?;
        let Thinned { mut sample, level, .. } =
            std::mem::replace(&mut *parallel::lock(&all), Thinned::new());
        sample.points.iter_mut().for_each(|point| point.weight <<= level);
        Ok(sample)
    }
}

/// The centres of about `count` records, for a picture.
pub fn sample_of(index: &Snapshot, count: usize, window: Option<Rect>) -> Result<Vec<[f64; 2]>> {
    let sampler = Sampler {
        store: &index.store,
        schema: index.schema()?,
        filter: None,
        policy: RecordPolicy::STORED,
        escape_check: EscapeCheck::None,
        seed: 0,
        threads: all_cores(),
        progress: &Progress::new(),
        copy_dir: None,
    };
    let splits: Vec<Split> = index.bounded_splits(window)?.into_iter().map(|it| it.1).collect();
    // Short stretches of the files would miss most of what lies in a small window.
    let sample = if window.is_some() {
        sampler.read_whole(&splits, 2 * count)
    } else {
        sampler.take(&splits, 1)
    };
    let mut points = sample?.points;
    points.retain(|point| {
        window.is_none_or(|it| it.half_open().holds(&Rect::point(point.at[0], point.at[1])))
    });
    points.sort_by(|a, b| a.at[0].total_cmp(&b.at[0]).then(a.at[1].total_cmp(&b.at[1])));
    let step = points.len().div_ceil(count.max(1)).max(1);
    Ok(points.iter().step_by(step).map(|point| point.at).collect())
}
