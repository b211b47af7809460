//! A file, or a part of one, that is to be read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_runtime::error::Result;
use gridwright_storage::reader::Reader;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use crate::framing::{Framing, TextFraming};

/// A file, or the records that start in a range of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileSplit {
    pub path: String,
    pub start: u64,
    pub end: u64,
    pub framing: Framing,
    /// Kept here, since a path that is resolved for a task may have other folders.
    #[serde(default, skip_serializing_if = "FolderValues::is_empty")]
    pub folder_values: FolderValues,
    /// Those in the file's header, if its lines must be arranged to have the columns of the layout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_names: Option<Vec<String>>,
    /// That of a file in UTF-16 that may lack its byte-order mark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub utf16: Option<ByteOrder>,
    #[serde(default, skip_serializing_if = "SplitCrs::is_unset")]
    pub crs: SplitCrs,
    /// Some offsets that are known to start records, if a search for a line end would not do.
    #[serde(skip)]
    pub record_starts: Option<Arc<[u64]>>,
}

/// What a source does about the CRS of its records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SplitCrs {
    /// A geometry that names an SRID must name this one. Zero allows none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub srid: Option<u32>,
    /// It is applied to each record that the policy has admitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reprojection: Option<Reprojection>,
}

impl SplitCrs {
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    pub fn transformer(&self) -> Result<Option<Transformer>> {
        self.reprojection.as_ref().map(Transformer::new).transpose()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ByteOrder {
    LittleEndian,
    BigEndian,
}

/// The values that a file's `key=value` folders give to all its rows.
pub type FolderValues = BTreeMap<String, Option<String>>;

impl FileSplit {
    pub fn new(path: &str, Range { start, end }: Range<u64>, framing: Framing) -> Self {
        Self {
            path: path.into(),
            start,
            end,
            framing,
            folder_values: FolderValues::new(),
            own_names: None,
            utf16: None,
            crs: SplitCrs::default(),
            record_starts: None,
        }
    }

    pub fn size(&self) -> u64 {
        self.end - self.start
    }

    /// The records that start in a part of a split that is divisible.
    pub fn part(&self, start: u64, end: u64) -> Self {
        let later = self.framing.of_later_part().filter(|_| start != self.start);
        Self {
            start: self.cut_from(start),
            end: self.cut_from(end),
            framing: later.unwrap_or_else(|| self.framing.clone()),
            ..self.clone()
        }
    }

    /// The records that start within so many bytes, at or soon after an offset.
    pub fn window(&self, start: u64, length: u64) -> Self {
        let part = self.part(start, self.end);
        Self { end: self.end.min(part.start + length), ..part }
    }

    fn cut_from(&self, offset: u64) -> u64 {
        let Some(starts) = &self.record_starts else { return offset.min(self.end) };
        starts
            .get(starts.partition_point(|&it| it < offset))
            .map_or(self.end, |it| self.end.min(*it))
    }

    pub fn is_divisible(&self) -> bool {
        self.framing.of_later_part().is_some() || self.record_starts.is_some()
    }

    /// Whether its range could be that of a file.
    pub fn is_sound(&self) -> bool {
        self.start <= self.end
            && (self.start > 0 || self.framing.of_later_part().as_ref() != Some(&self.framing))
    }
}

pub const STANDARD_INPUT: &str = "standard input";

/// Who wrote a file's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    User,
    /// Standard input, or a copy of it.
    Pipe,
    /// Here every byte is data, even a byte-order mark or a CR before an LF.
    Index,
}

/// A split whose file is open.
pub struct OpenSplit<'a> {
    pub store: &'a Store,
    pub split: &'a FileSplit,
    /// That of an index is decoded already.
    pub file: Reader,
    pub origin: Origin,
}

/// An input that is no index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserFile {
    pub path: String,
    pub size: u64,
    pub origin: Origin,
    /// The start of its path that the user named. Only the folders after it give columns.
    pub named_path: String,
    /// What the `crs` member of a GeoJSON collection said, if this is a copy of only its features.
    pub crs_member: Option<String>,
}

impl UserFile {
    /// A file that the user named itself.
    pub fn new(path: &str, size: u64, origin: Origin) -> Self {
        Self { path: path.into(), size, origin, named_path: path.into(), crs_member: None }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        if self.origin == Origin::Pipe { STANDARD_INPUT } else { &self.path }
    }
}

impl TextFraming {
    pub fn split(self, path: &str, start: u64, end: u64) -> FileSplit {
        FileSplit::new(path, start..end, Framing::Text(self))
    }
}
