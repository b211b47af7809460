//! Which files a compaction rewrites.

use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::master::{DataFile, total_size};
use gridwright_catalog::names;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_partition::cell::MAX_CELLS;
use gridwright_partition::sindex::Sindex;
use gridwright_runtime::error::Result;
use serde::{Deserialize, Serialize};

use crate::build::settings::{BLOCK_SIZE, CellChoice};
use crate::steps::step::Item;

/// Files of one cell, which are read together.
pub(crate) struct Group {
    pub files: Vec<DataFile>,
    /// How many cells their records should fill.
    pub pieces: usize,
}

/// Those of a group, as a task reads them.
#[derive(Serialize, Deserialize)]
pub(crate) struct CellRecords {
    pub splits: Vec<Split>,
    pub count: u64,
}

impl Item for CellRecords {
    fn splits(&self) -> Vec<Split> {
        self.splits.clone()
    }
}

impl Group {
    pub fn cell(&self) -> u32 {
        self.files[0].cell
    }

    pub fn records(&self, index: &Snapshot) -> Result<CellRecords> {
        let count = self.files.iter().map(|file| file.records).sum();
        Ok(CellRecords { splits: self.splits(index)?, count })
    }

    /// Every copy in its files.
    pub fn splits(&self, index: &Snapshot) -> Result<Vec<Split>> {
        self.files.iter().map(|file| index.split(file, None)).collect()
    }

    /// One task makes several files only if one would not hold the records.
    pub fn needs_merging(&self) -> bool {
        self.files
            .iter()
            .any(|file| names::prefix_of(&file.name) != names::prefix_of(&self.files[0].name))
    }
}

/// A heap has no place to split at, so its small files are gathered into blocks.
fn filling(files: &[DataFile], limit: u64) -> Vec<Group> {
    let (mut groups, mut size) = (Vec::<Group>::new(), 0);
    for file in files.iter().filter(|file| file.size <= limit / 2) {
        size += file.size;
        match groups.last_mut().filter(|_| size <= limit) {
            Some(group) => group.files.push(file.clone()),
            None => {
                size = file.size;
                groups.push(Group { files: vec![file.clone()], pieces: 1 });
            }
        }
    }
    groups
}

/// Without a new `block_size`, a cell that is as it was built stays so.
pub(crate) fn groups_to_compact(index: &Snapshot, block_size: Option<u64>) -> Vec<Group> {
    /// Guards against a small first build, whose size was never meant as a limit.
    const MOST_GROWTH: u64 = 64;
    let is_settled = |it: &Manifest| {
        it.history.is_compacted
            && block_size.is_none_or(|size| it.partitioning.block_size == Some(size))
    };
    if index.manifest().is_some_and(is_settled) {
        return Vec::new();
    }
    let cells = || index.files().chunk_by(|a, b| a.cell == b.cell);
    let saved =
        index.manifest().and_then(|it| it.partitioning.block_size).unwrap_or(BLOCK_SIZE as u64);
    let least = total_size(index.files()) / (MOST_GROWTH * cells().count().max(1) as u64);
    let limit = block_size.unwrap_or(saved.max(least.min(BLOCK_SIZE as u64))).max(1);
    if index.sindex() == Sindex::Heap {
        return cells()
            .flat_map(|files| filling(files, limit))
            .filter(Group::needs_merging)
            .collect();
    }
    let group = |files: &[DataFile]| {
        let pieces =
            CellChoice::BlockSize(limit as usize).count_for(total_size(files)).unwrap_or(MAX_CELLS);
        let group = Group { files: files.into(), pieces };
        let may_have_grown =
            block_size.is_some() || files.iter().any(|it| names::is_file_of_commit(&it.name));
        (group.needs_merging() || may_have_grown && pieces > 1).then_some(group)
    };
    cells().filter_map(group).collect()
}

/// Whether `compact` would make much of a difference.
pub fn needs_compaction(index: &Snapshot) -> bool {
    let groups = groups_to_compact(index, None);
    let saved: usize = groups.iter().map(|group| group.files.len() - 1).sum();
    index.manifest().is_some()
        && (2 * saved >= index.files().len().max(1)
            || groups.iter().any(|it| it.pieces > 1 && it.needs_merging()))
}
