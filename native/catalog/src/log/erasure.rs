//! After rows have been removed: what else held their values.
//!
//! An older version has the boxes of files, which may be those of single rows, and a schema, which may list
//! categories. It cannot go, or a slow writer could win its number. So it is emptied: a reader that passes
//! through it comes to the version that removed the rows, and that one is whole.

use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use gridwright_storage::path::{join, split_name};

use super::transaction::Transaction;
use super::{Change, Commit, Delta};
use crate::json::sealed_json;
use crate::manifest::{History, Manifest};
use crate::{CALLS_AT_ONCE, names};

impl Commit {
    fn emptied(self) -> Self {
        let event = Some(self.event());
        let change = match self.change {
            Change::Delta(_) => Change::Delta(Delta::default().into()),
            Change::Whole(whole) => Change::Whole(Box::new(Manifest {
                schema: None,
                unplaced: Vec::new(),
                checksums: Default::default(),
                history: History {
                    version: whole.history.version,
                    built_in: whole.history.built_in,
                    ..History::default()
                },
                partitioning: Partitioning::of_cells(whole.partitioning.sindex, Vec::new()),
                ..*whole
            })),
        };
        Self { event, change, ..self }
    }
}

impl Transaction {
    /// It comes after the dropped files have gone, so that no slow writer can still keep one.
    pub(super) fn erase(&self, state: &Manifest) -> Result<()> {
        let (Some(erasure), store) = (state.history.erasure, &self.store) else { return Ok(()) };
        let (build, dir) = (state.build.as_deref().unwrap_or_default(), &self.held.dir);
        let at_once = if store.is_object_store(dir)? { CALLS_AT_ONCE } else { 1 };
        let numbers = Vec::from_iter(erasure.from.max(1)..state.history.removed_in);
        parallel::map(at_once, &numbers, |&number| self.empty_version(build, number))?;
        store.sync(&self.log.dir(build))?;
        if erasure.clears_dropped && store.status(&join(dir, names::DROPPED))?.is_some() {
            self.held.check(store)?;
            store.remove(&join(dir, names::DROPPED))?;
            store.sync(dir)?;
        }
        Ok(())
    }

    fn empty_version(&self, build: &str, number: u64) -> Result<()> {
        let (store, (commit, path)) = (&self.store, self.log.existing(build, number)?);
        let bytes = sealed_json(&commit.emptied())?;
        if store.is_object_store(&path)? {
            return store.write(&path, &bytes);
        }
        let draft = join(self.staging.scratch(), &format!("emptied-{number}.json"));
        store.write(&draft, &bytes)?;
        self.permissions.give(store, &[names::MANIFEST.into()], |_| draft.clone())?;
        // A version that a power cut left empty would make every later one unreadable.
        store.sync_regardless(&draft)?;
        // Hadoop keeps a checksum beside each local file, and would hold the new one to it.
        let (dir, name) = split_name(&path);
        store.remove(&join(dir, &format!(".{name}.crc")))?;
        store.rename(&draft, &path)
    }
}
