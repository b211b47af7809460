//! Holds the directory to the index's version: every byte of its files, the master, and nothing more.

use std::collections::HashSet;

use gridwright_catalog::log::leftovers::staged_commits;
use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::names;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::parallel::{self, all_cores};
use gridwright_storage::path::join;

fn own_names(index: &Snapshot) -> impl Iterator<Item = &String> {
    index
        .files()
        .iter()
        .map(|file| &file.name)
        .chain(index.manifest().into_iter().flat_map(Manifest::names_aside))
}

fn check_checksum(index: &Snapshot, name: &str) -> Result<()> {
    index
        .check_of(name)
        .map_or(Ok(()), |it| it.check_rest(&index.store, &index.version, &join(index.dir(), name)))
}

pub(crate) fn check_checksums(index: &Snapshot) -> Result<Vec<Error>> {
    let names = Vec::from_iter(own_names(index));
    if let lacking @ 1.. = names.iter().filter(|name| index.check_of(name).is_none()).count() {
        log::warn!(
            "{lacking} files have no checksum, so a change that leaves a record in its box goes unseen"
        );
    }
    Ok(parallel::map(all_cores(), &names, |name| Ok(check_checksum(index, name).err()))?
        .into_iter()
        .flatten()
        .collect())
}

/// Those of a writer that has its staging do no harm to the index itself. Any other is foreign.
pub(crate) fn check_leftovers(index: &Snapshot) -> Result<Vec<Error>> {
    let Some(manifest) = index.manifest() else { return Ok(Vec::new()) };
    let own: HashSet<&String> = own_names(index).chain(manifest.names()).collect();
    let all = index.listing.iter().map(|it| &it.name);
    let all = Vec::from_iter(all.filter(|it| index.may_be_leftover(it) && !own.contains(it)));
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let staged = staged_commits(&index.store, index.dir())?;
    let is_proved =
        |it: &&String| manifest.history.dropped.contains_key(*it) || names::is_file_of(it, &staged);
    let (proved, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_proved);
    if !proved.is_empty() {
        let left = listed(proved.into_iter().cloned());
        log::warn!(
            "a writer that is running or has died left {left}; other tools may count those rows, until `compact` clears them"
        );
    }
    // Their writer may have ended since the listing, with a version or without.
    let mut problems = Vec::new();
    for path in others.into_iter().map(|name| join(index.dir(), name)) {
        if index.store.status(&path)?.is_some() && !index.version.is_outdated(&index.store)? {
            problems.push(Error::damaged(&path, "it is not in the master; move it away"));
        }
    }
    Ok(problems)
}

pub(crate) fn check_master(index: &Snapshot) -> Result<()> {
    let (store, dir) = (&index.store, index.dir());
    if index.version() == 0 || index.has_current_master()? {
        return Ok(());
    }
    let problem =
        format!("it is not that of version {}; `compact` writes it anew", index.version());
    let problem = Error::damaged(&join(dir, &names::master(index.sindex())), problem);
    let is_being_written = !store.list_if_there(&join(dir, names::STAGING))?.is_empty()
        || index.version.is_outdated(store)?;
    let is_behind =
        !Manifest::load(store, dir).is_ok_and(|it| it.history.version == index.version());
    if is_being_written || is_behind || index.has_current_master()? {
        log::warn!("{problem}");
        return Ok(());
    }
    Err(problem)
}
