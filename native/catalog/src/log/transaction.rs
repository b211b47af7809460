//! One writer's attempt to add a version, on top of whoever wins before it.

use std::collections::{BTreeMap, HashSet};
use std::io;

use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::setting::shell_word;
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_storage::{Entry, StorageKind};

use super::input_list::InputList;
use super::leftovers::{Leftovers, staged_commits};
use super::{Change, ChangeKind, Commit, Delta, FIRST_OBJECT_LOG, Log};
use crate::commit::merge::manifest_of;
use crate::json::sealed_json;
use crate::known_input::KnownInput;
use crate::manifest::Manifest;
use crate::permissions::Permissions;
use crate::snapshot::Snapshot;
use crate::staging::{IfExists, Staging};
use crate::summary::Summary;
use crate::version::Version;
use crate::{CALLS_AT_ONCE, names, ownership};

/// Dropped before it has committed, it removes its files.
pub struct Transaction {
    pub store: Store,
    pub held: Version,
    pub log: Log,
    pub id: String,
    /// The latest version that it knows.
    pub state: Manifest,
    /// The directory, and what was dropped, as they were when it began.
    pub listing: Vec<Entry>,
    dropped_before: HashSet<String>,
    pub(crate) leftovers: Leftovers,
    /// Inside the index, so that it is gone once `--overwrite` has moved that away.
    pub staging: Staging,
    pub permissions: Permissions,
    /// The inputs that its version adds.
    pub inputs: Vec<KnownInput>,
    /// If it is here, a commit brings `_inputs.json` up to date.
    pub input_list: Option<InputList>,
    /// Where its tasks write.
    pub files_dir: String,
    moved: HashSet<String>,

    outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Uncommitted,
    /// The storage has not said whether it made the version, and may still make it.
    Unknown,
    Committed,
}

impl Snapshot {
    /// Its state, if it can have a further version.
    pub fn changeable_state(&self) -> Result<Manifest> {
        let dir = self.dir();
        let Some(state) = self.state() else {
            let remedy =
                format!("convert it with: gridwright index --plan {0} {0} NEW", shell_word(dir));
            return Err(Error::input(dir, format!("SpatialHadoop wrote it; {remedy}")));
        };
        if self.store.kind(dir)? == StorageKind::Unknown {
            let problem =
                "its file system cannot promise that only one of two writers creates a file";
            return Err(Error::input(dir, format!("{problem}; local disks, HDFS and S3A can")));
        }
        state.partitioning.check().map_err(|cause| Error::damaged(dir, cause))?;
        Ok(state)
    }

    /// A private directory in the index, which every node that reads the index sees too.
    pub fn make_scratch(&self) -> Result<Staging> {
        let permissions = Permissions::of(&self.store, self.dir(), &self.listing)?;
        Staging::inside(&self.store, self.dir(), &names::new_commit_id(), &permissions)
    }
}

impl Transaction {
    pub fn begin(index: &Snapshot) -> Result<(Self, Staging)> {
        let state = index.changeable_state()?;
        Self::on(&index.store, index.version.clone(), state, index.listing.clone())
    }

    /// For a build on an object store, which cannot rename it into place.
    pub fn begin_build(store: &Store, dir: &str, if_exists: IfExists) -> Result<(Self, Staging)> {
        let empty = || -> Result<Manifest> {
            let nothing = manifest_of(
                dir,
                Vec::new(),
                Some(&Partitioning::of_cells(Sindex::Heap, Vec::new())),
            )?;
            Ok(Manifest { build: Some(FIRST_OBJECT_LOG.into()), ..nothing })
        };
        let (held, listing) = (Version::read(store, dir)?, store.list_if_there(dir)?);
        let staged = staged_commits(store, dir)?;
        let is_remnant =
            |it: &Entry| it.name == names::STAGING || names::is_file_of(&it.name, &staged);
        if listing.iter().all(is_remnant) && store.status(dir)?.is_none_or(|it| it.is_dir) {
            return Self::on(store, held, empty()?, listing);
        }
        if if_exists == IfExists::Refuse {
            return Err(Error::Exists(dir.into()));
        }
        ownership::check_only_an_index(store, dir)?;
        let index = Snapshot::open(store, dir)?;
        let mut state = index.state().map_or_else(empty, Ok)?;
        state.history.files = index.files().into();
        let (transaction, staging) = Self::on(store, index.version, state, index.listing)?;
        Ok((transaction, staging.replacing()))
    }

    fn on(
        store: &Store,
        held: Version,
        state: Manifest,
        listing: Vec<Entry>,
    ) -> Result<(Self, Staging)> {
        let (id, leftovers) = (names::new_commit_id(), Leftovers::find(store, &held.dir)?);
        // A dead writer may have added files since the listing, and none may outlast its staging.
        let listing = if leftovers.has_dead_commits() { store.list(&held.dir)? } else { listing };
        let permissions = Permissions::of(store, &held.dir, &listing)?;
        let staging = Staging::inside(store, &held.dir, &id, &permissions)?;
        let lent = staging.lent();
        let build = state.build.clone().unwrap_or_default();
        let transaction = Self {
            store: store.clone(),
            log: Log::new(store, &held.dir),
            held: held.at(Some((build, state.history.version))),
            id,
            dropped_before: state.history.dropped.keys().cloned().collect(),
            state,
            listing,
            leftovers,
            files_dir: staging.dir(),
            staging,
            permissions,
            inputs: Vec::new(),
            input_list: None,
            moved: HashSet::new(),
            outcome: Outcome::Uncommitted,
        };
        Ok((transaction, lent))
    }

    /// For tasks in this process. On an object store they then spare the copy.
    pub fn write_in_place_if_cheaper(&mut self) -> Result<()> {
        if self.store.is_object_store(&self.held.dir)? {
            self.files_dir.clone_from(&self.held.dir);
        }
        Ok(())
    }

    /// Whether its tasks write in its staging, and not among the index's files.
    pub fn is_staged(&self) -> bool {
        self.files_dir != self.held.dir
    }

    pub fn changed(&self) -> Error {
        Error::Changed(self.held.dir.clone())
    }

    /// Brings `state` up to date, and fails if a build has come between.
    pub fn catch_up_with_changes(&mut self) -> Result<()> {
        let built_in = self.state.history.built_in;
        self.catch_up()?;
        if self.state.history.built_in == built_in { Ok(()) } else { Err(self.changed()) }
    }

    fn catch_up(&mut self) -> Result<()> {
        let check = |commit: &Commit| match commit.abandoned.contains(&self.id) {
            true => Err(Error::input(
                &self.held.dir,
                "another writer took this one for dead, and cleared its files; run again",
            )),
            false => Ok(()),
        };
        self.log.catch_up(&mut self.state, check)?;
        self.hold_state();
        Ok(())
    }

    /// The first version on an object store gives the index its id.
    fn hold_state(&mut self) {
        self.held.logged =
            self.state.build.clone().map(|build| (build, self.state.history.version));
    }

    /// Whether a commit would clear something that dead writers left.
    pub(crate) fn has_leftovers(&self) -> bool {
        !self.leftovers.stagings.is_empty()
            || !self.leftovers.files(&self.listing, &self.state).is_empty()
    }

    /// False if another writer took the next version. The caller must then catch up, and check
    /// that its change still holds.
    fn try_commit(&mut self, mut change: Change) -> Result<bool> {
        let number = self.state.history.version + 1;
        let left = self.leftovers.files(&self.listing, &self.state);
        let abandoned = self.leftovers.commits();
        let mut dropped = self.still_to_remove(&self.state);
        dropped.extend(left.into_iter().map(|name| (name.clone(), 0)));
        let fragments = self.listing.iter().map(|it| &it.name).filter(|it| names::is_fragment(it));
        let added: Vec<String> = match &mut change {
            Change::Delta(delta) => {
                // Those that writers have kept still describe the old files.
                let stale = fragments.filter(|_| delta.kind == ChangeKind::Delete);
                dropped.extend(stale.map(|name| (name.clone(), 0)));
                delta.drop_unused_checksums(&self.state);
                delta.dropped.extend(dropped);
                delta.added().cloned().collect()
            }
            Change::Whole(built) => {
                dropped.extend(self.state.names().chain(fragments).map(|name| (name.clone(), 0)));
                // The id must differ from that of any index that the same prefix has held before.
                if self.state.build.as_deref() != Some(FIRST_OBJECT_LOG) || number > 1 {
                    built.build.clone_from(&self.state.build);
                }
                (built.history.version, built.history.built_in, built.history.dropped) =
                    (number, number, dropped);
                built.names().cloned().collect()
            }
        };
        let event = Some(change.event(Some(seconds_since_epoch())));
        if number == 1 || matches!(&change, Change::Delta(it) if it.removed.total() > 0) {
            let mut whole = self.state.clone();
            whole.apply(change);
            change = Change::Whole(whole.into());
        }
        self.move_in(added)?;
        let format =
            if let Change::Whole(whole) = &change { whole.format } else { self.state.format };
        // An input without records is remembered only so that a repeated id can be told from it.
        let inputs = self.inputs.iter().filter(|it| it.records > 0 || it.id.is_some());
        let inputs = inputs.map(|it| KnownInput { version: number, ..it.clone() }).collect();
        let commit = Commit { format, id: self.id.clone(), abandoned, change, inputs, event };
        let has_won = self.create_version(number, &commit)?;
        if has_won {
            self.state.apply(commit.change);
            self.hold_state();
            if self.state.history.built_in == number {
                self.input_list = Some(InputList::of_build(&self.state, Vec::new()));
            }
            self.finish()?;
        }
        Ok(has_won)
    }

    pub fn try_commit_delta(&mut self, delta: &Delta) -> Result<bool> {
        self.try_commit(Change::Delta(delta.clone().into()))
    }

    /// Makes `built` the whole index.
    pub fn commit_build(&mut self, mut built: Manifest, if_exists: IfExists) -> Result<Summary> {
        built.check_some_placed()?;
        let summary = Summary::new(&built.history.files, &built);
        built.settle_block_size(&built.history.files.clone());
        loop {
            self.catch_up()?;
            if self.state.history.version > 0 && if_exists == IfExists::Refuse {
                return Err(Error::Exists(self.held.dir.clone()));
            }
            ownership::check_loses_no_records(&self.store, &self.held.dir, &summary)?;
            if self.try_commit(Change::Whole(built.clone().into()))? {
                return Ok(summary);
            }
        }
    }

    pub(crate) fn still_to_remove(&self, state: &Manifest) -> BTreeMap<String, u64> {
        let is_gone = |name: &String| {
            self.dropped_before.contains(name)
                && self.listing.binary_search_by(|it| it.name.cmp(name)).is_err()
        };
        let mut dropped = state.history.dropped.clone();
        dropped.retain(|name, _| !is_gone(name));
        dropped
    }

    fn move_in(&mut self, mut added: Vec<String>) -> Result<()> {
        let (store, dir) = (&self.store, &self.held.dir);
        added.retain(|name| self.is_staged() && !self.moved.contains(name));
        if added.is_empty() {
            return Ok(());
        }
        self.permissions.give(store, &added, |name| join(&self.files_dir, &names::staged(name)))?;
        store
            .sync_all(&self.files_dir, &Vec::from_iter(added.iter().map(|it| names::staged(it))))?;
        // After a power cut, only its staging shows that the files are this commit's.
        store.sync(&join(dir, names::STAGING))?;
        // From here on, a build that replaces this one takes the staged files away with it.
        self.held.check(store)?;
        self.moved.extend(added.iter().cloned());
        let at_once = if store.is_object_store(dir)? { CALLS_AT_ONCE } else { 1 };
        parallel::map(at_once, &added, |name| {
            store.rename(&join(&self.files_dir, &names::staged(name)), &join(dir, name))
        })?;
        store.sync(dir)
    }

    fn create_version(&mut self, number: u64, commit: &Commit) -> Result<bool> {
        let (store, build) = (&self.store, self.state.build.clone().unwrap_or_default());
        let (draft, path) = (
            join(self.staging.scratch(), &format!("{number}.json")),
            self.log.path(&build, number),
        );
        store.write(&draft, &sealed_json(commit)?)?;
        self.permissions.give(store, &[names::MANIFEST.into()], |_| draft.clone())?;
        // A version that a power cut left empty would make every later one unreadable.
        store.sync_regardless(&draft)?;
        self.held.check(store)?;
        if number == 1 {
            self.permissions.make_dir(store, &self.log.root)?;
            self.permissions.make_dir(store, &self.log.dir(&build))?;
        }
        self.outcome = Outcome::Unknown;
        let cause = match store.storage.rename_if_absent(&draft, &path) {
            Ok(true) => {
                self.outcome = Outcome::Committed;
                return Ok(true);
            }
            refused => {
                refused.err().unwrap_or_else(|| io::Error::other("another writer is creating it"))
            }
        };
        // Without its draft no rename can land later, but an object store has the bytes already.
        let is_final = match store.is_object_store(&path)? {
            true => cause.kind() == io::ErrorKind::PermissionDenied,
            false => store.remove(&draft).map(|()| true)?,
        };
        // A reply may have been lost, even to a try that the storage's client has repeated.
        let has_won = self.log.read(&build, number)?.map(|winner| winner.id == self.id);
        self.outcome = match has_won {
            Some(true) => Outcome::Committed,
            None if !is_final => Outcome::Unknown,
            _ => Outcome::Uncommitted,
        };
        has_won.ok_or_else(|| Error::io("create", &path)(cause))
    }

    fn finish(&mut self) -> Result<()> {
        let (number, dir) = (self.state.history.version, self.held.dir.clone());
        let committed =
            |but: String| Error::input(&dir, format!("version {number} is committed, but {but}"));
        let log_dir = self.log.dir(self.state.build.as_deref().unwrap_or_default());
        let synced =
            [&log_dir, &self.log.root, &dir].into_iter().try_for_each(|it| self.store.sync(it));
        synced.map_err(|cause| committed(format!("may not outlast a power cut: {cause}")))?;
        self.publish().map_err(|cause| match self.held.check(&self.store) {
            Err(changed @ Error::Changed(_)) => changed,
            _ => {
                committed(format!("{cause}. Other tools may see old files until `compact` has run"))
            }
        })
    }

    /// Removes what its tasks have written, so that they can write it anew.
    pub fn discard_files(&mut self) -> Result<()> {
        let (store, dir) = (&self.store, &self.held.dir);
        if self.is_staged() {
            self.moved.iter().try_for_each(|name| store.remove(&join(dir, name)))?;
            self.moved.clear();
            return store.remove(&self.files_dir);
        }
        let mut own = store.list_if_there(dir)?;
        own.retain(|it| names::commit_of(&it.name).is_some_and(|(id, _)| id == self.id));
        parallel::map(CALLS_AT_ONCE, &own, |it| store.remove(&join(dir, &it.name))).map(drop)
    }
}

impl Drop for Transaction {
    /// While files of its own may be left, its staging stays as the proof that they can go.
    fn drop(&mut self) {
        match self.outcome {
            Outcome::Committed => {}
            Outcome::Unknown => {
                log::warn!(
                    "the version may still land, so its files stay until the index's next change"
                );
                self.staging.keep();
            }
            Outcome::Uncommitted => {
                if let Err(error) = self.discard_files() {
                    log::warn!(
                        "files that are no part of the index stay until its next change: {error}"
                    );
                    self.staging.keep();
                }
            }
        }
    }
}
