//! Bytes that one step leaves for a later one. They wait in a nameless local file, which a cluster's task
//! saves on shared storage when it ends.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::KIB;
use gridwright_storage::reader::Reader;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

const BUFFER: usize = 256 * KIB;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stashed {
    /// `None` if it stays in this process.
    path: Option<Arc<str>>,
    start: u64,
    pub length: u64,
}

#[derive(Default)]
pub(crate) struct Stash {
    path: Option<Arc<str>>,
    file: Mutex<Option<Arc<File>>>,
    end: AtomicU64,
}

impl Stash {
    /// One that `save` will put at this path.
    pub fn bound_for(path: &str) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    fn file(&self) -> io::Result<Arc<File>> {
        match &mut *lock(&self.file) {
            Some(file) => Ok(file.clone()),
            none => Ok(none.insert(Arc::new(tempfile::tempfile()?)).clone()),
        }
    }

    /// Takes so many bytes of `source`.
    pub fn copy(&self, mut source: impl Read, length: u64) -> Result<Stashed> {
        let start = self.end.fetch_add(length, Relaxed);
        let mut buffer = vec![0; length.min(BUFFER as u64) as usize];
        for done in (0..length).step_by(BUFFER) {
            let piece = &mut buffer[..(length - done).min(BUFFER as u64) as usize];
            let copied = source.read_exact(piece);
            copied
                .and_then(|()| self.file()?.write_all_at(piece, start + done))
                .map_err(Error::temporary_file)?;
        }
        Ok(Stashed { path: self.path.clone(), start, length })
    }

    /// Gives the entries of `SIZE` bytes that these parts hold, whichever stash they are in.
    pub fn for_each<const SIZE: usize>(
        &self,
        store: &Store,
        parts: &[Stashed],
        mut each: impl FnMut([u8; SIZE]) -> Result<()>,
    ) -> Result<()> {
        for Stashed { path, start, length } in parts.iter().filter(|it| it.length > 0) {
            let mut file = match path {
                Some(path) => store.open(path)?,
                None => Reader::over(Box::new(self.file().map_err(Error::temporary_file)?)),
            };
            file.offset = *start;
            file.expect(std::slice::from_ref(&(*start..start + length)), 1);
            let capacity = (*length).min(BUFFER as u64) as usize;
            let (mut file, mut entry) =
                (BufReader::with_capacity(capacity, file.take(*length)), [0; SIZE]);
            for _ in 0..length / SIZE as u64 {
                file.read_exact(&mut entry).map_err(|cause| match path {
                    Some(path) if cause.kind() == ErrorKind::UnexpectedEof => {
                        Error::damaged(path, "it is cut short; run the job again")
                    }
                    Some(path) => Error::io("read", path)(cause),
                    None => Error::temporary_file(cause),
                })?;
                each(entry)?;
            }
        }
        Ok(())
    }

    /// The same, for numbers of 64 bits.
    pub fn words(&self, store: &Store, parts: &[Stashed]) -> Result<Vec<u64>> {
        let length: u64 = parts.iter().map(|it| it.length).sum();
        let mut words = Vec::with_capacity(length as usize / size_of::<u64>());
        self.for_each(store, parts, |word| {
            words.push(u64::from_le_bytes(word));
            Ok(())
        })?;
        Ok(words)
    }

    pub fn put_words(&self, words: &[u64]) -> Result<Stashed> {
        let bytes = Vec::from_iter(words.iter().map(|it| it.to_le_bytes()));
        self.copy(bytes.as_flattened(), size_of_val(words) as u64)
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        let (Some(path), Some(file)) = (&self.path, lock(&self.file).take()) else { return Ok(()) };
        store.without_sync().write_with(path, |out| {
            let file = Reader::over(Box::new(file.clone()));
            io::copy(&mut BufReader::with_capacity(BUFFER, file), out).map(drop)
        })
    }
}
