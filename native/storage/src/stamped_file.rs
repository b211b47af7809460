//! An input with its stamp. It is read in many calls, which could give parts of two versions.

use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::stamp::Stamp;
use crate::store::Store;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StampedFile {
    /// It means the same on every node.
    pub path: String,
    pub stamp: Stamp,
}

impl StampedFile {
    /// It fails unless the file still has the `size` that it was listed with.
    pub fn take(store: &Store, path: &str, size: u64) -> Result<Self> {
        let stamp = store.stamp(path).map_err(Error::io("open", path))?;
        let file = Self { path: store.resolve(path)?, stamp };
        if file.stamp.size == size { Ok(file) } else { Err(file.changed()) }
    }

    pub fn check_unchanged(&self, store: &Store) -> Result<()> {
        let now = store.stamp(&self.path).map_err(Error::io("look up", &self.path))?;
        if now == self.stamp { Ok(()) } else { Err(self.changed()) }
    }

    pub fn changed(&self) -> Error {
        Error::input(
            &self.path,
            "it changed while it was read; run again when nothing writes to it",
        )
    }
}
