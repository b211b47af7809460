//! Makes an output whole or absent: the index is built beside it and then renamed.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::setting::Setting;
use gridwright_runtime::{message, parallel};
use gridwright_storage::Entry;
use gridwright_storage::path::{is_hidden, join, split_name, split_root};
use gridwright_storage::store::Store;
use gridwright_storage::{Durability, owner};

use crate::permissions::Permissions;
use crate::summary::Summary;
use crate::{CALLS_AT_ONCE, names, ownership, scratch};

/// What to do with an output that is there already.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum IfExists {
    #[default]
    Refuse,
    /// Only if it is an index that holds nothing else, or an empty directory.
    Replace,
}

/// A run's scratch directory. Dropping it removes it.
pub struct Staging {
    store: Store,
    output: String,
    scratch: String,
    if_exists: IfExists,
    is_ours: bool,
}

impl Staging {
    /// Checks that `output` may be written, and clears the scratch of dead runs.
    pub fn begin(store: &Store, output: &str, if_exists: IfExists) -> Result<Self> {
        let mut staging = Self::for_owner(store, output, if_exists, &owner::this_process())?;
        scratch::recover(store, &staging.output)?;
        staging.check_replaceable()?;
        store.make_private_dir(&staging.scratch)?;
        staging.is_ours = true;
        Ok(staging)
    }

    /// For a commit to the index in `dir`. While this exists, others leave the commit's files alone.
    pub(crate) fn inside(
        store: &Store,
        dir: &str,
        commit: &str,
        permissions: &Permissions,
    ) -> Result<Self> {
        let root = join(dir, names::STAGING);
        permissions.make_dir(store, &root)?;
        let scratch = join(&root, &format!("{commit}_{}", owner::this_process()));
        let (store, output, if_exists) = (store.clone(), dir.into(), IfExists::Refuse);
        let staging = Self { store, output, scratch, if_exists, is_ours: true };
        staging.store.make_private_dir(&staging.scratch)?;
        // An object store has no empty directories.
        staging.store.without_sync().write(&join(&staging.scratch, "owner"), b"")?;
        Ok(staging)
    }

    /// The same directory, for a job that uses it and leaves its removal to this one.
    pub(crate) fn lent(&self) -> Self {
        let (store, output, scratch) =
            (self.store.clone(), self.output.clone(), self.scratch.clone());
        Self { store, output, scratch, if_exists: self.if_exists, is_ours: false }
    }

    /// Leaves it to a later run.
    pub fn keep(&mut self) {
        self.is_ours = false;
    }

    /// Removes it now, so that a failure can be reported.
    pub fn remove(&mut self) -> Result<()> {
        self.keep();
        self.store.remove(&self.scratch)
    }

    pub(crate) fn replacing(mut self) -> Self {
        self.if_exists = IfExists::Replace;
        self
    }

    /// For the output of a query or a join, which nothing may replace.
    pub fn of_results(store: &Store, output: &str) -> Result<Self> {
        Self::begin(store, output, IfExists::Refuse).map_err(|error| match error {
            Error::Exists(path) => Error::input(&path, "it already exists; choose another output"),
            other => other,
        })
    }

    /// Names a scratch directory for commands that others will run. Nothing is made or removed.
    pub fn propose(store: &Store, output: &str, if_exists: IfExists) -> Result<Self> {
        let staging = Self::for_owner(store, output, if_exists, "job")?;
        staging.check_replaceable()?;
        Ok(staging)
    }

    /// Takes over the scratch in which `built`, a directory from `propose`, was built.
    pub fn resume(store: &Store, built: &str, output: &str, if_exists: IfExists) -> Result<Self> {
        let (dir, name) = split_name(built);
        if name != scratch::NEW || !scratch::is_scratch(dir) {
            return Err(Error::usage(format!(
                "{built} is not a directory that `submit --dry-run` named"
            )));
        }
        let mut staging = Self::for_owner(store, output, if_exists, "job")?;
        staging.scratch = dir.into();
        Ok(staging)
    }

    fn for_owner(store: &Store, output: &str, if_exists: IfExists, owner: &str) -> Result<Self> {
        // What a link or `.` points to is what gets replaced.
        let exists =
            if_exists == IfExists::Replace && !output.is_empty() && store.status(output)?.is_some();
        let resolved = if exists { store.resolve(output)? } else { output.into() };
        let (parent, name) = split_name(&resolved);
        if ["", ".", "..", "-"].contains(&name) {
            return Err(Error::usage(format!(
                "the output must name a new directory, and {output:?} does not"
            )));
        }
        let output = join(parent, name);
        Ok(Self {
            store: store.clone(),
            scratch: scratch::path_for(&output, owner),
            output,
            if_exists,
            is_ours: false,
        })
    }

    /// Whether there is an index to replace.
    fn check_replaceable(&self) -> Result<bool> {
        match (self.store.status(&self.output)?, self.if_exists) {
            (None, _) => Ok(false),
            (_, IfExists::Refuse) => Err(Error::Exists(self.output.clone())),
            (_, IfExists::Replace) => {
                ownership::check_only_an_index(&self.store, &self.output).map(|()| true)
            }
        }
    }

    /// Refuses to replace a directory that holds one of the inputs.
    pub fn check_apart_from<'a>(
        &self,
        store: &Store,
        inputs: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        if self.store.status(&self.output)?.is_none() {
            return Ok(());
        }
        // One file system may go by several names, so only the paths on it are compared.
        let place = |path: &str| {
            store.resolve(path).map(|it| (it.starts_with("file:"), join(split_root(&it).1, "")))
        };
        let output = place(&self.output)?;
        for input in inputs {
            let (is_local, path) = place(input)?;
            if is_local == output.0 && path.starts_with(&output.1) {
                let problem = match self.if_exists {
                    IfExists::Replace => message![
                        "it holds the input ",
                        input,
                        ", so ",
                        Setting::Overwrite,
                        " does not replace it; choose another output"
                    ],
                    IfExists::Refuse => message![
                        "it holds the input ",
                        input,
                        "; to append that, copy it elsewhere first"
                    ],
                };
                return Err(Error::input(&self.output, problem));
            }
        }
        Ok(())
    }

    pub fn durability(&self) -> Durability {
        self.store.durability
    }

    /// The scratch directory, where a job may keep its plan.
    pub fn scratch(&self) -> &str {
        &self.scratch
    }

    /// Where to build the index. It does not exist yet.
    pub fn dir(&self) -> String {
        join(&self.scratch, scratch::NEW)
    }

    /// The directory of the files, as a path that holds on every node.
    pub fn resolved_dir(&self) -> Result<String> {
        Ok(join(&self.store.resolve(&self.scratch)?, scratch::NEW))
    }

    /// Puts the finished index in place. Its commit has synced its files.
    pub fn publish(self, built: &Summary) -> Result<()> {
        if self.if_exists == IfExists::Replace {
            ownership::check_loses_no_records(&self.store, &self.output, built)?;
        }
        self.put_in_place()
    }

    fn put_in_place(mut self) -> Result<()> {
        if self.store.is_object_store(&self.output)? {
            let remedy = message!["leave out ", Setting::Publish, ", or use `index` or `submit`"];
            return Err(Error::input(
                &self.output,
                message!["an object store cannot rename a directory; ", remedy],
            ));
        }
        let replaces = self.check_replaceable()?;
        if replaces {
            self.take_permissions_of_output()?;
        }
        self.rename_into_place(replaces)?;
        // The old index goes with the scratch, so that stays until the new name is on disk.
        self.keep();
        let done = self.store.sync(split_name(&self.output).0).and_then(|()| self.remove());
        done.map_err(|cause| Error::input(&self.output, format!("it is in place, but {cause}")))
    }

    fn take_permissions_of_output(&self) -> Result<()> {
        let (store, dir) = (&self.store, &self.dir());
        let permissions = Permissions::of(store, &self.output, &store.list(&self.output)?)?;
        let files = store.list(dir)?.into_iter().filter(|it| !it.is_dir);
        permissions
            .give(store, &Vec::from_iter(files.map(|it| it.name)), |name| join(dir, name))?;
        permissions.give_to_dir(store, dir)
    }

    fn rename_into_place(&mut self, replaces: bool) -> Result<()> {
        let old = join(&self.scratch, scratch::OLD);
        // Until the outcome is known, the scratch may hold the only copy of the old index.
        let was_ours = std::mem::take(&mut self.is_ours);
        let moved = if replaces { self.store.rename(&self.output, &old) } else { Ok(()) };
        let Err(error) = moved.and_then(|()| self.store.rename(&self.dir(), &self.output)) else {
            self.is_ours = true;
            return Ok(());
        };
        let is_taken = self.store.status(&self.output)?.is_some();
        if is_taken
            && self.store.status(&self.dir())?.is_none()
            && self.store.status(&self.scratch)?.is_some()
        {
            log::warn!("the index is in place, though its rename reported: {error}");
            self.is_ours = true;
            return Ok(());
        }
        if !is_taken && self.store.status(&old)?.is_some() {
            self.store.rename(&old, &self.output)?;
        }
        self.is_ours = was_ours;
        Err(if is_taken && !replaces { Error::Exists(self.output.clone()) } else { error })
    }

    /// The files of a map-only job, if each of its tasks wrote its own.
    pub fn parts(&self, tasks: usize) -> Result<Vec<Entry>> {
        let mut parts = self.store.list(&self.dir())?;
        parts.retain(|entry| !is_hidden(&entry.name));
        if parts.len() != tasks {
            let problem = format!("only {} of the job's {tasks} map tasks finished", parts.len());
            return Err(Error::damaged(&self.output, format!("{problem}, so it is not written")));
        }
        Ok(parts)
    }

    /// Publishes a directory that is no index.
    pub fn publish_files(self) -> Result<()> {
        let entries = self.store.list(&self.dir())?;
        if self.store.is_object_store(&self.output)? {
            return self.copy_into_place(entries);
        }
        self.store.sync_all(&self.dir(), &Vec::from_iter(entries.iter().map(|it| &it.name)))?;
        self.put_in_place()
    }

    /// An object store cannot rename a directory, so only the marker, which comes last, says that it is whole.
    fn copy_into_place(&self, mut entries: Vec<Entry>) -> Result<()> {
        self.check_replaceable()?;
        let (store, dir, output) = (&self.store, &self.dir(), &self.output);
        entries.retain(|it| it.name != names::SUCCESS);
        parallel::map(CALLS_AT_ONCE, &entries, |it| {
            store.rename(&join(dir, &it.name), &join(output, &it.name))
        })?;
        store.write(&join(output, names::SUCCESS), b"")
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.is_ours
            && let Err(error) = self.store.remove(&self.scratch)
        {
            log::warn!("the scratch stays until the next run: {error}");
        }
    }
}
