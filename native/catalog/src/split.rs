//! The unit of reading: a part of a file, and what must be known to read each of its records once.

use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::formats::is_row_group;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use crate::checked_file::{FileCheck, open_checked};
use crate::replicas::ReplicaRule;
use crate::version::Version;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Split {
    #[serde(flatten)]
    pub file: FileSplit,
    #[serde(rename = "source")]
    pub kind: SplitKind,
    /// That of the index which the file is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// What an index's file is held to as it is read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<FileCheck>,
    /// In an index's file, only the records whose boxes meet this are read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Rect>,
    /// Those whose boxes meet one of these windows have been read already.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Rect>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SplitKind {
    /// A user's file.
    Raw,
    /// A copy of standard input.
    Piped,
    /// An index's data file, with the rule that drops its replicas.
    Stored(Option<ReplicaRule>),
    /// A data file that is read with a new geometry. Its replicas were placed by the old one, so
    /// the old schema must find them.
    Reread(Option<ReplicaRule>, Box<Schema>),
    /// Records that an index has set aside, and that stay so.
    Skipped,
}

impl Split {
    /// Small enough that the threads share even one file.
    pub const SIZE_FOR_THREADS: u64 = 2 * MIB as u64;

    pub fn new(file: FileSplit, kind: SplitKind, version: Option<Version>) -> Self {
        Self { file, kind, version, check: None, window: None, seen: Vec::new() }
    }

    fn part(&self, start: u64, end: u64) -> Self {
        Self { file: self.file.part(start, end), ..self.clone() }
    }

    pub fn total_size(splits: &[Self]) -> u64 {
        splits.iter().map(|split| split.file.size()).sum()
    }

    /// The file and offset that a task with these splits should run near: the middle of the largest.
    pub fn anchor(splits: &[Self]) -> Option<(&str, u64)> {
        let FileSplit { path, start, end, .. } =
            &splits.iter().max_by_key(|it| it.file.size())?.file;
        Some((path, start.midpoint(*end)))
    }

    /// Cuts those that are divisible at multiples of `size`, where HDFS has its block boundaries too.
    pub fn divide(splits: &[Self], size: u64) -> Vec<Self> {
        let (mut parts, size) = (Vec::new(), size.max(1));
        for split in splits {
            if !split.file.is_divisible() {
                parts.push(split.clone());
                continue;
            }
            let mut start = split.file.start;
            while start < split.file.end {
                let end = (start / size + 1).saturating_mul(size);
                parts.extend(Some(split.part(start, end)).filter(|part| part.file.size() > 0));
                start = end;
            }
        }
        parts
    }

    /// Parts that so many threads can share. Those of an index's Parquet file each read its footer,
    /// so it is cut only while there are too few.
    pub fn for_threads(splits: &[Self], threads: usize) -> Vec<Self> {
        const PARTS_PER_THREAD: u64 = 2;
        let wanted = if threads > 1 { threads as u64 * PARTS_PER_THREAD } else { 1 };
        let size = (Self::total_size(splits) / wanted).max(2 * Self::SIZE_FOR_THREADS);
        let parts = |split: Self| {
            let is_cut = split.version.is_some() && is_row_group(&split.file);
            let (count, FileSplit { start, end, .. }) =
                (if is_cut { split.file.size() / size } else { 0 }, &split.file);
            let edge = |part: u64| {
                if part == count { *end } else { start + part * (split.file.size() / count) }
            };
            if count < 2 {
                vec![split]
            } else {
                (0..count).map(|part| split.part(edge(part), edge(part + 1))).collect()
            }
        };
        Self::divide(splits, Self::SIZE_FOR_THREADS).into_iter().flat_map(parts).collect()
    }

    /// This split, with paths that hold on every node.
    pub fn resolved(&self, store: &Store) -> Result<Self> {
        let mut split = self.clone();
        split.file.path = store.resolve(&self.file.path).map_err(|it| self.explain(store, it))?;
        split.version = self.version.as_ref().map(|version| version.resolved(store)).transpose()?;
        Ok(split)
    }

    pub fn explain(&self, store: &Store, error: Error) -> Error {
        match &self.version {
            Some(version) => version.explain(store, error),
            None => error,
        }
    }

    pub fn check_version(&self, store: &Store) -> Result<()> {
        self.version.as_ref().map_or(Ok(()), |version| version.check(store))
    }

    pub fn open_file<'a>(&'a self, store: &'a Store) -> Result<OpenSplit<'a>> {
        let path = &self.file.path;
        let file = match self.version.as_ref().filter(|_| !store.has_stand_in(path)) {
            Some(version) => open_checked(store, version, path, self.check.as_ref())?,
            // A stand-in was decoded and checked as it was made.
            None => store.open(path)?,
        };
        let origin = match self.kind {
            SplitKind::Raw => Origin::User,
            SplitKind::Piped => Origin::Pipe,
            _ => Origin::Index,
        };
        Ok(OpenSplit { store, split: &self.file, file, origin })
    }
}
