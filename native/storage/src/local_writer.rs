//! Writes a local file. If it is to be synced, the disk works while the build does, so that little is
//! left for the end.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{Builder, JoinHandle};

use gridwright_runtime::units::MIB;

use crate::{Durability, FileWriter};

/// The kernel is asked to write each file back in steps of so many bytes.
const WRITE_BACK_STEP: u64 = MIB as u64;
/// A disk's own cache can hold all that, and it empties only for a sync. So one file is synced after
/// so many bytes of all the files together.
const FLUSH_STEP: u64 = 16 * MIB as u64;

static UNFLUSHED_BYTES: AtomicU64 = AtomicU64::new(0);
static IS_FLUSHING: AtomicBool = AtomicBool::new(false);

/// Holds no descriptor between writes, so any number of cells can be open.
pub(crate) struct Appender {
    path: PathBuf,
    durability: Durability,
    size: u64,
    /// The disk has been asked to take the bytes before this.
    written_back: u64,
    /// The kernel reports a failed write to one sync only, so the outcome of this one must be seen.
    flush: Option<JoinHandle<io::Result<()>>>,
}

impl Appender {
    pub fn new(path: PathBuf, durability: Durability) -> Self {
        Self { path, durability, size: 0, written_back: 0, flush: None }
    }

    fn write_back(&mut self, file: &File) -> io::Result<()> {
        let ready = self.written_back..self.size - self.size % WRITE_BACK_STEP;
        if self.durability == Durability::Unsynced || ready.is_empty() {
            return Ok(());
        }
        self.written_back = ready.end;
        let unflushed = UNFLUSHED_BYTES.fetch_add(ready.end - ready.start, Relaxed);
        // The sync that follows reports whatever the disk could not take.
        if let Err(refusal) = gridwright_sys::start_write_back(file, ready) {
            log::debug!("{} is written back only at its sync: {refusal}", self.path.display());
        }
        if unflushed < FLUSH_STEP || IS_FLUSHING.swap(true, Relaxed) {
            return Ok(());
        }
        UNFLUSHED_BYTES.store(0, Relaxed);
        self.start_flush(file).inspect_err(|_| IS_FLUSHING.store(false, Relaxed))
    }

    fn start_flush(&mut self, file: &File) -> io::Result<()> {
        self.await_flush()?;
        let file = file.try_clone()?;
        let flush = move || {
            let outcome = file.sync_data();
            IS_FLUSHING.store(false, Relaxed);
            outcome
        };
        self.flush = Some(Builder::new().name("gridwright-flush".into()).spawn(flush)?);
        Ok(())
    }

    fn await_flush(&mut self) -> io::Result<()> {
        let died = |_| Err(io::Error::other("the thread that synced it has died"));
        self.flush.take().map_or(Ok(()), |flush| flush.join().unwrap_or_else(died))
    }
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = File::options().append(true).open(&self.path)?;
        file.write_all(bytes)?;
        self.size += bytes.len() as u64;
        self.write_back(&file)?;
        // NFS reports a full disk only when the file is closed, and dropping it would hide that.
        nix::unistd::close(file)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Appender {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.await_flush()
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        if let Err(error) = self.await_flush() {
            log::debug!("{}, which is given up, could not be synced: {error}", self.path.display());
        }
    }
}
