//! Shows whether a file has changed between two moments. An input is read in many calls, which
//! would otherwise give half of one version and half of another.

use serde::{Deserialize, Serialize};

use super::store::Store;
use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Its time of change, or an object's entity tag.
    pub tag: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StampedFile {
    /// It means the same on every node.
    pub path: String,
    pub stamp: Stamp,
}

impl StampedFile {
    /// It fails unless the file still has the `size` that it was listed with.
    pub fn take(store: &Store, path: &str, size: u64) -> Result<Self> {
        let stamp = store.storage.stamp(path).map_err(Error::io("open", path))?;
        let file = Self { path: store.resolve(path)?, stamp };
        if file.stamp.size == size { Ok(file) } else { Err(file.changed()) }
    }

    pub fn check_unchanged(&self, store: &Store) -> Result<()> {
        let now = store.storage.stamp(&self.path).map_err(Error::io("look up", &self.path))?;
        if now == self.stamp { Ok(()) } else { Err(self.changed()) }
    }

    pub fn changed(&self) -> Error {
        Error::input(
            &self.path,
            "it changed while it was read; run again when nothing writes to it",
        )
    }
}
