//! A split of text.

use gridwright_records::file_split::{Origin, STANDARD_INPUT};
use gridwright_records::framing::TextFraming;

/// A split of text, and who wrote it.
#[derive(Debug, Clone)]
pub(crate) struct TextSplit {
    pub path: String,
    pub start: u64,
    pub end: u64,
    pub framing: TextFraming,
    pub origin: Origin,
}

impl TextSplit {
    /// What messages call it.
    pub fn name(&self) -> &str {
        if self.origin == Origin::Pipe { STANDARD_INPUT } else { &self.path }
    }

    pub fn can_seek(&self) -> bool {
        matches!(self.framing, TextFraming::Lines { .. } | TextFraming::Records { .. })
    }

    /// Whether a byte-order mark and a CR before an LF are decoration.
    pub fn is_foreign(&self) -> bool {
        self.origin != Origin::Index
    }

    /// A line starts at `start` only if the byte before is an LF, so reading begins at that byte.
    pub fn first_byte(&self) -> u64 {
        self.start - u64::from(self.framing == TextFraming::Lines { aligned: false })
    }
}
