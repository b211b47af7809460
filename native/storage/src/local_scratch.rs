//! A private directory for a run's temporary files. Its name tells a later run whose it is.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use gridwright_runtime::error::{Error, Result};
use tempfile::TempDir;

use crate::owner::{self, Liveness};

const PREFIX: &str = "gridwright-";

/// Dropping it removes it.
pub struct LocalScratch(TempDir);

impl LocalScratch {
    pub fn new(parent: &Path) -> Result<Self> {
        Self::clear_dead(parent);
        let made = tempfile::Builder::new()
            .prefix(&format!("{PREFIX}{}-", owner::this_process()))
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent);
        made.map(Self)
            .map_err(Error::io("make a temporary directory in", &parent.to_string_lossy()))
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Removes those of this user's runs that have died. A run that needs `parent` reports its faults.
    pub fn clear_dead(parent: &Path) {
        let is_own =
            |it: fs::Metadata| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw();
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let owner = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
            if owner.is_some_and(|it| owner::liveness(it) == Liveness::Dead)
                && entry.metadata().is_ok_and(is_own)
                && let Err(cause) = fs::remove_dir_all(entry.path())
                && cause.kind() != std::io::ErrorKind::NotFound
            {
                log::warn!(
                    "the scratch of a dead run stays in {}: {cause}",
                    entry.path().display()
                );
            }
        }
    }
}
