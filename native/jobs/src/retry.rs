//! Runs a change again when another has come between.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;

/// Each try has a later version than the last, so some writer always gets on.
pub(crate) fn until_unraced<T>(
    store: &Store,
    dir: &str,
    progress: &Progress,
    change: impl Fn(&Snapshot) -> Result<T>,
) -> Result<T> {
    let mut tried = None;
    loop {
        progress.check()?;
        let index = Snapshot::open_to_change(store, dir)?;
        match change(&index).map_err(|error| index.version.explain(store, error)) {
            Err(Error::Changed(_)) if tried.as_ref() != Some(&index.version) => {
                tried = Some(index.version)
            }
            ended => return ended,
        }
    }
}
