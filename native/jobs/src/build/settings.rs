//! How an index is built, as plain values.

use std::path::PathBuf;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::staging::IfExists;
use gridwright_geometry::rect::Rect;
use gridwright_partition::cell::{Cell, MAX_CELLS};
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::MIB;
use gridwright_tables::formats::Format;

use crate::writer::options::RecordSettings;

pub(crate) const BLOCK_SIZE: usize = 128 * MIB;

/// That of its files. `None` leaves the choice to a format that compresses itself.
pub(crate) fn codec_of(index: &Snapshot) -> Option<Codec> {
    index.files().first().filter(|_| index.format().stores_text()).map(|file| Codec::of(&file.name))
}

/// The one cell takes every record, whatever its box.
pub(crate) fn only_cell(sindex: Sindex, id: u32) -> Partitioning {
    Partitioning::of_cells(sindex, vec![Cell::new(id, Rect::new(0.0, 0.0, 1.0, 1.0))])
}

/// Where the cells come from.
#[derive(Debug, Clone)]
pub enum CellChoice {
    Count(usize),
    /// As many as it takes for each to fit this size.
    BlockSize(usize),
    /// Those of the plan or index at this path.
    Saved(String),
    Given(Partitioning),
}

impl Default for CellChoice {
    fn default() -> Self {
        Self::BlockSize(BLOCK_SIZE)
    }
}

impl CellChoice {
    /// How many cells to aim for with so much input.
    pub(crate) fn count_for(&self, bytes: u64) -> Result<usize> {
        /// Cells differ in size, and each should still fit its block.
        const HEADROOM: f64 = 1.1;
        let block = match *self {
            Self::Count(count) => return Ok(count),
            Self::BlockSize(size) => size as f64,
            Self::Saved(_) | Self::Given(_) => BLOCK_SIZE as f64,
        };
        let count = if bytes as f64 <= block {
            1
        } else {
            (bytes as f64 * HEADROOM / block).ceil() as usize
        };
        if count > MAX_CELLS {
            return Err(Error::Usage(message![
                format!("that makes {count} cells, and the limit is {MAX_CELLS}; raise "),
                Setting::BlockSize
            ]));
        }
        Ok(count)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum SampleSize {
    ForBalance,
    /// For cells that may be uneven.
    Smallest,
    /// For cells that are given, and have no reducers to be dealt to.
    FirstRecords,
}

#[derive(Debug, Clone)]
pub struct BuildSettings {
    /// `None` for that of saved cells, or else `str`.
    pub sindex: Option<Sindex>,
    pub cells: CellChoice,
    /// The area to divide; `None` for the sample's.
    pub extent: Option<Rect>,
    /// `None` for the usual one of the input.
    pub format: Option<Format>,
    pub if_exists: IfExists,
    pub threads: usize,
    pub seed: u64,
    pub records: RecordSettings,

    pub has_checksums: bool,
    /// Whether each file is read again, since older ones will go for it.
    pub reads_back: bool,
    /// Whether the files join those that an index has.
    pub is_addition: bool,
    pub sample: SampleSize,
    /// Starts the names of the files.
    pub prefix: String,
    /// If the tasks will run in this process: where compressed input may be kept decoded.
    pub copy_dir: Option<PathBuf>,
}

impl BuildSettings {
    /// Without what it says about reading an input.
    pub(crate) fn for_result(self) -> Self {
        let RecordSettings { compress, memory, durability, .. } = self.records;
        Self {
            records: RecordSettings { compress, memory, durability, ..RecordSettings::default() },
            ..self
        }
    }

    /// With the defaults for all else.
    pub fn new(records: RecordSettings, threads: usize) -> Self {
        Self {
            sindex: None,
            cells: CellChoice::default(),
            extent: None,
            format: None,
            if_exists: IfExists::Refuse,
            threads,
            seed: 0,
            records,

            has_checksums: true,
            reads_back: false,
            is_addition: false,
            sample: SampleSize::ForBalance,
            prefix: String::new(),
            copy_dir: None,
        }
    }
}
