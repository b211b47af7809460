//! Local files.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::access::{Access, AccessChange};
use crate::local_writer::Appender;
use crate::path::{is_hidden, split_name, split_root};
use crate::reader::FileReader;
use crate::stamp::Stamp;
use crate::{Durability, Entry, FileWriter, Storage, StorageKind, local_access};

/// The local file system. Paths are plain or `file:` URLs.
#[derive(Debug, Clone, Copy, Default)]
pub struct LocalStorage;

fn local(path: &str) -> &Path {
    let (_, path) = split_root(path);
    Path::new(if path.is_empty() { "." } else { path })
}

fn entry(name: &str, path: &Path) -> io::Result<Entry> {
    let found = fs::metadata(path)?;
    if !found.is_file() && !found.is_dir() {
        // A pipe's size is 0, so it would pass for an empty file.
        let problem = "it is not a regular file; to index a pipe, pass - and use standard input";
        return Err(io::Error::new(ErrorKind::InvalidInput, problem));
    }
    Ok(Entry { name: name.into(), size: found.len(), is_dir: found.is_dir() })
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// A speculative attempt that has lost may still be making files in a job's scratch.
fn remove_tree(dir: &std::path::Path) -> io::Result<()> {
    const TRIES: usize = 10;
    let remove = || fs::remove_dir_all(dir);
    let is_final =
        |it: &io::Result<()>| !matches!(it, Err(it) if it.kind() == ErrorKind::DirectoryNotEmpty);
    std::iter::repeat_with(remove).take(TRIES - 1).find(is_final).unwrap_or_else(remove)
}

impl Storage for LocalStorage {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        unless_missing(entry(split_name(path).1, local(path)))
    }

    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for found in fs::read_dir(local(dir))? {
            let found = found?;
            let name = found.file_name().to_string_lossy().into_owned();
            match entry(&name, &found.path()) {
                Ok(entry) => entries.push(entry),
                Err(error) if error.kind() == ErrorKind::NotFound && is_hidden(&name) => {}
                // It was removed since the directory was read.
                Err(_)
                    if found.file_type().is_ok_and(|it| it.is_file())
                        && found.file_name().to_str().is_some()
                        && matches!(found.path().try_exists(), Ok(false)) => {}
                // A broken link or a socket matters only to a caller who goes on to read it.
                Err(_) => entries.push(Entry { name, size: 0, is_dir: false }),
            }
        }
        Ok(entries)
    }

    fn resolve(&self, path: &str) -> io::Result<String> {
        Ok(format!("file:{}", fs::canonicalize(local(path))?.display()))
    }

    fn stamp(&self, path: &str) -> io::Result<Stamp> {
        entry("", local(path))?;
        let found = fs::metadata(local(path))?;
        Ok(Stamp { size: found.len(), tag: format!("{}.{}", found.mtime(), found.mtime_nsec()) })
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        entry("", local(path))?;
        Ok(Box::new(File::open(local(path))?))
    }

    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        File::create_new(local(path))?;
        Ok(Box::new(Appender::new(local(path).into(), durability)))
    }

    fn make_dir(&self, path: &str) -> io::Result<()> {
        fs::create_dir_all(local(path))
    }

    fn make_private_dir(&self, path: &str) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(local(path))
    }

    fn access(&self, path: &str) -> io::Result<Option<Access>> {
        local_access::of(local(path)).map(Some)
    }

    fn change_access(&self, path: &str, change: AccessChange, to: &Access) -> io::Result<()> {
        local_access::change(local(path), change, to)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(local(from), local(to))
    }

    fn kind(&self, _path: &str) -> io::Result<StorageKind> {
        Ok(StorageKind::FileSystem)
    }

    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        let (from, to) = (local(from), local(to));
        let renamed = match fs::hard_link(from, to) {
            // NFS has only the first call, and file systems without links only the second.
            Err(refusal)
                if matches!(
                    refusal.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::Unsupported
                ) =>
            {
                match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
                    Err(Errno::INVAL | Errno::NOSYS) => Err(refusal),
                    renamed => renamed.map_err(Into::into),
                }
            }
            linked => linked,
        };
        match renamed {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            renamed => renamed.map(|()| true),
        }
    }

    fn sync(&self, path: &str) -> io::Result<()> {
        match File::open(local(path)) {
            // A drop box cannot be opened, so all that waits is synced.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                rustix::fs::sync();
                Ok(())
            }
            Ok(dir) if dir.metadata()?.is_dir() => match dir.sync_all() {
                // Some network file systems have no such call, since their servers make the names.
                Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
                synced => synced,
            },
            file => file?.sync_all(),
        }
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let path = local(path);
        match unless_missing(fs::symlink_metadata(path))? {
            Some(found) if found.is_dir() => unless_missing(remove_tree(path)).map(drop),
            Some(_) => unless_missing(fs::remove_file(path)).map(drop),
            None => Ok(()),
        }
    }

    fn open_limit(&self, _dir: &str) -> usize {
        usize::MAX
    }

    /// The output's own disk has room for the output; the temporary directory may not.
    fn spill_dir(&self, dir: &str) -> PathBuf {
        local(dir).into()
    }
}

impl FileReader for File {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }
}

impl FileReader for Arc<File> {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        FileExt::read_at(&**self, buffer, offset)
    }
}
