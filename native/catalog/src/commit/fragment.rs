//! What one task wrote: its share of the master.

use std::collections::BTreeSet;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::block::{Block, Destination};
use gridwright_storage::checksum::PieceChecksums;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use super::receipt::Receipt;
use super::replica_balance::ReplicaBalances;
use crate::checksum::{Checksum, files_of_pieces};
use crate::known_input::{KnownInput, whole_inputs};
use crate::names;

/// One file of a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskFile {
    pub name: String,
    #[serde(rename = "cell")]
    pub destination: Destination,
    pub records: u64,
    pub replicas: u64,
    pub size: u64,
    /// The closed box of its records.
    pub contents: Rect,
    /// The box of a cell that the plan lacks. Its id then holds within this task only.
    pub region: Option<Region>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<Checksum>,
    /// They gather while the file is written, and become its `checksum` when its task ends.
    #[serde(skip)]
    pub pieces: Option<PieceChecksums>,
}

impl TaskFile {
    pub fn empty(destination: Destination, name: String) -> Self {
        Self {
            name,
            destination,
            records: 0,
            replicas: 0,
            size: 0,
            contents: Rect::point(0.0, 0.0),
            region: None,
            checksum: None,
            pieces: None,
        }
    }

    pub fn add(&mut self, block: &Block) {
        // Records that are set aside have no box, and JSON has no infinity.
        if block.bounds.is_usable() {
            self.contents =
                if self.records == 0 { block.bounds } else { self.contents.union(&block.bounds) };
        }
        self.records += u64::from(block.records);
        self.replicas += u64::from(block.replicas);
        self.size += block.bytes.len() as u64;
    }
}

/// Who wrote a fragment, and so what else the index must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// One of `count` reducers, all of which write a fragment.
    Reducer { number: u32, count: u32 },
    /// A task of a user's job. Hadoop sees to it that all of them are committed.
    Task,
    /// A writer outside any job, which others may join.
    Alone,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fragment {
    pub format: u32,
    pub prefix: String,
    pub role: Role,
    pub sindex: Sindex,
    /// Left out where another fragment or the committer has them, since they can be many.
    #[serde(rename = "cells")]
    pub partitioning: Option<Partitioning>,
    #[serde(default, skip_serializing_if = "Format::is_default")]
    pub data_format: Format,
    #[serde(rename = "layout")]
    pub schema: Option<Schema>,
    pub files: Vec<TaskFile>,
    /// Those that came to this task through the shuffle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
    /// Whether the job's mappers must have sent some. A user's own mapper sends none.
    #[serde(default)]
    pub needs_receipts: bool,
    /// Whether its files wait under other names for a commit to an index's log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_staged: bool,
    /// The replicas that other tasks must have written.
    #[serde(default, skip_serializing_if = "ReplicaBalances::is_empty")]
    pub replicas: ReplicaBalances,
}

impl Fragment {
    /// What one of its files is called until it is committed.
    pub(crate) fn written_name(&self, name: &str) -> String {
        if self.is_staged { names::staged(name) } else { name.into() }
    }

    pub(crate) fn files_of_pieces(&self) -> BTreeSet<&String> {
        files_of_pieces(self.files.iter().filter_map(|file| file.checksum.as_ref()))
    }

    /// Those of all the files that its task has written.
    pub fn written_names(&self) -> Vec<String> {
        let all = self.files.iter().map(|file| &file.name).chain(self.files_of_pieces());
        all.map(|name| self.written_name(name)).collect()
    }
}

/// The inputs that the mappers of these fragments have read.
pub(crate) fn inputs_of(fragments: &[Fragment]) -> Vec<KnownInput> {
    let receipts = || fragments.iter().flat_map(|fragment| &fragment.receipts);
    let mut inputs = whole_inputs(receipts().flat_map(|receipt| &receipt.shares));
    inputs.extend(receipts().flat_map(|receipt| receipt.indexes.iter().cloned()));
    inputs
}
