//! What an append or a compaction reports.

use std::fmt;

use gridwright_runtime::error::listed;

use super::Delta;
use crate::names;
use crate::summary::write_counts;

/// The outcome of an append or a compaction.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The version that it made, or else the one that it found.
    pub version: u64,
    /// False if the index had its inputs or its id already, or there was nothing to add or compact.
    pub is_committed: bool,
    /// The new records in cells, each counted once.
    pub indexed: u64,
    /// The new records that were set aside.
    pub skipped: u64,
    /// The records that failed the condition.
    pub filtered: u64,
    /// The records that had been set aside, and were dropped.
    pub cleared: u64,
    /// The files that it wrote.
    pub files_added: usize,
    /// The files that are no longer part of the index.
    pub files_dropped: usize,
    /// The inputs that the index had already, and that were not added again.
    pub passed_over: Vec<String>,
}

impl Update {
    #[doc(hidden)]
    pub fn of(version: u64, delta: Option<&Delta>) -> Self {
        let Some(delta) = delta else { return Self { version, ..Self::default() } };
        let Delta { indexed, skipped, cleared, .. } = *delta;
        let (files_added, files_dropped) =
            (delta.added().filter(|it| !names::is_checksums(it)).count(), delta.dropped.len());
        Self {
            version,
            is_committed: true,
            indexed,
            skipped,
            filtered: 0,
            cleared,
            files_added,
            files_dropped,
            passed_over: Vec::new(),
        }
    }
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, indexed, skipped, cleared, files_added, files_dropped, .. } = self;
        match self.is_committed {
            true => {
                write!(f, "version {version}: {files_added} files added, {files_dropped} dropped")?
            }
            false => write!(f, "nothing to do; the index stays at version {version}")?,
        }
        if !self.passed_over.is_empty() {
            let names = listed(self.passed_over.iter().cloned());
            write!(
                f,
                "\n{} inputs passed over, which the index holds already: {names}",
                self.passed_over.len()
            )?;
        }
        if indexed + skipped + self.filtered > 0 {
            writeln!(f)?;
            write_counts(f, *indexed, *skipped, self.filtered)?;
        }
        if *cleared > 0 {
            write!(f, "\n{cleared} records that had been set aside are cleared")?;
        }
        Ok(())
    }
}
