//! What dead writers have left in an index: their staging, and files that no version lists.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::Entry;
use gridwright_storage::owner::{Liveness, liveness};
use gridwright_storage::path::join;
use gridwright_storage::store::Store;

use crate::manifest::Manifest;
use crate::names;

/// In seconds. After so long, a writer on another machine is taken for dead. If it is not, it fails.
const LONGEST_RUN: u64 = 7 * 24 * 60 * 60;

/// The ids of the commits that have a staging directory. Only that proves a file which no version
/// lists to be this index's: its name may as well be that of a copy from another.
pub fn staged_commits(store: &Store, dir: &str) -> Result<HashSet<String>> {
    let stagings = store.list_if_there(&join(dir, names::STAGING))?;
    Ok(stagings.iter().filter_map(|it| Some(names::commit_of(&it.name)?.0.into())).collect())
}

pub(crate) struct Leftovers {
    /// The paths of their staging directories, except those that only another user can enter.
    pub stagings: Vec<String>,
    dead_commits: HashSet<String>,
}

impl Leftovers {
    pub fn find(store: &Store, dir: &str) -> Result<Self> {
        let root = join(dir, names::STAGING);
        let mut found = Self { stagings: Vec::new(), dead_commits: HashSet::new() };
        for Entry { name, .. } in store.list_if_there(&root)? {
            let Some(((id, began), (_, owner))) = names::commit_of(&name).zip(name.split_once('_'))
            else {
                continue;
            };
            let is_dead = match liveness(owner) {
                Liveness::Unknown => began + LONGEST_RUN < seconds_since_epoch(),
                known => known == Liveness::Dead,
            };
            if is_dead {
                found.dead_commits.insert(id.into());
                match store.list_if_there(&join(&root, &name)) {
                    Err(Error::Io { source, .. })
                        if source.kind() == ErrorKind::PermissionDenied => {}
                    listed => listed.map(|_| found.stagings.push(join(&root, &name)))?,
                }
            }
        }
        Ok(found)
    }

    pub fn has_dead_commits(&self) -> bool {
        !self.dead_commits.is_empty()
    }

    /// The files of the dead commits that are not in `state`.
    pub fn files<'a>(&self, listing: &'a [Entry], state: &Manifest) -> Vec<&'a String> {
        let known: HashSet<&String> = state.names().chain(state.history.dropped.keys()).collect();
        let is_left =
            |name: &&String| !known.contains(name) && names::is_file_of(name, &self.dead_commits);
        listing.iter().filter(|it| !it.is_dir).map(|it| &it.name).filter(is_left).collect()
    }

    pub fn commits(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(self.dead_commits.iter().cloned()))
    }
}
