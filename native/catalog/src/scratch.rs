//! The hidden directories beside an output, in which runs build.
//!
//! ```text
//! .OUTPUT.gridwright-OWNER/new    the index being built
//! .OUTPUT.gridwright-OWNER/old    the index being replaced, between the two renames
//! ```

use std::io::ErrorKind;

use gridwright_runtime::error::{Error, Result};
use gridwright_storage::owner::{self, Liveness};
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;

const MARK: &str = ".gridwright-";
pub(crate) const NEW: &str = "new";
pub(crate) const OLD: &str = "old";

fn prefix(name: &str) -> String {
    format!(".{name}{MARK}")
}

/// A fresh path beside `output`.
pub(crate) fn path_for(output: &str, owner: &str) -> String {
    let (parent, name) = split_name(output);
    join(parent, &format!("{}{owner}-{:x}", prefix(name), fastrand::u32(..)))
}

pub(crate) fn is_scratch(path: &str) -> bool {
    let (_, name) = split_name(path);
    name.starts_with('.') && name.contains(MARK)
}

/// Makes the directory of a file, which may be the scratch that `submit --dry-run` has named.
pub fn make_parent(store: &Store, path: &str) -> Result<()> {
    let parent = split_name(path).0;
    if is_scratch(parent) { store.make_private_dir(parent) } else { store.make_lasting_dir(parent) }
}

/// The scratch directories beside `output`, and whether their owners still run.
fn all(store: &Store, output: &str) -> Result<Vec<(String, Liveness)>> {
    let (parent, name) = split_name(output);
    if store.is_object_store(output)? || !store.status(parent)?.is_some_and(|it| it.is_dir) {
        return Ok(Vec::new());
    }
    let entries = match store.list(parent) {
        // Hadoop writes into a drop box too. Only the clearing of dead runs' scratch is lost.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::PermissionDenied => Vec::new(),
        entries => entries?,
    };
    let prefix = prefix(name);
    let describe =
        |name: &str| Some((join(parent, name), owner::liveness(name.strip_prefix(&prefix)?)));
    Ok(entries.iter().filter_map(|entry| describe(&entry.name)).collect())
}

/// The old index, if a run is between its two renames or stopped there.
fn moved_aside(store: &Store, output: &str) -> Result<Option<(String, Liveness)>> {
    if store.status(output)?.is_some() {
        return Ok(None);
    }
    for (scratch, liveness) in all(store, output)? {
        let old = join(&scratch, OLD);
        if store.status(&old)?.is_some() && store.status(&join(&scratch, NEW))?.is_some() {
            return Ok(Some((old, liveness)));
        }
    }
    Ok(None)
}

/// Where a reader finds the index that belongs in `dir`.
pub fn current_index_dir(store: &Store, dir: &str) -> Result<String> {
    Ok(moved_aside(store, dir)?.map_or_else(|| dir.into(), |(old, _)| old))
}

/// Puts back an index that a run left aside, and removes the scratch of dead runs. Should that run
/// be alive on another machine, its second rename fails and the old index stands.
pub(crate) fn recover(store: &Store, output: &str) -> Result<()> {
    if let Some((old, Liveness::Dead | Liveness::Unknown)) = moved_aside(store, output)? {
        log::warn!("restoring {output:?}, which an interrupted run was replacing");
        store.rename(&old, output)?;
    }
    for (scratch, _) in all(store, output)?.into_iter().filter(|(_, it)| *it == Liveness::Dead) {
        if let Err(error) = store.remove(&scratch) {
            log::warn!("the scratch of a dead run stays: {error}");
        }
    }
    Ok(())
}
