//! Everything that can go wrong, with where it happened and what to do about it.

use std::any::Any;
use std::{fmt, io};

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;

/// The result of any engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the engine. Its message is complete: it includes that of its source.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The storage refused or failed a call.
    #[error("cannot {action} {path}: {source}")]
    Io { action: &'static str, path: String, source: io::Error },
    /// A record cannot be read.
    #[error("{place}: {cause}, in {excerpt:?}. {}", cause.remedy())]
    Record { place: Place, cause: Malformed, excerpt: String },
    /// The options are wrong in themselves.
    #[error("{0}")]
    Usage(String),
    /// An input's columns or form cannot be decided, or cannot be taken.
    #[error("{path}: {problem}")]
    Input { path: String, problem: String },
    /// A file that gridwright or SpatialHadoop wrote is not as it should be.
    #[error("{path}: {problem}")]
    Damaged { path: String, problem: String },
    /// A write named a cell that the plan lacks.
    #[error("unknown cell id {0}: it is not among the cells that the writer was given")]
    UnknownCell(i64),
    /// No query would find the shape in that cell.
    #[error("the shape at {shape} does not touch cell {cell}; write it to the cells it touches")]
    OutsideCell { cell: u32, shape: Rect },
    /// The caller's cells leave no home for the shape.
    #[error("the shape at {0} lies in a gap between the cells; add a cell that covers it")]
    Gap(Rect),
    /// The output is there already.
    #[error("{0} already exists; choose another output, or pass --overwrite to replace an index")]
    Exists(String),
    /// Every record was set aside.
    #[error(
        "none of the {0} records has a usable geometry; check the columns \
         (--x and --y, --box, --geometry) and --separator"
    )]
    NothingPlaced(u64),
    /// The writer lost data earlier, so it cannot go on.
    #[error("the writer failed earlier, so it writes no index: {0}")]
    FailedEarlier(String),
    /// The user stopped the run.
    #[error("interrupted")]
    Interrupted,
    /// A fault in gridwright itself.
    #[error("internal error, please report it: {0}")]
    Bug(String),
    /// The index in this directory was replaced or removed after it was opened.
    #[error("{0}: the index changed while it was read; discard any results, and run again")]
    Changed(String),
}

impl Error {
    /// Adapts an I/O error, for `map_err`.
    pub fn io(action: &'static str, path: &str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }

    #[doc(hidden)]
    pub fn temporary_file(cause: io::Error) -> Self {
        Self::io("use", "a temporary file in TMPDIR")(cause)
    }

    #[doc(hidden)]
    pub fn input(path: &str, problem: impl fmt::Display) -> Self {
        Self::Input { path: path.into(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn damaged(path: &str, problem: impl fmt::Display) -> Self {
        Self::Damaged { path: path.into(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn record(place: Place, cause: Malformed, text: &[u8]) -> Self {
        Self::Record { place, cause, excerpt: excerpt(text) }
    }

    #[doc(hidden)]
    pub fn is_not_found(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), NotFound | NotADirectory))
    }

    /// Whether the bytes are at fault, and not the storage.
    #[doc(hidden)]
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Io { source, .. } => source.kind() == io::ErrorKind::InvalidData,
            other => matches!(other, Self::Damaged { .. }),
        }
    }

    /// Turns a caught panic into an error.
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Self::Bug(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").into())
    }
}

/// The start of a record, short enough for a message.
pub fn excerpt(text: &[u8]) -> String {
    const LENGTH: usize = 80;
    let start = String::from_utf8_lossy(&text[..text.len().min(LENGTH)]);
    if text.len() > LENGTH { format!("{start}...") } else { start.into_owned() }
}

/// The first few items, with commas between them.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    const MAX_LISTED: usize = 10;
    let mut items: Vec<String> = items.into_iter().take(MAX_LISTED + 1).collect();
    if let Some(beyond) = items.get_mut(MAX_LISTED) {
        *beyond = "more".into();
    }
    items.join(", ")
}

/// Where a record is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A line of a file, counted from 1.
    Line(String, u64),
    /// A byte offset in a file's text, where counting lines would take too long.
    Byte(String, u64),
    /// A feature of a GeoJSON collection, counted from 1.
    Feature(String, u64),
    /// A record given to a writer, counted from 1.
    Written(u64),
    /// A row of a Parquet file or a Shapefile, counted from 1.
    Row(String, u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(path, line) => write!(f, "{path}, line {line}"),
            Self::Byte(path, offset) => write!(f, "{path}, byte {offset}"),
            Self::Feature(path, number) => write!(f, "{path}, feature {number}"),
            Self::Row(path, number) => write!(f, "{path}, row {number}"),
            Self::Written(number) => write!(f, "record {number} written"),
        }
    }
}
