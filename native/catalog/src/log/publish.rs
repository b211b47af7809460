//! After a commit: the master and its like, for other tools, and last the deletions.
//!
//! `--overwrite` may put another build in the directory at any moment, under the same names. So every
//! step is a rename from or to a directory of this writer's own, which goes with the old build.

use std::collections::BTreeSet;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::Entry;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;

use super::Delta;
use super::leftovers::Leftovers;
use super::transaction::Transaction;
use super::update::Update;
use crate::CALLS_AT_ONCE;
use crate::json::sealed_json;
use crate::manifest::{History, Manifest};
use crate::snapshot::Snapshot;
use crate::{master, names, scratch};

/// The directories in `_dropped` whose time is up.
fn expired(entries: Vec<Entry>) -> impl Iterator<Item = String> {
    let is_over = |name: &String| {
        let (id, until) = name.split_once('_').unwrap_or_default();
        names::commit_of(id).is_some()
            && until.parse().is_ok_and(|until: u64| until <= seconds_since_epoch())
    };
    entries.into_iter().map(|entry| entry.name).filter(is_over)
}

impl Snapshot {
    /// Whether the master is that of its version.
    pub fn has_current_master(&self) -> Result<bool> {
        match self.store.read(&join(self.dir(), &names::master(self.sindex()))) {
            Err(error) if error.is_not_found() => Ok(false),
            read => Ok(read? == master::text(self.files()).as_bytes()),
        }
    }

    /// Opens it in its own place, even if a crash has left it aside.
    pub fn open_to_change(store: &Store, dir: &str) -> Result<Self> {
        if store.status(dir)?.is_none() {
            scratch::recover(store, dir)?;
        }
        let index = Self::open(store, dir)?;
        if index.dir() == dir { Ok(index) } else { Err(Error::Changed(dir.into())) }
    }

    /// Does what dead writers left undone, and writes nothing if there is none.
    pub fn repair(&self) -> Result<Update> {
        if !self.needs_repair()? {
            return Ok(Update::of(self.version(), None));
        }
        let (mut transaction, _) = Transaction::begin(self)?;
        loop {
            transaction.catch_up_with_changes()?;
            // Files may go only once a version has shut their commit out.
            if !transaction.has_leftovers() {
                return transaction
                    .publish()
                    .map(|()| Update::of(transaction.state.history.version, None));
            }
            if transaction.try_commit_delta(&Delta::default())? {
                let History { version, dropped, .. } = transaction.state.history.clone();
                return Ok(Update::of(version, Some(&Delta { dropped, ..Delta::default() })));
            }
        }
    }

    fn needs_repair(&self) -> Result<bool> {
        let (store, dir) = (&self.store, self.dir());
        let Some(state) = self.state() else { return Ok(false) };
        let (leftovers, has) = (Leftovers::find(store, dir)?, |name: &str| {
            self.listing.iter().any(|it| it.name == name)
        });
        let is_unpublished = || -> Result<bool> {
            Ok(!has(names::SUCCESS)
                || !self.has_current_master()?
                || Manifest::load(store, dir)?.history.version < self.version())
        };
        Ok(!leftovers.stagings.is_empty()
            || state.history.erasure.is_some()
            || !leftovers.files(&self.listing, &state).is_empty()
            || self.listing.iter().any(|entry| state.history.dropped.contains_key(&entry.name))
            || expired(store.list_if_there(&join(dir, names::DROPPED))?).next().is_some()
            || self.version() > 0 && is_unpublished()?)
    }
}

impl Transaction {
    /// Shows other tools the latest version. A slow writer may undo a later one's work, so each
    /// looks for a newer version when it is done.
    pub fn publish(&mut self) -> Result<()> {
        let mut state = self.state.clone();
        self.log.catch_up(&mut state, |_| Ok(()))?;
        while state.history.version > 0 {
            let version = state.history.version;
            if let Some(list) = &mut self.input_list {
                list.catch_up(&self.store, &self.held.dir, &state)?;
            }
            self.write_descriptions(&state)?;
            if !state.history.dropped.is_empty() || state.history.erasure.is_some() {
                self.remove_dropped(&state)?;
                self.erase(&state)?;
                state.history.erasure = None;
                // After a compaction they may be most of the manifest, which every reader parses.
                state.history.dropped.clear();
                self.replace(&[(names::MANIFEST.into(), sealed_json(&state)?)])?;
            }
            self.log.catch_up(&mut state, |_| Ok(()))?;
            if state.history.version == version {
                break;
            }
        }
        let kept = join(&self.held.dir, names::DROPPED);
        let expired = expired(self.store.list_if_there(&kept)?).map(|name| join(&kept, &name));
        expired
            .chain(self.leftovers.stagings.iter().cloned())
            .try_for_each(|dir| self.store.remove(&dir))?;
        // The dropped files have been moved there.
        self.staging.remove()
    }

    fn write_descriptions(&self, state: &Manifest) -> Result<()> {
        let (store, dir, sindex, files) =
            (&self.store, &self.held.dir, state.partitioning.sindex, &state.history.files);
        let mut descriptions = vec![
            (names::master(sindex), master::text(files).into_bytes()),
            (names::table(sindex), master::table(files).into_bytes()),
            (names::MANIFEST.into(), sealed_json(state)?),
        ];
        if let Some(list) = &self.input_list {
            descriptions.push((names::INPUTS.into(), sealed_json(list)?));
        }
        if store.is_object_store(dir)? {
            self.held.check(store)?;
            // An earlier build may have been of another kind.
            let is_other = |name: &String| {
                (names::is_master(name) || names::is_table(name))
                    && descriptions.iter().all(|it| it.0 != *name)
            };
            for entry in store.list(dir)?.iter().filter(|it| is_other(&it.name)) {
                store.remove(&join(dir, &entry.name))?;
            }
            self.replace(&descriptions)?;
            return store.write(&join(dir, names::SUCCESS), b"");
        }
        self.replace(&descriptions)
    }

    fn replace(&self, descriptions: &[(String, Vec<u8>)]) -> Result<()> {
        let (store, dir) = (&self.store, &self.held.dir);
        if store.is_object_store(dir)? {
            self.held.check(store)?;
            return descriptions
                .iter()
                .try_for_each(|(name, bytes)| store.write(&join(dir, name), bytes));
        }
        for (name, bytes) in descriptions {
            store.write(&join(self.staging.scratch(), name), bytes)?;
            self.permissions
                .give(store, std::slice::from_ref(name), |it| join(self.staging.scratch(), it))?;
            // No reader gets past a manifest that a power cut has emptied.
            if name == names::MANIFEST {
                store.sync_regardless(&join(self.staging.scratch(), name))?;
            }
        }
        self.held.check(store)?;
        for (name, _) in descriptions {
            self.remove_hadoops_checksum(name)?;
            store.rename(&join(self.staging.scratch(), name), &join(dir, name))?;
        }
        store.sync(dir)
    }

    /// Hadoop keeps one beside each local file, and would hold a new file to the old one.
    fn remove_hadoops_checksum(&self, name: &str) -> Result<()> {
        let name = format!(".{name}.crc");
        let is_there = self.listing.binary_search_by(|entry| entry.name.cmp(&name)).is_ok();
        if is_there { self.move_out(&name, self.staging.scratch()) } else { Ok(()) }
    }

    fn remove_dropped(&self, state: &Manifest) -> Result<()> {
        let (store, dir, now) = (&self.store, &self.held.dir, seconds_since_epoch());
        let kept_in =
            |until: u64| join(&join(dir, names::DROPPED), &format!("{}_{until}", self.id));
        let dropped = Vec::from_iter(self.still_to_remove(state));
        let times: BTreeSet<u64> =
            dropped.iter().map(|it| it.1).filter(|&until| until > now).collect();
        for until in times {
            self.permissions.make_dir(store, &join(dir, names::DROPPED))?;
            self.permissions.make_dir(store, &kept_in(until))?;
            self.held.check(store)?;
        }
        let has_unique_names = store.is_object_store(dir)?;
        let remove = |&(ref name, until): &(String, u64)| {
            match until > now {
                true => self.move_out(name, &kept_in(until))?,
                false if has_unique_names => store.remove(&join(dir, name))?,
                false => self.move_out(name, self.staging.scratch())?,
            }
            self.remove_hadoops_checksum(name)
        };
        parallel::map(if has_unique_names { CALLS_AT_ONCE } else { 1 }, &dropped, remove)?;
        // The manifest forgets them next, so a power cut must not bring them back.
        store.sync(dir)
    }

    /// Another writer may have been first.
    fn move_out(&self, name: &str, into: &str) -> Result<()> {
        let path = join(&self.held.dir, name);
        match self.store.rename(&path, &join(into, &names::dropped(name))) {
            Err(_) if self.store.status(&path)?.is_none() => Ok(()),
            moved => moved,
        }
    }
}
