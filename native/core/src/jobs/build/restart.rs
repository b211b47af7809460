//! Starts a build again when a task has met a form of text that the first lines did not show.
//!
//! A failed task can tell its job nothing, so it leaves a file in the build's scratch.

use super::Build;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::formats::text::second_look::Suspicion;
use crate::runtime::progress::Progress;
use crate::storage::path::join;
use crate::storage::store::Store;

const PREFIX: &str = "suspicion-";

impl Plan {
    pub(super) fn report(&self, store: &Store, error: &Error) {
        let Some((dir, suspicion)) = self.suspicions_dir.as_ref().zip(Suspicion::of(error)) else {
            return;
        };
        let path = join(dir, &format!("{PREFIX}{:016x}", fastrand::u64(..)));
        let json = serde_json::to_vec(&suspicion).expect("a suspicion has only plain fields");
        if let Err(cause) = store.write(&path, &json) {
            log::warn!("{cause}");
        }
    }
}

impl Build {
    /// Tells a new plan where its tasks report, and whether their files are staged.
    pub(super) fn attach_plan(&mut self) -> Result<()> {
        self.planned.plan.is_staged = self.transaction.as_ref().is_some_and(|it| it.is_staged());
        self.planned.plan.suspicions_dir = Some(self.store.resolve(self.staging.scratch())?);
        Ok(())
    }

    /// After its tasks have failed. If true, it has a new plan, and they are to run again.
    pub(crate) fn start_again(&mut self, progress: &Progress) -> Result<bool> {
        let (store, scratch, mut suspicions) = (&self.store, self.staging.scratch(), Vec::new());
        for entry in store.list(scratch)?.iter().filter(|it| it.name.starts_with(PREFIX)) {
            let path = join(scratch, &entry.name);
            // A task that was killed may have left half of one.
            suspicions.extend(serde_json::from_slice::<Suspicion>(&store.read(&path)?));
            store.remove(&path)?;
        }
        suspicions.sort();
        suspicions.dedup();
        if !self.planned.revise(store, &suspicions, progress)? {
            return Ok(false);
        }
        let Plan { schema, data_format, .. } = &self.planned.plan;
        log::warn!(
            "the first lines were not like the rest; starting again as --format {data_format:?}, with {schema}"
        );
        self.discard_files().map(|()| true)
    }

    /// Makes room for the tasks of a new plan.
    pub(in crate::jobs) fn discard_files(&mut self) -> Result<()> {
        match &mut self.transaction {
            Some(transaction) => transaction.discard_files()?,
            None => self.store.remove(&self.staging.dir())?,
        }
        self.attach_plan()
    }
}
