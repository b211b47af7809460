//! What the start of an input shows.

use gridwright_records::file_split::FileSplit;

use crate::layout::Line;

/// How well a file's start shows what its records are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Empty,
    /// It may be only a header, or a table without rows.
    OneRow,
    Records,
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
}
