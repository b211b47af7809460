//! The public calls that take options as they are typed.

use gridwright_catalog::log::update::Update;
use gridwright_catalog::summary::Summary;
use gridwright_jobs::append::Append;
use gridwright_jobs::build::Build;
use gridwright_jobs::build::settings::BuildSettings;
use gridwright_jobs::compact as compaction;
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::split_name;
use gridwright_storage::store::Store;

use crate::options::IndexOptions;
use crate::update_options::{AppendOptions, CompactOptions, DeleteOptions};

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

/// Adds records to the index in `dir`: all of them, or none. It may race any other change.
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

/// Removes the rows that a query with these options would give, and their values, from the index in `dir`.
///
/// ```
/// use gridwright_core::{DeleteOptions, IndexOptions, Progress, Store, delete, index};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = |name: &str| scratch.path().join(name).display().to_string();
/// # std::fs::write(path("stops.csv"), "id,lon,lat\n1,9.99,48.4\n2,10.75,59.91\n").unwrap();
/// let (store, progress, dir) = (Store::local(), Progress::new(), path("stops"));
/// index(&store, &[path("stops.csv")], &dir, &IndexOptions::default(), &progress)?;
/// let second = DeleteOptions::parse(["--where", "id = 2"])?;
/// assert_eq!(delete(&store, &dir, &second, &progress)?.deleted, 1);
/// # Ok::<(), gridwright_core::Error>(())
/// ```
pub fn delete(
    store: &Store,
    dir: &str,
    options: &DeleteOptions,
    progress: &Progress,
) -> Result<Update> {
    gridwright_jobs::delete::delete(store, dir, &options.settings(), None, progress)
}

/// Merges each cell's files, and splits the cells that have outgrown the block size.
pub fn compact(
    store: &Store,
    dir: &str,
    options: &CompactOptions,
    progress: &Progress,
) -> Result<Update> {
    compaction::compact(store, dir, &options.settings(), None, progress)
}
