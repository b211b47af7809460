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
