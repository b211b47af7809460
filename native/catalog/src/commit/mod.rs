//! Turns the fragments in a directory into an index.
//!
//! The master is the point of no return: it is written after everything that it vouches for, and
//! before the fragments are removed. So a commit that stops anywhere can be run again.

pub mod axis_order;
pub mod fragment;
pub mod merge;
mod proof;
pub mod receipt;
pub mod replica_balance;

use std::collections::{HashMap, HashSet};

use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_storage::Entry;
use gridwright_storage::path::{is_hidden, join};
use gridwright_storage::store::Store;

use self::fragment::{Fragment, inputs_of};
use self::merge::{manifest_of, merge};
use self::proof::{check_files, check_receipts, check_reducers, incomplete, refusal};
use crate::json::read_json;
use crate::known_input::KnownInput;
use crate::manifest::Manifest;
use crate::snapshot::Snapshot;
use crate::summary::Summary;
use crate::{names, ownership};

/// Says which replica is missing from what these fragments list, if one is. It may read the files.
pub(crate) type FindMissingReplica<'a> = &'a dyn Fn(&[Fragment]) -> Result<Option<String>>;

/// Finishes the index of a run in one process, whose fragment was never saved.
pub fn commit_fragment(store: &Store, dir: &str, fragment: Fragment) -> Result<Summary> {
    store.sync_all(dir, &fragment.written_names())?;
    let fragments = vec![fragment];
    prove(dir, &fragments, &store.list(dir)?, false)?;
    let (_, summary) = merge(store, dir, fragments, None)?;
    mark_success(store, dir).map(|()| summary)
}

/// Makes an index of what a job's tasks left in `dir`. A user's job may have had no task, and its
/// committer has the cells.
pub fn merge_saved(
    store: &Store,
    dir: &str,
    partitioning: Option<&Partitioning>,
    find_missing: FindMissingReplica,
) -> Result<Summary> {
    let entries = store.list(dir)?;
    let fragments = load_fragments(store, dir, &entries)?;
    if fragments.iter().any(|fragment| fragment.is_staged) {
        // The job's client commits them to the log, and needs the fragments for that.
        prove(dir, &fragments, &entries, false)?;
        let part = manifest_of(dir, fragments, None)?;
        return Ok(Summary::new(&part.history.files, &part));
    }
    let summary = if entries.iter().any(|entry| names::is_master(&entry.name)) {
        check_merged(store, dir, &fragments)?
    } else {
        // The fragments prove that the job is ours, and so is Hadoop's premature marker.
        if !fragments.is_empty() {
            store.remove(&join(dir, names::SUCCESS))?;
        }
        prove(dir, &fragments, &entries, partitioning.is_some())?;
        find_missing(&fragments)?.map_or(Ok(()), |problem| Err(refusal(dir, problem)))?;
        remove_strays(store, dir, &fragments, &entries)?;
        merge(store, dir, fragments, partitioning)?.1
    };
    for entry in entries.iter().filter(|entry| names::is_fragment(&entry.name)) {
        store.remove(&join(dir, &entry.name))?;
    }
    Ok(summary)
}

/// Fails unless the fragments, and the files among `entries`, are the whole of a job's work.
pub fn prove(
    dir: &str,
    fragments: &[Fragment],
    entries: &[Entry],
    may_be_none: bool,
) -> Result<()> {
    check_reducers(dir, fragments, may_be_none)?;
    check_files(dir, fragments, entries)?;
    check_receipts(dir, fragments)?;
    axis_order::check(
        fragments
            .iter()
            .flat_map(|it| &it.receipts)
            .filter_map(|it| it.axis_order.as_deref().cloned()),
    )
}

/// Describes the files that a job has written to `dir`, and their inputs, for a commit to an index's log.
pub fn proved_part(
    store: &Store,
    dir: &str,
    unsaved: Option<Fragment>,
) -> Result<(Manifest, Vec<KnownInput>)> {
    let entries = store.list(dir)?;
    let fragments =
        unsaved.map_or_else(|| load_fragments(store, dir, &entries), |it| Ok(vec![it]))?;
    prove(dir, &fragments, &entries, false)?;
    let inputs = inputs_of(&fragments);
    Ok((manifest_of(dir, fragments, None)?, inputs))
}

/// A marker that is there stays, since it may be another job's and hold its report.
pub fn mark_success(store: &Store, dir: &str) -> Result<()> {
    let path = join(dir, names::SUCCESS);
    if store.status(&path)?.is_none() {
        store.write(&path, b"")?;
    }
    store.sync(dir)
}

/// Removes the master of a job that failed in its commit. An index that has its `_SUCCESS` was
/// finished, perhaps by an earlier job, and stays.
pub fn abort(store: &Store, dir: &str) -> Result<()> {
    let entries = if store.status(dir)?.is_some() { store.list(dir)? } else { Vec::new() };
    let has = |name: &str| entries.iter().any(|entry| entry.name == name);
    if !has(names::MANIFEST) || has(names::SUCCESS) {
        return Ok(());
    }
    store.remove(&join(dir, &names::master(Manifest::load(store, dir)?.partitioning.sindex)))
}

/// Writes the master for all the writers that have closed in `dir`. Each of them does this, and
/// looks again afterwards, so the last master holds them all whatever the timing.
pub fn join_writers(store: &Store, dir: &str, find_missing: FindMissingReplica) -> Result<()> {
    let mut merged = 0;
    loop {
        let entries = store.list(dir)?;
        if entries.iter().filter(|entry| names::is_fragment(&entry.name)).count() == merged {
            return mark_success(store, dir);
        }
        let fragments = load_fragments(store, dir, &entries)?;
        merged = fragments.len();
        if let Some(problem) = find_missing(&fragments)? {
            // The last writer to close always finds every fragment, since its own is written first.
            log::warn!("the master of {dir:?} waits for another writer: {problem}");
            return Ok(());
        }
        let (sindex, _) = merge(store, dir, fragments, None)?;
        let is_outdated =
            |it: &&Entry| names::kind_of_master(&it.name).is_some_and(|kind| kind != sindex);
        entries.iter().filter(is_outdated).try_for_each(|it| store.remove(&join(dir, &it.name)))?;
    }
}

fn load_fragments(store: &Store, dir: &str, entries: &[Entry]) -> Result<Vec<Fragment>> {
    const READ_AT_ONCE: usize = 4;
    let fragments: Vec<_> =
        entries.iter().filter(|entry| names::is_fragment(&entry.name)).collect();
    parallel::map(READ_AT_ONCE, &fragments, |entry| {
        read_json(store, &join(dir, &entry.name), "a fragment")
    })
}

/// A master that is there already must be the one that these fragments made.
fn check_merged(store: &Store, dir: &str, fragments: &[Fragment]) -> Result<Summary> {
    if store.status(&join(dir, names::MANIFEST))?.is_none() {
        return Err(Error::input(
            dir,
            "gridwright did not write it, so there is nothing to commit",
        ));
    }
    let index = Snapshot::open(store, dir)?;
    let in_master: HashMap<&str, u64> =
        index.files().iter().map(|file| (file.name.as_str(), file.records)).collect();
    let written =
        fragments.iter().flat_map(|it| &it.files).filter(|it| it.destination.cell().is_some());
    let unlisted = written.filter(|file| in_master.get(file.name.as_str()) != Some(&file.records));
    let present: HashSet<&str> = index.listing.iter().map(|entry| entry.name.as_str()).collect();
    let absent =
        index.files().iter().map(|file| &file.name).filter(|name| !present.contains(name.as_str()));
    incomplete(
        dir,
        unlisted.map(|file| format!("the master's line for {}", file.name)).chain(absent.cloned()),
    )?;
    let manifest = index.manifest().ok_or_else(|| Error::Changed(dir.into()))?;
    Ok(Summary::new(index.files(), manifest))
}

/// Removes the empty files of Streaming, and what an attempt left that its successor did not write.
fn remove_strays(
    store: &Store,
    dir: &str,
    fragments: &[Fragment],
    entries: &[Entry],
) -> Result<()> {
    let named: HashSet<&str> =
        fragments.iter().flat_map(|it| &it.files).map(|file| file.name.as_str()).collect();
    let prefixes: HashSet<&str> = fragments.iter().map(|it| it.prefix.as_str()).collect();
    let is_stray = |entry: &&Entry| {
        (!is_hidden(&entry.name) || names::is_skipped(&entry.name))
            && !named.contains(entry.name.as_str())
    };
    for entry in entries.iter().filter(is_stray) {
        match names::prefix_of(&entry.name) {
            Some(prefix) if !prefixes.contains(prefix) => {
                incomplete(dir, [format!("the fragment for {}", entry.name)])?
            }
            prefix if entry.is_dir || prefix.is_none() && !ownership::is_litter(entry) => {
                log::warn!("{:?} in {dir:?} is no part of the index", entry.name)
            }
            _ => store.remove(&join(dir, &entry.name))?,
        }
    }
    Ok(())
}
