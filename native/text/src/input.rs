//! What the start of an input shows.

use gridwright_records::file_split::FileSplit;
use serde::{Deserialize, Serialize};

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
    /// How many columns the fullest of them has.
    pub widest: usize,
    /// A row of totals lies further from the origin than this.
    pub totals_beyond: Option<f64>,
    /// If nothing in the file names its two columns of numbers.
    pub unnamed_point: Option<UnnamedPoint>,
    /// What the `crs` member of a GeoJSON collection says.
    pub crs_member: Option<String>,
    /// The first that its first geometries name.
    pub srid: Option<u32>,
}

/// Two columns of numbers in a file without a header, by its first records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnnamedPoint {
    pub columns: [usize; 2],
    /// Whether other columns stand both before and after them.
    pub is_in_middle: bool,
    pub has_fractions: bool,
    /// What messages call the file, and the line and the start of its first record.
    pub first_record: (String, u64, String),
}
