//! A storage whose errors name the path and the action.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use super::local::LocalStorage;
use super::path::{draft_of, join, split_name};
use super::reader::Reader;
use super::{Durability, Entry, FileWriter, Storage, StorageKind};
use crate::error::{Error, Result};
use crate::runtime::parallel;

/// The file system that inputs and indexes are on.
#[derive(Clone)]
pub struct Store {
    pub(crate) storage: Arc<dyn Storage>,
    stand_ins: StandIns,
    pub(crate) durability: Durability,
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
            durability: Durability::Synced,
        }
    }

    /// The same, except that what it writes may not outlast a power cut.
    pub fn without_sync(&self) -> Self {
        self.limited_to(Durability::Unsynced)
    }

    /// The same, except that it syncs only if `durability` asks for that too.
    #[doc(hidden)]
    pub fn limited_to(&self, durability: Durability) -> Self {
        let durability =
            if durability == Durability::Synced { self.durability } else { durability };
        Self { durability, ..self.clone() }
    }

    /// The same, except that opening `path` gives `file`.
    pub(crate) fn with_stand_in(mut self, path: &str, file: Arc<File>) -> Self {
        self.stand_ins.insert(path.into(), file);
        self
    }

    pub(crate) fn without_stand_ins(&self) -> Self {
        Self {
            storage: self.storage.clone(),
            stand_ins: StandIns::new(),
            durability: self.durability,
        }
    }

    pub(crate) fn has_stand_in(&self, path: &str) -> bool {
        self.stand_ins.contains_key(path)
    }

    pub(crate) fn status(&self, path: &str) -> Result<Option<Entry>> {
        self.storage.status(path).map_err(Error::io("look up", path))
    }

    pub(crate) fn existing(&self, path: &str) -> Result<Entry> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "no such file or directory");
        self.status(path)?.ok_or_else(|| Error::io("open", path)(missing()))
    }

    /// The entries of `dir`, by name.
    pub(crate) fn list(&self, dir: &str) -> Result<Vec<Entry>> {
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
        self.storage.resolve(path).map_err(Error::io("look up", path))
    }

    /// Refuses an input whose writer never closed it: the file system's length then omits records.
    #[doc(hidden)]
    pub fn check_closed(&self, path: &str) -> Result<()> {
        if self.storage.is_closed(path).map_err(Error::io("look up", path))? {
            return Ok(());
        }
        let problem = format!(
            "it is still open for writing, so HDFS does not know its length. Wait for its writer; \
             if that has died, close the file with: hdfs debug recoverLease -retries 5 -path '{}'",
            self.resolve(path)?.replace('\'', r"'\''")
        );
        Err(Error::input(path, problem))
    }

    pub(crate) fn open(&self, path: &str) -> Result<Reader> {
        if let Some(file) = self.stand_ins.get(path) {
            return Ok(Reader::over(Box::new(file.clone())));
        }
        self.storage.open(path).map(Reader::over).map_err(Error::io("open", path))
    }

    pub(crate) fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.read_start(path, None)
    }

    pub(crate) fn read_start(&self, path: &str, limit: Option<u64>) -> Result<Vec<u8>> {
        let action = |cause: &io::Error| {
            if cause.kind() == io::ErrorKind::NotFound { "open" } else { "read" }
        };
        self.storage.read(path, limit).map_err(|cause| Error::io(action(&cause), path)(cause))
    }

    /// Writes a small file under a hidden name and renames it, so no reader sees a part of it.
    /// Its name outlasts a power cut only once its directory is synced.
    #[doc(hidden)]
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.write_with(path, |file| file.write_all(bytes))
    }

    /// The same for a file of any size. The storage may call `content` again, to try once more.
    pub(crate) fn write_with(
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
    pub(crate) fn discard(&self, path: &str) {
        if let Err(error) = self.remove(path) {
            log::warn!("{error}");
        }
    }

    pub(crate) fn kind(&self, path: &str) -> Result<StorageKind> {
        self.storage.kind(path).map_err(Error::io("look up", path))
    }

    #[doc(hidden)]
    pub fn is_object_store(&self, path: &str) -> Result<bool> {
        Ok(self.kind(path)? == StorageKind::ObjectStore)
    }

    pub(crate) fn sync(&self, path: &str) -> Result<()> {
        if self.durability == Durability::Synced { self.sync_regardless(path) } else { Ok(()) }
    }

    /// For a file whose loss would cost more than this run's work.
    pub(crate) fn sync_regardless(&self, path: &str) -> Result<()> {
        self.storage.sync(path).map_err(Error::io("sync", path))
    }

    /// Syncs these files of `dir`, and then their names.
    pub(crate) fn sync_all(&self, dir: &str, names: &[impl AsRef<str> + Sync]) -> Result<()> {
        /// A file system commits the syncs that wait together as one.
        const SYNCS_AT_ONCE: usize = 16;
        if self.durability == Durability::Unsynced || self.is_object_store(dir)? {
            return Ok(());
        }
        parallel::map(SYNCS_AT_ONCE, names, |name| self.sync(&join(dir, name.as_ref())))?;
        self.sync(dir)
    }

    /// Like `make_dir`, and the name of each directory that it makes outlasts a power cut.
    pub(crate) fn make_lasting_dir(&self, path: &str) -> Result<()> {
        let (parent, name) = split_name(path);
        if name.is_empty() || self.is_object_store(path)? || self.status(path)?.is_some() {
            return Ok(());
        }
        self.make_lasting_dir(parent)?;
        self.make_dir(path)?;
        self.sync(parent)
    }

    /// Nothing, if `dir` is missing.
    pub(crate) fn list_if_there(&self, dir: &str) -> Result<Vec<Entry>> {
        match self.list(dir) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed,
        }
    }

    pub(crate) fn make_dir(&self, path: &str) -> Result<()> {
        self.storage.make_dir(path).map_err(Error::io("make the directory", path))
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.storage.rename(from, to).map_err(Error::io("rename", &format!("{from} to {to}")))
    }

    #[doc(hidden)]
    pub fn remove(&self, path: &str) -> Result<()> {
        self.storage.remove(path).map_err(Error::io("remove", path))
    }
}
