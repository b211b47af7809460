//! A child of `fork` has only the thread that forked. A lock that another held stays locked for ever, so
//! the child of a process in which the engine was at work refuses all work.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use gridwright_core::{Error, Result};
use pyo3::prelude::*;

static RUNS: AtomicUsize = AtomicUsize::new(0);
static IS_UNSAFE_CHILD: AtomicBool = AtomicBool::new(false);

/// It lives for as long as threads of the engine may.
pub struct AtWork(());

impl AtWork {
    pub fn begin() -> Result<Self> {
        check()?;
        RUNS.fetch_add(1, SeqCst);
        Ok(Self(()))
    }
}

impl Drop for AtWork {
    fn drop(&mut self) {
        RUNS.fetch_sub(1, SeqCst);
    }
}

pub fn check() -> Result<()> {
    let problem = "this process was forked while gridwright was at work, and cannot use it; start it with multiprocessing.get_context(\"spawn\")";
    if IS_UNSAFE_CHILD.load(SeqCst) { Err(Error::usage(problem)) } else { Ok(()) }
}

#[pyfunction]
pub fn after_fork() {
    IS_UNSAFE_CHILD.fetch_or(RUNS.load(SeqCst) > 0, SeqCst);
}
