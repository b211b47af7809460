//! From a file to batches.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::batch::BatchSink;
use super::columns::ColumnOptions;
use super::policy::RecordPolicy;
use super::rows::schema::TableSchema;
use super::text::layout::Line;
use super::text::plain_copy::PlainCopy;
use super::{Framing, Schema};
use crate::error::Result;
use crate::geometry::rect::Rect;
use crate::storage::reader::Reader;
use crate::storage::store::Store;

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
    /// Some offsets that are known to start records, if a search for a line end would not do.
    #[serde(skip)]
    pub(crate) record_starts: Option<Arc<[u64]>>,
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
            framing: later.unwrap_or(self.framing),
            ..self.clone()
        }
    }

    /// The records that start within so many bytes, at or soon after an offset.
    pub(crate) fn window(&self, start: u64, length: u64) -> Self {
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
            && (self.start > 0 || self.framing.of_later_part() != Some(self.framing))
    }
}

pub(crate) const STANDARD_INPUT: &str = "standard input";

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

/// What a table's source makes of a row. Text is always given as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecordForm {
    /// All of it, as a `RowRecord`.
    Row,
    /// The same without its other values, which then need not be read.
    Geometry,
    /// Its geometry and its number among the columns, which the sink is given first.
    Numbered,
    /// CSV, with line breaks in quotes.
    #[default]
    Csv,
    /// CSV, where a line break is an error.
    Line,
}

/// Which `\"` stop the reading of text that is taken to double its quotes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum EscapeCheck {
    #[default]
    None,
    /// Those whose record reads better with backslash escapes.
    Conflicts,
    /// For a reader that can look at the whole file, and start again.
    Every,
}

#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// With none, nothing is parsed and nothing is set aside.
    pub schema: Option<&'a Schema>,
    pub policy: RecordPolicy,
    /// Records whose boxes miss it are left out.
    pub window: Option<Rect>,
    /// For a transport that would take a CR for the end of a record.
    pub refuses_returns: bool,
    pub form: RecordForm,
    pub escape_check: EscapeCheck,
}

impl<'a> ReadOptions<'a> {
    /// Every record of an index's file, as it is.
    pub const UNPARSED: Self = Self {
        schema: None,
        policy: RecordPolicy::STORED,
        window: None,
        refuses_returns: false,
        form: RecordForm::Row,
        escape_check: EscapeCheck::None,
    };

    pub fn new(schema: &'a Schema, policy: RecordPolicy) -> Self {
        Self { schema: Some(schema), policy, ..Self::UNPARSED }
    }
}

/// Yields one split's records.
pub trait Source: Send {
    /// Gives some more records to `sink`, perhaps none, and says how many bytes that took. `None`
    /// is the end.
    fn read(&mut self, sink: &mut dyn BatchSink) -> Result<Option<usize>>;

    /// About what share of the split has been read.
    fn progress(&self) -> f32;

    /// Goes on with another part of the same divisible file, which stays open.
    fn move_to(&mut self, part: &FileSplit);

    /// Before the first read: if the split must be decoded, keeps a copy of it in `dir`.
    fn start_copy(&mut self, _dir: &Path) -> Result<()> {
        Ok(())
    }

    /// That copy, after the last read.
    fn take_copy(&mut self) -> Option<PlainCopy> {
        None
    }
}

/// How a format finds the records in a file.
pub trait FileFraming {
    fn open(&self, split: OpenSplit, options: ReadOptions) -> Result<Box<dyn Source>>;

    /// The framing of a range that starts anywhere in the file; `None` if it must be read whole.
    fn of_later_part(&self) -> Option<Framing> {
        None
    }

    /// Whether a file comes as many splits, so that a sample may read only some of them.
    fn is_row_group(&self) -> bool {
        false
    }

    /// About how many bytes a record has, in a file that is divisible.
    fn mean_record_size(&self, _split: OpenSplit, _policy: RecordPolicy) -> Result<u64> {
        Ok(1)
    }

    /// Whether a reader that knows only lines and codecs would find the same records.
    fn suits_line_reader(&self, _path: &str) -> bool {
        false
    }
}

/// An input that is no index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserFile {
    pub path: String,
    pub size: u64,
    pub origin: Origin,
}

impl UserFile {
    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        if self.origin == Origin::Pipe { STANDARD_INPUT } else { &self.path }
    }
}

/// How well a file's start shows what its records are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Empty,
    /// It may be only a header, or a table without rows.
    OneRow,
    Records,
}

/// The start of a user's file.
pub trait InputFile {
    /// What messages call it.
    fn name(&self) -> &str;

    fn content(&self) -> Content;

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema>;

    /// Where its records are, under a schema that came from the input called `decided_by`.
    fn locate(&self, schema: &Schema, options: &ColumnOptions, decided_by: &str)
    -> Result<Located>;
}

#[derive(Default)]
pub struct Located {
    pub splits: Vec<FileSplit>,
    /// The titles and header that stand above the records.
    pub preamble: Vec<Line>,
    /// True if it is known that nothing follows them.
    pub lacks_records: bool,
    /// How many fields the first records of delimited text have, if they agree.
    pub width: Option<usize>,
    /// The file's own columns, if the common ones may have to make room for them.
    pub table: Option<TableSchema>,
}
