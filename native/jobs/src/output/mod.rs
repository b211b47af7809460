//! From batches to blocks, and from blocks to one task's files and fragment.

mod activity;
pub(crate) mod bins;
pub(crate) mod cell_files;
mod closers;
mod directory;
mod read_back;
pub(crate) mod spill;

use std::sync::{Arc, Mutex};

use gridwright_catalog::commit::fragment::Role;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::codec::Codec;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;

/// Who compresses the files.
#[derive(Debug, Clone)]
pub enum Compression {
    Ours(Codec),
    /// The storage's own codec, whose files have this extension.
    Storage(String),
}

/// What one task writes.
#[derive(Debug, Clone)]
pub struct TaskOutput {
    /// Starts its files' names.
    pub prefix: String,
    pub role: Role,
    pub format: Format,
    pub compression: Compression,
    pub partitioning: Partitioning,
    /// Whether its fragment repeats the cells.
    pub carries_cells: bool,
    /// `None` until the first records show it.
    pub schema: Option<Schema>,
    pub needs_receipts: bool,
    pub has_checksums: bool,
    /// Whether its files wait under other names for a commit to an index's log.
    pub is_staged: bool,
    /// Whether each file is read again once it is closed, since older ones will go for it.
    pub reads_back: bool,
    /// Whether it writes a file even if it has no rows, so that other tools find the columns.
    pub needs_a_file: bool,
}

/// The files that a task has made so far.
pub(crate) type CreatedPaths = Arc<Mutex<Vec<String>>>;
