//! A storage whose errors name the path and the action.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;

use crate::access::{Access, AccessChange};
use crate::local::LocalStorage;
use crate::path::{draft_of, join, split_name};
use crate::reader::{Reader, read_start};
use crate::stamp::Stamp;
use crate::virtual_files::{NamedInputs, VirtualFile};
use crate::{Durability, Entry, FileWriter, Storage, StorageKind};

/// The file system that inputs and indexes are on.
#[derive(Clone)]
pub struct Store {
    #[doc(hidden)]
    pub storage: Arc<dyn Storage>,
    stand_ins: StandIns,
    named: Arc<NamedInputs>,
    #[doc(hidden)]
    pub durability: Durability,
}

/// Local files that are opened in the place of these paths.
type StandIns = BTreeMap<String, Arc<File>>;

impl Store {
    /// Local files.
    pub fn local() -> Self {
        Self::new(LocalStorage)
    }

    #[doc(hidden)]
    pub fn new(storage: impl Storage + 'static) -> Self {
        Self {
            storage: Arc::new(storage),
            stand_ins: StandIns::new(),
            named: Arc::default(),
            durability: Durability::Synced,
        }
    }

    /// A store whose writes may not outlast a power cut.
    pub fn without_sync(&self) -> Self {
        self.limited_to(Durability::Unsynced)
    }

    /// A store that syncs only if `durability` asks for that too.
    #[doc(hidden)]
    pub fn limited_to(&self, durability: Durability) -> Self {
        let durability =
            if durability == Durability::Synced { self.durability } else { durability };
        Self { durability, ..self.clone() }
    }

    /// A store in which opening `path` gives `file`.
    #[doc(hidden)]
    pub fn with_stand_in(mut self, path: &str, file: Arc<File>) -> Self {
        self.stand_ins.insert(path.into(), file);
        self
    }

    #[doc(hidden)]
    pub fn without_stand_ins(&self) -> Self {
        Self { stand_ins: StandIns::new(), ..self.clone() }
    }

    /// A store in which `file` is an input called `name`.
    #[doc(hidden)]
    pub fn with_virtual_file(mut self, name: &str, file: Arc<dyn VirtualFile>) -> Self {
        Arc::make_mut(&mut self.named).add_file(name, file);
        self
    }

    /// A store in which the input called `name` is all of these.
    #[doc(hidden)]
    pub fn with_list(mut self, name: &str, paths: Vec<String>) -> Self {
        Arc::make_mut(&mut self.named).lists.insert(name.into(), paths);
        self
    }

    /// The paths that the name of an input stands for, which is itself unless it is that of a list.
    #[doc(hidden)]
    pub fn members_of<'a>(&'a self, name: &'a String) -> Vec<&'a String> {
        self.named
            .lists
            .get(name)
            .map_or(vec![name], |all| all.iter().flat_map(|it| self.members_of(it)).collect())
    }

    fn virtual_file(&self, path: &str) -> Option<&Arc<dyn VirtualFile>> {
        self.named.files.get(path).map(|it| &it.1)
    }

    pub(crate) fn stamp(&self, path: &str) -> io::Result<Stamp> {
        self.virtual_file(path).map_or_else(
            || self.storage.stamp(path),
            |it| Ok(Stamp { size: it.size(), tag: String::new() }),
        )
    }

    #[doc(hidden)]
    pub fn has_stand_in(&self, path: &str) -> bool {
        self.stand_ins.contains_key(path)
    }

    #[doc(hidden)]
    pub fn status(&self, path: &str) -> Result<Option<Entry>> {
        if let Some(file) = self.virtual_file(path) {
            return Ok(Some(Entry { name: path.into(), size: file.size(), is_dir: false }));
        }
        self.storage.status(path).map_err(Error::io("look up", path))
    }

    #[doc(hidden)]
    pub fn existing(&self, path: &str) -> Result<Entry> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "no such file or directory");
        self.status(path)?.ok_or_else(|| Error::io("open", path)(missing()))
    }

    /// The entries of `dir`, by name.
    #[doc(hidden)]
    pub fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        let mut entries = self.storage.list(dir).map_err(Error::io("list", dir))?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    #[doc(hidden)]
    pub fn is_empty_dir(&self, path: &str) -> Result<bool> {
        Ok(self.status(path)?.is_some_and(|it| it.is_dir) && self.list(path)?.is_empty())
    }

    #[doc(hidden)]
    pub fn resolve(&self, path: &str) -> Result<String> {
        if let Some((identity, _)) = self.named.files.get(path) {
            return Ok(identity.clone());
        }
        self.storage.resolve(path).map_err(Error::io("look up", path))
    }

    /// Refuses an input whose writer never closed it: the file system's length then omits records.
    #[doc(hidden)]
    pub fn check_closed(&self, path: &str) -> Result<()> {
        if self.virtual_file(path).is_some()
            || self.storage.is_closed(path).map_err(Error::io("look up", path))?
        {
            return Ok(());
        }
        let problem = format!(
            "it is still open for writing, so HDFS does not know its length. Wait for its writer; \
             if that has died, close the file with: hdfs debug recoverLease -retries 5 -path '{}'",
            self.resolve(path)?.replace('\'', r"'\''")
        );
        Err(Error::input(path, problem))
    }

    #[doc(hidden)]
    pub fn open(&self, path: &str) -> Result<Reader> {
        if let Some(file) = self.stand_ins.get(path) {
            return Ok(Reader::over(Box::new(file.clone())));
        }
        if let Some(file) = self.virtual_file(path) {
            return Ok(Reader::over(file.clone().open()));
        }
        self.storage.open(path).map(Reader::over).map_err(Error::io("open", path))
    }

    #[doc(hidden)]
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.read_start(path, None)
    }

    #[doc(hidden)]
    pub fn read_start(&self, path: &str, limit: Option<u64>) -> Result<Vec<u8>> {
        let action = |cause: &io::Error| {
            if cause.kind() == io::ErrorKind::NotFound { "open" } else { "read" }
        };
        let read = self.virtual_file(path).map_or_else(
            || self.storage.read(path, limit),
            |it| read_start(it.clone().open(), limit),
        );
        read.map_err(|cause| Error::io(action(&cause), path)(cause))
    }

    /// Writes a small file under a hidden name and renames it, so no reader sees a part of it.
    /// Its name outlasts a power cut only once its directory is synced.
    #[doc(hidden)]
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.write_with(path, |file| file.write_all(bytes))
    }

    /// Like `write`, for a file of any size. The storage may call `content` again, to try once more.
    #[doc(hidden)]
    pub fn write_with(
        &self,
        path: &str,
        mut content: impl FnMut(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<()> {
        let mut fill = |mut file: Box<dyn FileWriter>| {
            content(&mut file)?;
            file.finish()
        };
        if self.is_object_store(path)? {
            return self
                .storage
                .put(path, self.durability, &mut fill)
                .map_err(Error::io("write", path));
        }
        let draft = draft_of(path);
        let mut write = || {
            self.storage
                .put(&draft, self.durability, &mut fill)
                .map_err(Error::io("write", path))?;
            self.sync(&draft)?;
            self.rename(&draft, path)
        };
        write().inspect_err(|_| self.discard(&draft))
    }

    /// Removes what a failed step has left. The step's own error is the one to report.
    #[doc(hidden)]
    pub fn discard(&self, path: &str) {
        if let Err(error) = self.remove(path) {
            log::warn!("{error}");
        }
    }

    #[doc(hidden)]
    pub fn kind(&self, path: &str) -> Result<StorageKind> {
        self.storage.kind(path).map_err(Error::io("look up", path))
    }

    #[doc(hidden)]
    pub fn is_object_store(&self, path: &str) -> Result<bool> {
        Ok(self.kind(path)? == StorageKind::ObjectStore)
    }

    #[doc(hidden)]
    pub fn sync(&self, path: &str) -> Result<()> {
        if self.durability == Durability::Synced { self.sync_regardless(path) } else { Ok(()) }
    }

    /// For a file whose loss would cost more than this run's work.
    #[doc(hidden)]
    pub fn sync_regardless(&self, path: &str) -> Result<()> {
        self.storage.sync(path).map_err(Error::io("sync", path))
    }

    /// Syncs these files of `dir`, and then their names.
    #[doc(hidden)]
    pub fn sync_all(&self, dir: &str, names: &[impl AsRef<str> + Sync]) -> Result<()> {
        /// A file system commits the syncs that wait together as one.
        const SYNCS_AT_ONCE: usize = 16;
        if self.durability == Durability::Unsynced || self.is_object_store(dir)? {
            return Ok(());
        }
        parallel::map(SYNCS_AT_ONCE, names, |name| self.sync(&join(dir, name.as_ref())))?;
        self.sync(dir)
    }

    /// Like `make_dir`, and the name of each directory that it makes outlasts a power cut.
    #[doc(hidden)]
    pub fn make_lasting_dir(&self, path: &str) -> Result<()> {
        let (parent, name) = split_name(path);
        if name.is_empty() || self.is_object_store(path)? || self.status(path)?.is_some() {
            return Ok(());
        }
        self.make_lasting_dir(parent)?;
        self.make_dir(path)?;
        self.sync(parent)
    }

    /// Nothing, if `dir` is missing.
    #[doc(hidden)]
    pub fn list_if_there(&self, dir: &str) -> Result<Vec<Entry>> {
        match self.list(dir) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed,
        }
    }

    #[doc(hidden)]
    pub fn make_dir(&self, path: &str) -> Result<()> {
        self.storage.make_dir(path).map_err(Error::io("make the directory", path))
    }

    #[doc(hidden)]
    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.storage.rename(from, to).map_err(Error::io("rename", &format!("{from} to {to}")))
    }

    #[doc(hidden)]
    pub fn remove(&self, path: &str) -> Result<()> {
        self.storage.remove(path).map_err(Error::io("remove", path))
    }
}

impl Store {
    /// `None` if nothing is at the path, or if the storage keeps none.
    #[doc(hidden)]
    pub fn access(&self, path: &str) -> Result<Option<Access>> {
        match self.storage.access(path).map_err(Error::io("look up", path)) {
            Err(error) if error.is_not_found() => Ok(None),
            found => found,
        }
    }

    /// Only a superuser can give a file away, so anyone else stays its owner.
    #[doc(hidden)]
    pub fn set_access(&self, path: &str, wanted: &Access) -> Result<()> {
        let Some(found) = self.access(path)?.filter(|found| found != wanted) else { return Ok(()) };
        let changes = [
            (AccessChange::Group, found.group != wanted.group),
            (AccessChange::Acl, found.acl != wanted.acl),
            (AccessChange::Mode, found.mode != wanted.mode || found.acl != wanted.acl),
            (AccessChange::Owner, found.owner != wanted.owner),
        ];
        for (change, _) in changes.into_iter().filter(|(_, differs)| *differs) {
            let Err(cause) = self.storage.change_access(path, change, wanted) else { continue };
            let cause = match (change, cause.kind()) {
                (AccessChange::Owner, ErrorKind::PermissionDenied) => continue,
                (AccessChange::Group, ErrorKind::PermissionDenied)
                    if wanted.treats_group_as_others() =>
                {
                    continue;
                }
                (AccessChange::Group, ErrorKind::PermissionDenied) => io::Error::other(format!(
                    "what it replaces or joins belongs to the group {}; run as a member of that",
                    wanted.group
                )),
                _ => cause,
            };
            return Err(Error::io("set the permissions of", path)(cause));
        }
        self.sync(path)
    }

    /// Its parents are made as usual.
    #[doc(hidden)]
    pub fn make_private_dir(&self, path: &str) -> Result<()> {
        self.make_lasting_dir(super::path::split_name(path).0)?;
        self.storage.make_private_dir(path).map_err(Error::io("make the directory", path))
    }
}
