//! Everything that can go wrong, with where it happened and what to do about it.

use crate::message;
use crate::message::{InIoError, Message};
use crate::remedy::{geometry_settings, remedy_for};
use crate::setting::{NamedSetting, Setting};
use crate::side::Side;
use std::any::Any;
use std::{fmt, io};

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;

/// The result of any engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the engine. Its message is complete: it includes that of its source. It displays
/// with settings as a command line has them.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The storage refused or failed a call.
    Io { action: &'static str, path: String, source: io::Error },
    /// A record cannot be read.
    Record { place: Place, cause: Malformed, excerpt: String, side: Option<Side> },
    /// A value of a record cannot be taken.
    Value { place: Place, problem: Message },
    /// The options are wrong in themselves.
    Usage(Message),
    /// An input's columns or form cannot be decided, or cannot be taken.
    Input { path: String, problem: Message },
    /// A file that gridwright or SpatialHadoop wrote is not as it should be.
    Damaged { path: String, problem: String },
    /// A write named a cell that the plan lacks.
    UnknownCell(i64),
    /// No query would find the shape in that cell.
    OutsideCell { cell: u32, shape: Rect },
    /// The caller's cells leave no home for the shape.
    Gap(Rect),
    /// The output is there already.
    Exists(String),
    /// Every record was set aside.
    NothingPlaced(u64),
    /// The writer lost data earlier, so it cannot go on.
    FailedEarlier(String),
    /// The user stopped the run.
    Interrupted,
    /// A fault in gridwright itself.
    Bug(String),
    /// The index in this directory was replaced or removed after it was opened.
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
    pub fn input(path: &str, problem: impl Into<Message>) -> Self {
        Self::Input { path: path.into(), problem: problem.into() }
    }

    #[doc(hidden)]
    pub fn usage(problem: impl Into<Message>) -> Self {
        Self::Usage(problem.into())
    }

    /// Makes the column settings that it names those of one input of a join.
    #[doc(hidden)]
    pub fn on_side(self, side: Side) -> Self {
        let side = Some(side);
        match self {
            Self::Input { path, problem } => Self::Input { path, problem: problem.on_side(side) },
            Self::Usage(problem) => Self::Usage(problem.on_side(side)),
            Self::Value { place, problem } => Self::Value { place, problem: problem.on_side(side) },
            Self::Record { place, cause, excerpt, .. } => {
                Self::Record { place, cause, excerpt, side }
            }
            other => other,
        }
    }

    /// What is wrong, and which settings would settle it.
    pub fn message(&self) -> Message {
        match self {
            Self::Io { action, path, source } => {
                let inner = source.get_ref().and_then(|it| it.downcast_ref::<InIoError>());
                message![
                    format!("cannot {action} {path}: "),
                    inner.map_or_else(|| source.into(), |it| it.0.clone())
                ]
            }
            Self::Record { place, cause, excerpt, side } => {
                message![
                    format!("{place}: {cause}, in {excerpt:?}. "),
                    remedy_for(*cause).on_side(*side)
                ]
            }
            Self::Usage(problem) => problem.clone(),
            Self::Value { place, problem } => message![place, ": ", problem.clone()],
            Self::Input { path, problem } => message![path, ": ", problem.clone()],
            Self::Damaged { path, problem } => message![path, ": ", problem],
            Self::UnknownCell(id) => {
                format!("unknown cell id {id}: it is not among the cells that the writer was given")
                    .into()
            }
            Self::OutsideCell { cell, shape } => format!(
                "the shape at {shape} does not touch cell {cell}; write it to the cells it touches"
            )
            .into(),
            Self::Gap(shape) => format!(
                "the shape at {shape} lies in a gap between the cells; add a cell that covers it"
            )
            .into(),
            Self::Exists(path) => message![
                path,
                " already exists; choose another output, or pass ",
                Setting::Overwrite,
                " to replace an index"
            ],
            Self::NothingPlaced(records) => {
                let problem = format!("none of the {records} records has a usable geometry");
                message![
                    problem,
                    "; check the columns (",
                    geometry_settings(),
                    ") and ",
                    Setting::Separator
                ]
            }
            Self::FailedEarlier(cause) => {
                message!["the writer failed earlier, so it writes no index: ", cause]
            }
            Self::Interrupted => "interrupted".into(),
            Self::Bug(cause) => message!["internal error, please report it: ", cause],
            Self::Changed(dir) => message![
                dir,
                ": the index changed while it was read; discard any results, and run again"
            ],
        }
    }

    #[doc(hidden)]
    pub fn damaged(path: &str, problem: impl fmt::Display) -> Self {
        Self::Damaged { path: path.into(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn record(place: Place, cause: Malformed, text: &[u8]) -> Self {
        Self::Record { place, cause, excerpt: excerpt(text), side: None }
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

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message().spelled(NamedSetting::as_option))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Io { source, .. } = self { Some(source) } else { None }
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
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    /// A row of a table, counted from 1.
    Row(String, u64),
    /// The row of a GeoPackage that has this key.
    Key(String, i64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(path, line) => write!(f, "{path}, line {line}"),
            Self::Byte(path, offset) => write!(f, "{path}, byte {offset}"),
            Self::Feature(path, number) => write!(f, "{path}, feature {number}"),
            Self::Row(path, number) => write!(f, "{path}, row {number}"),
            Self::Key(path, key) => write!(f, "{path}, the row with the key {key}"),
            Self::Written(number) => write!(f, "record {number} written"),
        }
    }
}
