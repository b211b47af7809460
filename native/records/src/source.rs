//! From a file to batches.

use std::path::Path;

use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;
use serde::{Deserialize, Serialize};

use crate::batch::BatchSink;
use crate::file_split::FileSplit;
use crate::plain_copy::PlainCopy;
use crate::policy::RecordPolicy;

/// What a table's source makes of a row. Text is always given as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecordForm {
    /// All of it, as a `RowRecord`.
    Row,
    /// A `RowRecord` of only its geometry, so that its other columns need not be read.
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
pub struct ReadWith<S, F = ()> {
    /// With none, nothing is parsed and nothing is set aside.
    pub schema: Option<S>,
    pub policy: RecordPolicy,
    /// Records whose boxes miss it are left out.
    pub window: Option<Rect>,
    /// For a transport that would take a CR for the end of a record.
    pub refuses_returns: bool,
    pub form: RecordForm,
    pub escape_check: EscapeCheck,
    /// Records whose values fail it are left out, and counted.
    pub filter: Option<F>,
}

impl<S, F> ReadWith<S, F> {
    /// These options, with a schema of another type, and no filter.
    pub fn with_schema<T, G>(self, schema: Option<T>) -> ReadWith<T, G> {
        let Self { policy, window, refuses_returns, form, escape_check, .. } = self;
        ReadWith { schema, policy, window, refuses_returns, form, escape_check, filter: None }
    }

    /// Every record of an index's file, as it is.
    pub const UNPARSED: Self = Self {
        schema: None,
        policy: RecordPolicy::STORED,
        window: None,
        refuses_returns: false,
        form: RecordForm::Row,
        escape_check: EscapeCheck::None,
        filter: None,
    };

    pub fn new(schema: S, policy: RecordPolicy) -> Self {
        ReadWith { policy, ..ReadWith::<()>::UNPARSED }.with_schema(Some(schema))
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
