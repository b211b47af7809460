//! The public calls that take options as they are typed.

use super::layout_options::LayoutOptions;
use super::options::{IndexOptions, RecordOptions};
use super::update_options::{AppendOptions, CompactOptions};
use crate::error::Result;
use crate::jobs::append::Append;
use crate::jobs::build::Build;
use crate::jobs::build::settings::BuildSettings;
use crate::jobs::compact as compaction;
use crate::jobs::join::Join;
use crate::jobs::join::plan::Side;
use crate::jobs::query::scan::Scan;
use crate::jobs::writer::options::WriterOptions;
use crate::runtime::progress::Progress;
use crate::storage::path::split_name;
use crate::storage::store::Store;
use crate::table::index::Index;
use crate::table::log::update::Update;
use crate::table::summary::Summary;

/// Indexes files, directories, globs and indexes into `output`, which ends up whole or absent.
pub fn index(
    store: &Store,
    inputs: &[String],
    output: &str,
    options: &IndexOptions,
    progress: &Progress,
) -> Result<Summary> {
    let copy_dir = Some(store.storage.spill_dir(split_name(output).0));
    let settings = BuildSettings { copy_dir, ..options.settings() };
    Build::begin(store, inputs, output, &settings, progress)?.run_here(settings.threads, progress)
}

/// Adds records to the index in `dir`: all of them, or none. It may race other appends and a compaction.
///
/// ```
/// use gridwright_core::{AppendOptions, CompactOptions, IndexOptions, Progress, Store, append, compact, index};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = |name: &str| scratch.path().join(name).display().to_string();
/// # std::fs::write(path("monday.csv"), "lon,lat\n9.99,48.4\n").unwrap();
/// # std::fs::write(path("tuesday.csv"), "lon,lat\n10.75,59.91\n").unwrap();
/// let (store, progress, dir) = (Store::local(), Progress::new(), path("stops"));
/// index(&store, &[path("monday.csv")], &dir, &IndexOptions::default(), &progress)?;
/// let once = AppendOptions::parse(["--id", "tuesday"])?;
/// assert_eq!(append(&store, &[path("tuesday.csv")], &dir, &once, &progress)?.indexed, 1);
/// assert!(!append(&store, &[path("tuesday.csv")], &dir, &once, &progress)?.is_committed);
/// assert_eq!(compact(&store, &dir, &CompactOptions::default(), &progress)?.files_dropped, 2);
/// # Ok::<(), gridwright_core::Error>(())
/// ```
pub fn append(
    store: &Store,
    inputs: &[String],
    dir: &str,
    options: &AppendOptions,
    progress: &Progress,
) -> Result<Update> {
    Append::open(store, dir, options.settings())?.run_here(store, inputs, progress)
}

/// Merges each cell's files, and splits the cells that have outgrown the block size.
pub fn compact(
    store: &Store,
    dir: &str,
    options: &CompactOptions,
    progress: &Progress,
) -> Result<Update> {
    compaction::compact(store, dir, &options.settings(), progress)
}

impl Index {
    /// Like `open`; `options` name the columns of an index that does not, such as SpatialHadoop's.
    pub fn open_with(store: &Store, dir: &str, options: &LayoutOptions) -> Result<Self> {
        Self::open_with_columns(store, dir, &options.columns())
    }
}

impl Scan {
    /// Names the columns of an input, or of an index that does not, such as SpatialHadoop's.
    pub fn columns(mut self, options: &LayoutOptions) -> Self {
        self.columns = options.columns();
        self
    }
}

impl Join {
    /// Names the columns of the left side, where they cannot be found.
    pub fn left_columns(mut self, options: &LayoutOptions) -> Self {
        self.columns[Side::Left] = options.columns();
        self
    }

    /// The same for the right side.
    pub fn right_columns(mut self, options: &LayoutOptions) -> Self {
        self.columns[Side::Right] = options.columns();
        self
    }
}

impl WriterOptions {
    /// Says how records are parsed, refused, buffered and compressed.
    pub fn records(self, options: RecordOptions) -> Self {
        self.with_records(options.settings())
    }
}
