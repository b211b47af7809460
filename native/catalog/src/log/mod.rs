//! The versions of an index: `_versions/BUILD/NUMBER.json`, from 1 on.
//!
//! A change commits by creating the next one, if it is absent. None is ever deleted, or a slow
//! writer could win an old number. Most hold only what changed, so `_gridwright.json` serves as a
//! checkpoint: readers start there, and apply the versions that follow.

mod erasure;
pub mod history;
pub mod input_list;
pub mod leftovers;
mod publish;
pub mod transaction;
pub mod update;

use std::collections::{BTreeMap, HashSet};

use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use crate::checksum::{Checksum, files_of_pieces};
use crate::json::read_json;
use crate::known_input::KnownInput;
use crate::manifest::{Erasure, Manifest, UnplacedFile};
use crate::master::{self, DataFile};
use crate::names;

/// An object store has no manifest until after its first commit, so that one goes under a fixed id.
pub(crate) const FIRST_OBJECT_LOG: &str = "00000000000000000000000000000000";

/// What a version was made by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Build,
    Append,
    Correction,
    Delete,
    Compaction,
    /// It only clears what dead writers have left.
    #[default]
    Repair,
}

/// What a version says of itself, for people.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Event {
    /// In seconds since 1970.
    pub time: Option<u64>,
    pub kind: ChangeKind,
    pub id: Option<String>,
    /// `None` if an earlier release has not saved enough to tell.
    pub added: Option<u64>,
    pub removed: u64,
}

/// The rows that a change deletes or replaces.
#[derive(Debug, Clone, Copy, Default)]
pub struct Removed {
    /// Each counts once, whatever its replicas.
    pub in_cells: u64,
    pub without_geometry: u64,
}

impl Removed {
    pub fn total(self) -> u64 {
        self.in_cells + self.without_geometry
    }
}

/// What an append, a delete or a compaction changes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Delta {
    pub id: Option<String>,
    pub files: Vec<DataFile>,
    pub unplaced: Vec<UnplacedFile>,
    pub skipped_files: Vec<String>,
    pub checksums: BTreeMap<String, Checksum>,
    /// The records that are new to the index.
    pub indexed: u64,
    pub skipped: u64,
    /// The skipped records in the files that it drops.
    pub cleared: u64,
    /// Each with the time until which it is kept. Those that earlier commits left are here too.
    pub dropped: BTreeMap<String, u64>,
    pub schema: Option<Schema>,
    pub partitioning: Option<Partitioning>,
    /// Whether it is a compaction that has looked at every file.
    #[serde(default)]
    pub compacts_all: bool,
    #[serde(skip)]
    pub kind: ChangeKind,
    /// With any, its version is saved whole.
    #[serde(skip)]
    pub removed: Removed,
}

impl Delta {
    /// Adds the files of `part`, and leaves the counts alone.
    pub fn add_files(&mut self, part: Manifest) {
        self.files.extend(part.history.files);
        self.unplaced.extend(part.unplaced);
        self.skipped_files.extend(part.history.skipped_files);
        self.checksums.extend(part.checksums);
    }

    pub fn added(&self) -> impl Iterator<Item = &String> {
        let unplaced = self.unplaced.iter().map(|file| &file.name);
        let records =
            self.files.iter().map(|file| &file.name).chain(unplaced).chain(&self.skipped_files);
        records.chain(files_of_pieces(self.checksums.values()))
    }

    /// Also drops each `_checksums` file that only the dropped files need, and keeps it as long.
    fn drop_unused_checksums(&mut self, state: &Manifest) {
        let staying = state.checksums.iter().filter(|(name, _)| !self.dropped.contains_key(*name));
        let needed = files_of_pieces(staying.map(|(_, checksum)| checksum));
        let until = self.dropped.values().copied().max().unwrap_or(0);
        let all = files_of_pieces(state.checksums.values());
        self.dropped.extend(all.difference(&needed).map(|&name| (name.clone(), until)));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    /// A build; the first version, which must not rest on a master that is about to change; or one that
    /// removes rows, which must not rest on the versions that described them.
    Whole(Box<Manifest>),
    Delta(Box<Delta>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Commit {
    format: u32,
    /// Shows who won, after a lost reply.
    id: String,
    /// The commits that were taken for dead. They must not land later, since their files go.
    abandoned: Vec<String>,
    change: Change,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<KnownInput>,
    /// cd4ae1f wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event: Option<Event>,
}

impl Change {
    fn event(&self, time: Option<u64>) -> Event {
        match self {
            Self::Whole(built) => {
                let added = Some(built.indexed.saturating_add(built.skipped));
                Event { time, kind: ChangeKind::Build, added, ..Event::default() }
            }
            Self::Delta(delta) => Event {
                time,
                kind: delta.kind,
                id: delta.id.clone(),
                added: Some(delta.indexed.saturating_add(delta.skipped)),
                removed: delta.removed.total() + delta.cleared,
            },
        }
    }
}

impl Manifest {
    fn apply(&mut self, change: Change) {
        let delta = match change {
            Change::Whole(whole) => return *self = *whole,
            Change::Delta(delta) => *delta,
        };
        let (history, stays) =
            (&mut self.history, |name: &String| !delta.dropped.contains_key(name));
        history.is_compacted = delta.compacts_all || history.is_compacted && delta.files.is_empty();
        history.files.retain(|file| stays(&file.name));
        history.skipped_files.retain(stays);
        self.unplaced.retain(|file| stays(&file.name));
        self.checksums.retain(|name, _| stays(name));
        history.files.extend(delta.files);
        master::sort(&mut history.files);
        history.skipped_files.extend(delta.skipped_files);
        self.unplaced.extend(delta.unplaced);
        self.checksums.extend(delta.checksums);
        self.master_crc32 = None;
        history.ids.extend(delta.id);
        (history.version, history.dropped) = (history.version + 1, delta.dropped);
        if delta.removed.total() > 0 {
            let erasure = history
                .erasure
                .get_or_insert(Erasure { from: history.removed_in, clears_dropped: false });
            erasure.clears_dropped |= delta.kind == ChangeKind::Delete;
            history.removed_in = history.version;
        }
        if delta.kind == ChangeKind::Delete {
            history.dropped.values_mut().for_each(|until| *until = 0);
        }
        self.indexed =
            self.indexed.saturating_sub(delta.removed.in_cells).saturating_add(delta.indexed);
        self.skipped =
            (self.skipped.saturating_sub(delta.cleared + delta.removed.without_geometry))
                .saturating_add(delta.skipped);
        self.schema = delta.schema.or(self.schema.take());
        if let Some(partitioning) = delta.partitioning {
            self.partitioning = partitioning;
        }
        self.format = self.data_format.version_for(self.schema.as_ref());
    }

    /// Whether all these files are still part of it.
    pub fn has_all<'a>(&self, mut names: impl Iterator<Item = &'a String>) -> bool {
        let own: HashSet<&String> = self.names().collect();
        names.all(|name| own.contains(name))
    }
}

pub struct Log {
    store: Store,
    root: String,
}

impl Log {
    pub fn new(store: &Store, index: &str) -> Self {
        Self { store: store.clone(), root: join(index, names::VERSIONS) }
    }

    fn dir(&self, build: &str) -> String {
        join(&self.root, build)
    }

    fn path(&self, build: &str, number: u64) -> String {
        join(&self.dir(build), &format!("{number:012}.json"))
    }

    pub(crate) fn has(&self, build: &str, number: u64) -> Result<bool> {
        Ok(self.store.status(&self.path(build, number))?.is_some())
    }

    fn read(&self, build: &str, number: u64) -> Result<Option<Commit>> {
        let path = self.path(build, number);
        self.has(build, number)?.then(|| read_json(&self.store, &path, "a version")).transpose()
    }

    /// A version that must be there, with its path.
    fn existing(&self, build: &str, number: u64) -> Result<(Commit, String)> {
        for build in [build].into_iter().chain((number == 1).then_some(FIRST_OBJECT_LOG)) {
            if let Some(commit) = self.read(build, number)? {
                return Ok((commit, self.path(build, number)));
            }
        }
        Err(Error::damaged(&self.path(build, number), "it is missing; restore it"))
    }

    pub(crate) fn first_state(&self, build: &str) -> Result<Option<Manifest>> {
        let path = self.path(build, 1);
        match self.read(build, 1)?.map(|commit| commit.change) {
            None => Ok(None),
            Some(Change::Whole(state)) if state.history.version == 1 => {
                state.check(&path).map(|()| Some(*state))
            }
            Some(_) => Err(Error::damaged(&path, "it does not list the index's files")),
        }
    }

    /// Applies every later version, and shows each to `each` first.
    pub fn catch_up(
        &self,
        state: &mut Manifest,
        mut each: impl FnMut(&Commit) -> Result<()>,
    ) -> Result<()> {
        loop {
            let (build, number) =
                (state.build.clone().unwrap_or_default(), state.history.version + 1);
            let Some(commit) = self.read(&build, number)? else { return Ok(()) };
            each(&commit)?;
            state.apply(commit.change);
            state.check(&self.path(&build, number))?;
            if state.history.version != number {
                return Err(Error::damaged(
                    &self.path(&build, number),
                    "it holds another version's number",
                ));
            }
        }
    }
}
