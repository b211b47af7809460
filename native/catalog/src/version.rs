//! The version of an index that a reader holds. `--overwrite` gives the next build the same file
//! names, and a compaction drops files.
//!
//! A reader opens a file, checks that its version still stands, and only then reads. So it gives
//! one version whole, or fails; and it writes nothing.

use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::{join, split_name};
use gridwright_storage::reader::Reader;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use crate::log::{FIRST_OBJECT_LOG, Log};
use crate::names;

/// The build that was in a directory when a reader looked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub dir: String,
    stamp: Stamp,
    /// The id of its log, and its number there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logged: Option<(String, u64)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Stamp {
    /// The id near the start of the manifest. The whole may be megabytes.
    Build(String),
    /// The start of one that has no id.
    Manifest(String),
    /// SpatialHadoop's index, or no index.
    NoManifest,
    NoDirectory,
    /// Files that writers have finished, whatever manifest lies beside them.
    Unpublished,
}

impl Version {
    pub fn read(store: &Store, dir: &str) -> Result<Self> {
        const STAMP_LENGTH: u64 = 64;
        let stamp = match store.read_start(&join(dir, names::MANIFEST), Some(STAMP_LENGTH)) {
            Ok(start) => {
                let start = String::from_utf8_lossy(&start);
                let id =
                    start.split_once(r#""build":""#).and_then(|(_, rest)| rest.split_once('"'));
                id.map_or_else(
                    || Stamp::Manifest(start.to_string()),
                    |(id, _)| Stamp::Build(id.into()),
                )
            }
            Err(error) if error.is_not_found() => match store.status(dir)? {
                Some(_) => Stamp::NoManifest,
                None => Stamp::NoDirectory,
            },
            // HDFS denies access to a path below a file, where others do not find it.
            Err(_) if store.status(dir)?.is_some_and(|it| !it.is_dir) => Stamp::NoManifest,
            Err(error) => return Err(error),
        };
        Ok(Self { dir: dir.into(), stamp, logged: None })
    }

    pub fn unpublished(dir: &str) -> Self {
        Self { dir: dir.into(), stamp: Stamp::Unpublished, logged: None }
    }

    pub fn at(self, logged: Option<(String, u64)>) -> Self {
        Self { logged, ..self }
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.stamp == Stamp::NoDirectory
    }

    pub fn check(&self, store: &Store) -> Result<()> {
        if self.stamp == Stamp::Unpublished {
            return Ok(());
        }
        match (Self::read(store, &self.dir)?.stamp, &self.logged) {
            (stamp, _) if stamp == self.stamp => Ok(()),
            // A commit names a build that had no id, or no manifest yet.
            (Stamp::Build(id), Some((own, _))) if id == *own => Ok(()),
            // On an object store, the first version settles which of several first builds wins.
            (Stamp::Build(_), Some((own, 0))) if own == FIRST_OBJECT_LOG => Ok(()),
            // On an object store, the first build's staging makes the directory.
            (Stamp::NoManifest, Some(_)) if self.is_absent() => Ok(()),
            _ => Err(Error::Changed(self.dir.clone())),
        }
    }

    /// Whether its log has a later version.
    pub fn is_outdated(&self, store: &Store) -> Result<bool> {
        let Some((build, number)) = &self.logged else { return Ok(false) };
        Log::new(store, &self.dir).has(build, number + 1)
    }

    /// Opens one of its files, which `compact --keep-for` may have moved.
    pub fn open(&self, store: &Store, path: &str) -> Result<Reader> {
        let missing = match store.open(path) {
            Err(error) if error.is_not_found() => error,
            opened => return opened,
        };
        let dropped = join(&self.dir, names::DROPPED);
        for kept in store.list_if_there(&dropped)? {
            match store
                .open(&join(&join(&dropped, &kept.name), &names::dropped(split_name(path).1)))
            {
                Err(error) if error.is_not_found() => {}
                opened => return opened,
            }
        }
        Err(missing)
    }

    /// A file that is missing or looks damaged may only have been replaced, or dropped.
    pub fn explain(&self, store: &Store, error: Error) -> Error {
        let is_dropped = || if error.is_not_found() { self.is_outdated(store) } else { Ok(false) };
        match self.check(store).and_then(|()| is_dropped()) {
            Ok(true) => Error::Changed(self.dir.clone()),
            Err(changed @ Error::Changed(_)) => changed,
            Err(failed) if error.is_not_found() => {
                Error::input(&self.dir, format!("{error}. It may have changed, but {failed}"))
            }
            _ => error,
        }
    }

    /// This version, under a path that holds on every node.
    pub fn resolved(&self, store: &Store) -> Result<Self> {
        let dir = store.resolve(&self.dir).map_err(|error| self.explain(store, error))?;
        Ok(Self { dir, ..self.clone() })
    }
}
