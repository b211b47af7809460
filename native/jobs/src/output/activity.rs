//! What the threads that close files tell their writer, and it tells them.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Default)]
pub(crate) struct Activity {
    steps: AtomicU64,
    is_given_up: AtomicBool,
}

impl Activity {
    /// Counts a step of a close, and fails if its file is no longer wanted.
    pub fn note(&self) -> io::Result<()> {
        self.steps.fetch_add(1, Relaxed);
        // A storage that writes files again after a failure does not after a refusal.
        let refusal = || io::Error::new(io::ErrorKind::PermissionDenied, "its writer has given up");
        if self.is_given_up.load(Relaxed) { Err(refusal()) } else { Ok(()) }
    }

    /// The number grows while the closes get anywhere.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    pub fn give_up(&self) {
        self.is_given_up.store(true, Relaxed);
    }
}
