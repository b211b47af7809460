//! The file system, as the engine sees it. Paths are strings, with or without a scheme.

#![forbid(unsafe_code)]

pub mod access;
pub mod checksum;
pub mod digest;
pub mod glob;
pub mod local;
mod local_access;
pub mod local_scratch;
mod local_writer;
pub mod owner;
pub mod path;
pub mod reader;
pub mod remote_file;
pub mod stamp;
pub mod stamped_file;
pub mod store;
pub mod virtual_files;

use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::access::{Access, AccessChange};
use crate::reader::FileReader;
use crate::stamp::Stamp;

/// A file or directory.
#[derive(Debug, Clone)]
pub struct Entry {
    pub name: String,
    pub size: u64,
    pub is_dir: bool,
}

/// A file being written. Dropped without `finish`, it may hold any part of what was written.
pub trait FileWriter: Write + Send {
    /// Completes the file.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Writes a whole file and finishes it. It can be called again, for another try.
pub type Fill<'a> = &'a mut dyn FnMut(Box<dyn FileWriter>) -> io::Result<()>;

/// Whether what is written must outlast a power cut before success is reported.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Durability {
    #[default]
    Synced,
    Unsynced,
}

/// What a storage can promise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StorageKind {
    /// It renames in one step, and has `rename_if_absent`.
    FileSystem,
    /// It has `rename_if_absent`, and a file appears whole. A rename is a copy.
    ObjectStore,
    /// It has no `rename_if_absent`, so its indexes cannot be changed.
    Unknown,
}

/// A file system.
pub trait Storage: Send + Sync {
    /// `None` if nothing is at `path`.
    fn status(&self, path: &str) -> io::Result<Option<Entry>>;

    fn list(&self, dir: &str) -> io::Result<Vec<Entry>>;

    /// The one spelling of an existing path that means the same to every process.
    fn resolve(&self, path: &str) -> io::Result<String>;

    /// What differs once a file has been written to, or replaced.
    fn stamp(&self, path: &str) -> io::Result<Stamp> {
        let size = self.status(path)?.ok_or(io::ErrorKind::NotFound)?.size;
        Ok(Stamp { size, tag: String::new() })
    }

    /// False while a writer, which may have died, holds the file open, if that hides its length.
    fn is_closed(&self, _path: &str) -> io::Result<bool> {
        Ok(true)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>>;

    /// Up to `limit` bytes from the start of one file, though another may take its place meanwhile.
    fn read(&self, path: &str, limit: Option<u64>) -> io::Result<Vec<u8>> {
        reader::read_start(self.open(path)?, limit)
    }

    /// Starts a new file, and fails if there is one. A durable file still needs `sync` afterwards.
    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>>;

    /// Writes a new file whose content can be produced again, so a storage may try more than once.
    fn put(&self, path: &str, durability: Durability, fill: Fill) -> io::Result<()> {
        fill(self.create(path, durability)?)
    }

    /// Writes a new file on an object store, unless the name is taken by the time that the file is whole.
    fn put_if_absent(&self, _path: &str, _fill: Fill) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Compresses with the storage's own codec, into the file at `path`.
    fn create_compressed(&self, _path: &str, _: Durability) -> io::Result<Box<dyn FileWriter>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "this storage has no codec of its own"))
    }

    /// Makes a directory and its parents, if they are missing.
    fn make_dir(&self, path: &str) -> io::Result<()>;

    /// Makes a directory that only its owner can enter. Its parent is there already.
    fn make_private_dir(&self, path: &str) -> io::Result<()> {
        self.make_dir(path)
    }

    /// `None` if the storage keeps none for its files.
    fn access(&self, _path: &str) -> io::Result<Option<Access>> {
        Ok(None)
    }

    /// Makes one change to who may use a path. It fails with `PermissionDenied` if it is not allowed.
    fn change_access(&self, _path: &str, _change: AccessChange, _to: &Access) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Renames in one step. A file replaces a file, but nothing replaces a directory that holds
    /// anything, or moves into one.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    fn kind(&self, _path: &str) -> io::Result<StorageKind> {
        Ok(StorageKind::Unknown)
    }

    /// Gives a file a name in one step, unless that is taken. The old name may stay. On an object
    /// store the file must be small.
    fn rename_if_absent(&self, _from: &str, _to: &str) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes a file, or the names in a directory, outlast a power cut, if that takes a call.
    fn sync(&self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    /// Removes a file or a whole directory, if it is there.
    fn remove(&self, path: &str) -> io::Result<()>;

    /// How many files in `dir` may be written at once. The other cells wait on local disk.
    fn open_limit(&self, dir: &str) -> usize;

    /// Whether files in `dir` are best closed by the thread that wrote them.
    fn closes_at_once(&self, _dir: &str) -> bool {
        false
    }

    /// The local directory where cells bound for `dir` wait.
    fn spill_dir(&self, _dir: &str) -> PathBuf {
        std::env::temp_dir()
    }
}
