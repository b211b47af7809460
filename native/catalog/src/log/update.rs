//! What an append, a delete or a compaction reports.

use std::fmt;

use gridwright_runtime::error::listed;
use gridwright_runtime::setting::{NamedSetting, Setting};

use super::{ChangeKind, Delta};
use crate::names;
use crate::summary::write_counts;

/// The outcome of an append, a delete or a compaction.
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
    /// The rows that a delete has removed, or with `--count`, would remove.
    pub deleted: u64,
    /// The rows that new ones with the same keys have replaced.
    pub replaced: u64,
    /// The malformed records that a delete could not test.
    pub untested: u64,
    /// The files that it wrote.
    pub files_added: usize,
    /// The files that are no longer part of the index.
    pub files_dropped: usize,
    /// The inputs that the index had already, and that were not added again.
    pub passed_over: Vec<String>,
    /// Whether rows have been removed since the index took those inputs, or the id.
    pub has_removed_since: bool,
}

impl Update {
    #[doc(hidden)]
    pub fn of(version: u64, delta: Option<&Delta>) -> Self {
        let Some(delta) = delta else { return Self { version, ..Self::default() } };
        let Delta { indexed, skipped, cleared, kind, removed, .. } = *delta;
        let removed_by = |by: ChangeKind| if kind == by { removed.total() } else { 0 };
        let (files_added, files_dropped) = (
            delta.added().filter(|it| !names::is_checksums(it)).count(),
            delta.dropped.keys().filter(|it| !names::is_checksums(it)).count(),
        );
        Self {
            version,
            is_committed: true,
            indexed,
            skipped,
            cleared,
            deleted: removed_by(ChangeKind::Delete),
            replaced: removed_by(ChangeKind::Correction),
            files_added,
            files_dropped,
            ..Self::default()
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
        if self.has_removed_since {
            let id = NamedSetting::from(Setting::Id).as_option();
            write!(f, "\nrows have been removed since that was loaded; a new {id} loads it again")?;
        }
        if indexed + skipped + self.filtered > 0 {
            writeln!(f)?;
            write_counts(f, *indexed, *skipped, self.filtered)?;
        }
        let counts = [
            (self.deleted, "rows deleted"),
            (self.replaced, "rows replaced"),
            (*cleared, "records that had been set aside are cleared"),
            (self.untested, "malformed records in _skipped cannot be tested, and stay"),
        ];
        for (count, what) in counts.into_iter().filter(|it| it.0 > 0) {
            write!(f, "\n{count} {what}")?;
        }
        Ok(())
    }
}
