//! What an append, a delete or a compaction reports.

use std::fmt;

use gridwright_runtime::error::listed;
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::{NamedSetting, Setting};

use super::{ChangeKind, Delta};
use crate::names;
use crate::summary::counts_line;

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

impl Update {
    /// What it displays, with the settings that it names kept apart.
    #[doc(hidden)]
    pub fn message(&self) -> Message {
        let Self { version, indexed, skipped, filtered, files_added, files_dropped, .. } = *self;
        let mut lines = vec![Message::from(match self.is_committed {
            true => {
                format!("version {version}: {files_added} files added, {files_dropped} dropped")
            }
            false => format!("nothing to do; the index stays at version {version}"),
        })];
        if let count @ 1.. = self.passed_over.len() {
            let names = listed(self.passed_over.iter().cloned());
            lines.push(
                format!("{count} inputs passed over, which the index holds already: {names}")
                    .into(),
            );
        }
        if self.has_removed_since {
            lines.push(message![
                "rows have been removed since that was loaded; a new ",
                Setting::Id,
                " loads it again"
            ]);
        }
        lines.extend(
            (indexed + skipped + filtered > 0)
                .then(|| counts_line(indexed, skipped, filtered).into()),
        );
        let counts = [
            (self.deleted, "rows deleted"),
            (self.replaced, "rows replaced"),
            (self.cleared, "records that had been set aside are cleared"),
        ];
        lines.extend(
            counts
                .into_iter()
                .filter(|it| it.0 > 0)
                .map(|(count, what)| message![count, " ", what]),
        );
        lines.extend(self.note_on_untested().map(Message::from));
        Message::join(lines, "\n")
    }

    #[doc(hidden)]
    pub fn note_on_untested(&self) -> Option<String> {
        let count = self.untested;
        (count > 0)
            .then(|| format!("{count} malformed records in _skipped cannot be tested, and stay"))
    }
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message().spelled(NamedSetting::as_option))
    }
}
