//! What a query is asked of.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_crs::Crs;
use gridwright_geometry::rect::Rect;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_tables::schema::Schema;

use crate::dataset::Dataset;
use crate::first_records::crs_of_index;
use crate::measure::extent_of;
use crate::result::clauses::ParsedClauses;

/// What a query is asked of.
#[derive(Clone, Copy)]
pub enum Searched<'a> {
    Index(&'a Snapshot),
    Input(&'a Store, &'a Dataset),
}

impl<'a> Searched<'a> {
    pub fn store(self) -> &'a Store {
        match self {
            Self::Index(index) => &index.store,
            Self::Input(store, _) => store,
        }
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Index(index) => index.dir(),
            Self::Input(_, input) => &input.name,
        }
    }

    pub fn schema(self) -> Result<&'a Schema> {
        match self {
            Self::Index(index) => index.schema(),
            Self::Input(_, input) => Ok(&input.schema),
        }
    }

    /// What its records are held to as they are read.
    pub(crate) fn admission(self) -> (RecordPolicy, EscapeCheck) {
        match self {
            Self::Index(_) => (RecordPolicy::STORED, EscapeCheck::None),
            Self::Input(_, input) => (input.policy, input.escape_check),
        }
    }

    /// Finding it may take a look at the first records.
    pub(crate) fn crs(self) -> Result<Crs> {
        match self {
            Self::Index(index) if index.files().is_empty() && index.saved_schema().is_none() => {
                Ok(Crs::Unknown)
            }
            Self::Index(index) => crs_of_index(index, index.schema()?),
            Self::Input(_, input) => Ok(input.schema.known_crs()),
        }
    }

    /// The box of its records. Raw input is read only until that `is_enough`.
    pub(crate) fn extent_until(self, is_enough: impl Fn(&Rect) -> bool) -> Result<Option<Rect>> {
        match self {
            Self::Index(index) => Ok(extent_of(index)),
            Self::Input(store, input) => input.extent_until(store, is_enough),
        }
    }

    /// At least the records whose boxes meet any of the windows, each once, with their files' bounds.
    pub(crate) fn files_meeting(self, windows: Option<&[Rect]>) -> Result<Vec<(Rect, Split)>> {
        match (self, windows) {
            (Self::Index(index), None) => index.bounded_splits(None),
            (Self::Index(index), Some(windows)) => index.splits_meeting(windows, &[]),
            (Self::Input(_, input), _) => {
                let window = windows.and_then(|it| Rect::around(it.iter().copied()));
                // An index among the input may have placed its records by other columns.
                let narrowed = |it: &Split| Split {
                    window: window.filter(|_| it.version.is_none()),
                    ..it.clone()
                };
                Ok(input.splits.iter().map(|it| (Rect::PLANE, narrowed(it))).collect())
            }
        }
    }
}

/// What a scan has opened.
pub(crate) enum OpenInput {
    Index(Box<Snapshot>),
    Input(Box<Dataset>),
}

impl OpenInput {
    pub fn searched<'a>(&'a self, store: &'a Store) -> Searched<'a> {
        match self {
            Self::Index(index) => Searched::Index(index),
            Self::Input(input) => Searched::Input(store, input),
        }
    }

    /// SpatialHadoop's index has none, and is printed without.
    pub fn saved_schema(&self) -> Option<&Schema> {
        match self {
            Self::Index(index) => index.saved_schema(),
            Self::Input(input) => Some(&input.schema),
        }
    }

    /// Whether its matches are printed as they are stored.
    pub fn gives_lines(&self, clauses: &ParsedClauses) -> bool {
        !clauses.has_columns() && self.saved_schema().is_none_or(|it| it.as_text().is_ok())
    }

    pub fn report_malformed(&self) {
        if let Self::Input(input) = self {
            report_left_out(&input.name, input.malformed());
        }
    }
}

pub(crate) fn report_left_out(name: &str, malformed: u64) {
    if malformed > 0 {
        log::warn!("{malformed} malformed records of {name:?} are left out");
    }
}
