//! What a query is asked of.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_tables::schema::Schema;

use crate::dataset::Dataset;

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

    pub fn report_malformed(&self) {
        if let Self::Input(input) = self
            && input.malformed() > 0
        {
            log::warn!("{} malformed records of {:?} are left out", input.malformed(), input.name);
        }
    }
}
