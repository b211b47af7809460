//! Ends a run once it has given enough rows.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;

pub(crate) struct Limit {
    most: u64,
    offered: AtomicU64,
    /// A delivery that failed must not pass for one that reached the limit.
    failure: Mutex<Option<Error>>,
}

impl Limit {
    pub fn new(most: Option<u64>) -> Self {
        Self {
            most: most.unwrap_or(u64::MAX),
            offered: AtomicU64::new(0),
            failure: Mutex::new(None),
        }
    }

    /// Lets `deliver` have as many of these rows as are still wanted. It fails once none are, which
    /// stops the threads.
    pub fn pass(&self, rows: usize, deliver: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let left = self.most.saturating_sub(self.offered.fetch_add(rows as u64, Relaxed));
        if let count @ 1.. = left.min(rows as u64) as usize
            && let Err(error) = deliver(count)
        {
            lock(&self.failure).get_or_insert(error);
            return Err(Error::Interrupted);
        }
        if left > rows as u64 { Ok(()) } else { Err(Error::Interrupted) }
    }

    pub fn most(&self) -> Option<u64> {
        Some(self.most).filter(|&it| it < u64::MAX)
    }

    pub fn rows(&self) -> u64 {
        self.offered.load(Relaxed).min(self.most)
    }

    /// What the run came to: `None` if the limit ended it.
    pub fn settle<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match (lock(&self.failure).take(), outcome) {
            (Some(failure), _) => Err(failure),
            (None, Err(Error::Interrupted)) if self.rows() == self.most => Ok(None),
            (None, outcome) => outcome.map(Some),
        }
    }
}
