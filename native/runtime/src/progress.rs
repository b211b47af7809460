//! A run's progress, shared with whoever shows it or stops the run.

use std::io::{self, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::error::{Error, Result};

/// Counts a run's input bytes, and carries the request to stop it.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    interrupted: AtomicBool,
    has_worked: AtomicBool,
}

impl Progress {
    /// Nothing done yet.
    pub const fn new() -> Self {
        Self {
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
            interrupted: AtomicBool::new(false),
            has_worked: AtomicBool::new(false),
        }
    }

    /// The bytes read so far, and about how many there are; 0 while the run is planning.
    pub fn bytes(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// Makes the run end soon with [`Error::Interrupted`], leaving no output.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    /// Fails once the run has been interrupted.
    pub fn check(&self) -> Result<()> {
        // Most calls only read, so the threads do not fight over the flag.
        if !self.has_worked.load(Relaxed) {
            self.has_worked.store(true, Relaxed);
        }
        if self.interrupted.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Whether the run has done a piece of work since this was last asked.
    #[doc(hidden)]
    pub fn has_worked(&self) -> bool {
        self.has_worked.swap(false, Relaxed)
    }

    /// After an interruption, a stream's failure is only its consequence.
    #[doc(hidden)]
    pub fn explain(&self, error: Error) -> Error {
        self.check().err().unwrap_or(error)
    }

    #[doc(hidden)]
    pub fn expect(&self, total: u64) {
        self.total.store(total, Relaxed);
        self.done.store(0, Relaxed);
    }

    #[doc(hidden)]
    pub fn advance(&self, bytes: usize) -> Result<()> {
        self.done.fetch_add(bytes as u64, Relaxed);
        self.check()
    }
}

/// A stream whose calls fail once the run has been interrupted.
pub struct Interruptible<'a, S>(pub S, pub &'a Progress);

impl<S: Read> Read for Interruptible<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

impl<S: Write> Write for Interruptible<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
