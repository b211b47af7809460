//! Refuses the tables of Delta Lake, Iceberg and Hudi. Their folders keep the rows that were deleted
//! or replaced, and only their logs say which those are.

use std::collections::BTreeSet;

use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;

/// `has_folder` says whether there is one of a name in `dir`.
pub(crate) fn check(
    store: &Store,
    dir: &str,
    has_folder: impl Fn(&str) -> Result<bool>,
) -> Result<()> {
    let has_snapshots = || {
        Ok::<_, Error>(
            store.list(&join(dir, "metadata"))?.iter().any(|it| it.name.contains(".metadata.json")),
        )
    };
    let kind = match () {
        () if has_folder("_delta_log")? => "a Delta Lake",
        () if has_folder(".hoodie")? => "a Hudi",
        () if has_folder("metadata")? && has_snapshots()? => "an Iceberg",
        () => return Ok(()),
    };
    let remedy = "export its rows as Parquet with its own reader, and index that";
    Err(Error::input(
        dir,
        format!("it is {kind} table, whose files also hold rows that were deleted; {remedy}"),
    ))
}

/// Checks the folders that could be the roots of tables with these `files`, unless one `is_checked`.
pub(crate) fn check_above<'a>(
    store: &Store,
    files: impl Iterator<Item = &'a str>,
    is_checked: impl Fn(&str) -> bool,
) -> Result<()> {
    let parent = |path: &'a str| split_name(path).0.trim_end_matches('/');
    let root_of = |file: &'a str| {
        let is_inner = |dir: &&str| split_name(dir).1 == "data" || split_name(dir).1.contains('=');
        std::iter::successors(Some(parent(file)), move |dir| is_inner(dir).then(|| parent(dir)))
    };
    let roots = BTreeSet::from_iter(
        files
            .flat_map(root_of)
            .filter(|dir| !split_name(dir).1.contains('=') && !dir.is_empty() && !is_checked(dir)),
    );
    // Someone who may read some files need not be allowed to look around them.
    let has_folder = |dir: &str, name: &str| match store.status(&join(dir, name)) {
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::PermissionDenied => {
            Ok(false)
        }
        status => Ok(status?.is_some_and(|it| it.is_dir)),
    };
    roots.into_iter().try_for_each(|dir| check(store, dir, |name| has_folder(dir, name)))
}
