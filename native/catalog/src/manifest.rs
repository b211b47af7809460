//! `_gridwright.json`: what the master cannot say.

use std::collections::{BTreeMap, BTreeSet};

use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use crate::checksum::{Checksum, files_of_pieces};
use crate::json::read_json;
use crate::master::{self, DataFile};
use crate::names;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// Random for each build, and near the start, where a `Version` looks. The first release wrote none.
    #[serde(default)]
    pub build: Option<String>,
    /// In seconds since 1970. Earlier releases wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_at: Option<u64>,
    #[serde(default, skip_serializing_if = "Format::is_default")]
    pub data_format: Format,
    /// `None` if the boxes cannot be read from the records.
    #[serde(rename = "layout")]
    pub schema: Option<Schema>,
    pub indexed: u64,
    /// Those in `unplaced` too.
    pub skipped: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unplaced: Vec<UnplacedFile>,
    /// By the files' names. The first release wrote none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checksums: BTreeMap<String, Checksum>,
    /// The records that failed the condition of the job that has just made it.
    #[serde(skip)]
    pub filtered: u64,
    /// Whether the build has written `_inputs.json`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_input_list: bool,
    /// Until the first version, readers go by the master. Earlier releases wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub master_crc32: Option<u32>,
    #[serde(default, skip_serializing_if = "History::is_fresh")]
    pub history: History,
    #[serde(flatten)]
    pub partitioning: Partitioning,
}

/// Where an index stands in its log. At version 0 it is not saved: the master and the directory
/// then say which files there are.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    pub version: u64,
    /// The version that was a build. Only on an object store is that above 0.
    pub built_in: u64,
    pub files: Vec<DataFile>,
    pub skipped_files: Vec<String>,
    /// Those given to `append --id`.
    pub ids: BTreeSet<String>,
    /// Files that are no part of it, and may still be in the directory. Each has the time until
    /// which it is to be kept for readers.
    pub dropped: BTreeMap<String, u64>,
    /// Whether no file has come since a compaction, so that another has nothing to do.
    #[serde(default)]
    pub is_compacted: bool,
    /// The last version that has deleted or replaced rows, or 0.
    #[serde(default)]
    pub removed_in: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
}

/// What may still hold values of rows that have been removed.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Erasure {
    /// The versions from this one up to `removed_in`.
    pub from: u64,
    /// The files that are kept for readers.
    pub clears_dropped: bool,
}

impl History {
    fn is_fresh(&self) -> bool {
        self.version == 0
    }
}

/// A visible file of records that have no geometry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnplacedFile {
    pub name: String,
    pub records: u64,
    /// The bytes of its records, as in the master.
    pub size: u64,
}

impl Manifest {
    /// Reads that of the index in `dir`.
    pub fn load(store: &Store, dir: &str) -> Result<Self> {
        let path = join(dir, names::MANIFEST);
        let manifest: Self = read_json(store, &path, "an index's description")?;
        manifest.check(&path).map(|()| manifest)
    }

    /// Refuses what a damaged file at `path` could have given it.
    pub fn check(&self, path: &str) -> Result<()> {
        if self.schema.as_ref().is_some_and(|schema| !schema.is_sound()) {
            return Err(Error::damaged(path, "its separator or columns are impossible"));
        }
        let mut all = self.names().chain(self.history.dropped.keys()).chain(&self.build);
        match all.find(|name| !names::is_plain_name(name)) {
            Some(name) => {
                Err(Error::damaged(path, format!("{name:?} is outside the index's directory")))
            }
            None => Ok(()),
        }
    }

    /// Where the number of cells was chosen, their size at the build stands for the block size.
    pub(crate) fn settle_block_size(&mut self, files: &[DataFile]) {
        let sizes = files.chunk_by(|a, b| a.cell == b.cell).map(master::total_size);
        let largest = sizes.max().filter(|_| self.partitioning.cells.len() > 1);
        let with_room = largest.map(|size| size.saturating_add(size / 2));
        self.partitioning.block_size = self.partitioning.block_size.or(with_room);
    }

    /// Those of its files that are in no cell.
    pub fn names_aside(&self) -> impl Iterator<Item = &String> {
        self.unplaced.iter().map(|file| &file.name).chain(&self.history.skipped_files)
    }

    /// All its files but those that describe it.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let in_cells = self.history.files.iter().map(|file| &file.name);
        in_cells.chain(self.names_aside()).chain(files_of_pieces(self.checksums.values()))
    }

    pub(crate) fn new_build_id() -> String {
        format!("{:032x}", fastrand::u128(..))
    }

    /// How many records its `_skipped` files hold.
    pub fn hidden_records(&self) -> u64 {
        self.unplaced.iter().fold(self.skipped, |left, file| left.saturating_sub(file.records))
    }
}
