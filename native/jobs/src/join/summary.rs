//! What a join did.

use std::fmt;
use std::sync::atomic::AtomicU64;

use crate::result::plan::LeftOut;

/// The counts of a join.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JoinSummary {
    /// The rows of the result, before any are grouped.
    pub rows: u64,
    /// How many of those are left records without a partner.
    pub unmatched: u64,
    /// The records with no geometry, on the left and on the right.
    pub without_geometry: [u64; 2],
    /// The malformed records that were left out, on the left and on the right.
    pub malformed: [u64; 2],
    /// The groups of the result, if it has some.
    pub groups: Option<u64>,
}

const COUNTERS: [&str; 6] = [
    "ROWS",
    "ROWS_UNMATCHED",
    "LEFT_WITHOUT_GEOMETRY",
    "RIGHT_WITHOUT_GEOMETRY",
    "LEFT_MALFORMED",
    "RIGHT_MALFORMED",
];

impl JoinSummary {
    fn counts(&mut self) -> impl Iterator<Item = &mut u64> {
        let by_side = self.without_geometry.iter_mut().chain(&mut self.malformed);
        [&mut self.rows, &mut self.unmatched].into_iter().chain(by_side)
    }

    pub(crate) fn absorb(&mut self, mut other: Self) {
        self.counts().zip(other.counts()).for_each(|(own, theirs)| *own += *theirs);
    }

    pub(crate) fn with_groups((summary, groups): (Self, Option<u64>)) -> Self {
        Self { groups, ..summary }
    }

    /// Without the rows that were paired, but not delivered.
    pub(crate) fn without(mut self, LeftOut { malformed, filtered }: LeftOut) -> Self {
        let [rows, unmatched] = filtered.map(AtomicU64::into_inner);
        (self.rows, self.unmatched) = (self.rows - rows, self.unmatched - unmatched);
        for (malformed, rows) in self.malformed.iter_mut().zip(malformed.map(AtomicU64::into_inner))
        {
            *malformed += rows;
            self.rows -= rows;
        }
        Self { unmatched: self.unmatched.min(self.rows), ..self }
    }

    /// What a task adds to its job's counters.
    #[doc(hidden)]
    pub fn counters(mut self) -> Vec<(&'static str, u64)> {
        COUNTERS.into_iter().zip(self.counts().map(|count| *count)).collect()
    }

    #[doc(hidden)]
    pub fn from_counters<E>(counter: impl Fn(&str) -> Result<u64, E>) -> Result<Self, E> {
        let mut summary = Self::default();
        for (count, name) in summary.counts().zip(COUNTERS) {
            *count = counter(name)?;
        }
        Ok(summary)
    }
}

impl fmt::Display for JoinSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} pairs", self.rows - self.unmatched)?;
        if self.unmatched > 0 {
            write!(f, ", and {} left records without a match", self.unmatched)?;
        }
        self.groups.map_or(Ok(()), |groups| write!(f, ", in {groups} groups"))?;
        let causes =
            [("no geometry", self.without_geometry), ("malformed, left out", self.malformed)];
        let mut met = causes.iter().filter(|(_, counts)| *counts != [0; 2]);
        met.try_for_each(|(cause, [left, right])| {
            write!(f, "\n{cause}: {left} on the left, {right} on the right")
        })
    }
}

impl std::iter::Sum for JoinSummary {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.for_each(|part| all.absorb(part));
        all
    }
}
