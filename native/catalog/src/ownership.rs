//! The rule on deleting: only what is proved to be an index's, or a file of ours, is deleted or
//! replaced. The proofs are here.

use std::collections::HashSet;

use gridwright_partition::sindex::Sindex;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_storage::Entry;
use gridwright_storage::path::{is_draft, join};
use gridwright_storage::store::Store;
use serde::de::IgnoredAny;

use crate::directory_state::DirectoryState;
use crate::json::read_json;
use crate::log::leftovers::staged_commits;
use crate::manifest::Manifest;
use crate::skipped::count_skipped;
use crate::summary::Summary;
use crate::{master, names};

/// Whether a directory claims to be an index. SpatialHadoop leaves `_master.heap` as a cache in the
/// directories that it reads, so without our manifest that one claims nothing.
pub fn has_own_master(entries: &[Entry]) -> bool {
    let has_manifest = entries.iter().any(|entry| entry.name == names::MANIFEST);
    let mut kinds = entries.iter().filter_map(|entry| names::kind_of_master(&entry.name));
    kinds.any(|kind| has_manifest || kind != Sindex::Heap) || has_versions(entries)
}

pub fn has_versions(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.is_dir && entry.name == names::VERSIONS)
}

/// What file systems, file managers and interrupted writes leave beside files. None holds data.
pub(crate) fn is_litter(entry: &Entry) -> bool {
    let name = entry.name.as_str();
    let is_checksum = name.starts_with('.') && name.ends_with(".crc");
    let is_unused_output = names::is_task(name) && entry.size == 0;
    let is_of_desktop = [".DS_Store", "Thumbs.db"].contains(&name) || name.starts_with("._");
    !entry.is_dir && (is_checksum || is_unused_output || is_of_desktop || is_draft(name))
}

/// Fails unless `dir` is empty, or is an index that holds nothing else.
pub(crate) fn check_only_an_index(store: &Store, dir: &str) -> Result<()> {
    let refuse = |problem: String, remedy: &str| {
        let problem =
            message![problem, ", so ", Setting::Overwrite, " does not replace it; ", remedy];
        Err(Error::input(dir, message![problem, ", or choose another output"]))
    };
    let not_an_index = |why: &str| refuse(format!("it is not an index{why}"), "remove it yourself");
    if !store.existing(dir)?.is_dir {
        return not_an_index("");
    }
    let listing = store.list(dir)?;
    let mut entries = listing.clone();
    if entries.is_empty() {
        return Ok(());
    }
    // A commit that has no staging any more has ended, so the version that is read later shows it.
    let staged = staged_commits(store, dir)?;
    let master =
        entries.iter().find(|entry| names::is_master(&entry.name)).map(|it| it.name.clone());
    if master.is_none() && !has_versions(&entries) {
        return not_an_index("");
    }
    if !has_own_master(&entries) {
        return not_an_index(" (SpatialHadoop leaves _master.heap in directories that it reads)");
    }
    let mut own = match listed_files(store, dir, &listing, master) {
        Err(cause @ (Error::Damaged { .. } | Error::Input { .. })) => {
            return not_an_index(&format!(" ({cause})"));
        }
        own => own?,
    };
    own.extend([names::MANIFEST, names::INPUTS, names::SUCCESS].map(String::from));
    let is_fragment = |name: &str| {
        names::is_fragment(name) && read_json::<IgnoredAny>(store, &join(dir, name), "ours").is_ok()
    };
    entries.retain(|it| {
        let is_own = own.contains(&it.name) || names::is_table(&it.name) || is_fragment(&it.name);
        let is_of_commit = names::is_file_of(&it.name, &staged);
        let is_of_log = [names::VERSIONS, names::STAGING, names::DROPPED].contains(&&*it.name);
        if it.is_dir { !is_of_log } else { !(is_own || is_of_commit || is_litter(it)) }
    });
    if !entries.is_empty() {
        let aside = proved_files_aside(store, dir, &listing)?;
        entries.retain(|entry| entry.is_dir || !aside.contains(&entry.name));
        // A commit that has failed meanwhile has taken its files away.
        let still_there =
            HashSet::<String>::from_iter(store.list(dir)?.into_iter().map(|it| it.name));
        entries.retain(|entry| still_there.contains(&entry.name));
    }
    if entries.is_empty() {
        return Ok(());
    }
    let foreign = listed(entries.into_iter().map(|entry| entry.name));
    refuse(format!("it holds what is no part of the index ({foreign})"), "move that away")
}

/// The master, and the files that it or the latest version lists.
fn listed_files(
    store: &Store,
    dir: &str,
    listing: &[Entry],
    master: Option<String>,
) -> Result<HashSet<String>> {
    let mut own = HashSet::from_iter(master.clone());
    if has_versions(listing) {
        let DirectoryState { files, manifest, listing: later, .. } =
            DirectoryState::read(store, dir)?;
        // What a commit has removed meanwhile, its version may no longer know.
        let is_gone = |name: &&String| later.binary_search_by(|it| it.name.cmp(name)).is_err();
        own.extend(listing.iter().map(|entry| &entry.name).filter(is_gone).cloned());
        own.extend(files.into_iter().map(|file| file.name));
        for manifest in manifest.iter().filter(|it| it.history.version > 0) {
            own.extend(manifest.names().chain(manifest.history.dropped.keys()).cloned());
        }
    } else if let Some(path) = master.map(|name| join(dir, &name)) {
        own.extend(master::parse(&path, &store.read(&path)?)?.into_iter().map(|file| file.name));
    }
    Ok(own)
}

/// The manifest lists the unplaced files and those of checksums. No list names the `_skipped` files, so they are the
/// index's if they hold as many records as it set aside there.
fn proved_files_aside(store: &Store, dir: &str, entries: &[Entry]) -> Result<Vec<String>> {
    if entries.iter().all(|entry| entry.name != names::MANIFEST) {
        return Ok(Vec::new());
    }
    let manifest = Manifest::load(store, dir)?;
    let entries =
        &Vec::from_iter(entries.iter().filter(|it| !names::is_file_of_commit(&it.name)).cloned());
    let is_proved =
        manifest.hidden_records() == count_skipped(store, dir, entries, manifest.schema.as_ref())?;
    let hidden = entries
        .iter()
        .map(|entry| entry.name.clone())
        .filter(|it| is_proved && names::is_skipped(it));
    Ok(hidden.chain(manifest.names().cloned()).collect())
}

/// An input that is empty by accident, as when its producer has failed, must not cost an index.
pub(crate) fn check_loses_no_records(store: &Store, dir: &str, built: &Summary) -> Result<()> {
    let may_have_records = |it: Vec<Entry>| has_own_master(&it);
    if built.indexed + built.skipped > 0 || !may_have_records(store.list_if_there(dir)?) {
        return Ok(());
    }
    let DirectoryState { files, manifest, .. } = DirectoryState::read(store, dir)?;
    if files.iter().all(|it| it.records == 0) && manifest.is_none_or(|it| it.skipped == 0) {
        return Ok(());
    }
    let remedy = "check what made the input; to empty the index, remove it first";
    Err(Error::input(
        dir,
        format!("the input has no records, so it does not replace this index; {remedy}"),
    ))
}
