//! Starts a build again when a task has met a form of text that the first lines did not show.
//!
//! A failed task can tell its job nothing, so it leaves a file in the build's scratch.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_text::whole_file::SuspectRecord;

use super::Build;
use super::plan::Plan;

const PREFIX: &str = "suspect-";

impl Plan {
    pub(crate) fn report(&self, store: &Store, error: &Error) {
        let Some((dir, suspect_record)) = self.suspects_dir.as_ref().zip(SuspectRecord::of(error))
        else {
            return;
        };
        let path = join(dir, &format!("{PREFIX}{:016x}", fastrand::u64(..)));
        let json =
            serde_json::to_vec(&suspect_record).expect("a suspect record has only plain fields");
        if let Err(cause) = store.write(&path, &json) {
            log::warn!("{cause}");
        }
    }
}

impl Build {
    /// Tells a new plan where its tasks report, and whether their files are staged.
    pub(crate) fn attach_plan(&mut self) -> Result<()> {
        self.planned.plan.is_staged = self.transaction.as_ref().is_some_and(|it| it.is_staged());
        self.planned.plan.suspects_dir = Some(self.store.resolve(self.staging.scratch())?);
        Ok(())
    }

    /// After its tasks have failed. If true, it has a new plan, and they are to run again.
    pub fn start_again(&mut self, progress: &Progress) -> Result<bool> {
        let (store, scratch, mut suspect_records) =
            (&self.store, self.staging.scratch(), Vec::new());
        for entry in store.list(scratch)?.iter().filter(|it| it.name.starts_with(PREFIX)) {
            let path = join(scratch, &entry.name);
            // A task that was killed may have left half of one.
            suspect_records.extend(serde_json::from_slice::<SuspectRecord>(&store.read(&path)?));
            store.remove(&path)?;
        }
        suspect_records.sort();
        suspect_records.dedup();
        if !self.planned.revise(store, &suspect_records, progress)? {
            return Ok(false);
        }
        let Plan { schema, data_format, .. } = &self.planned.plan;
        log::warn!(
            "the first records were not like the rest; starting again as --format {data_format:?}, with {schema}"
        );
        self.discard_files().map(|()| true)
    }

    /// Makes room for the tasks of a new plan.
    pub(crate) fn discard_files(&mut self) -> Result<()> {
        match &mut self.transaction {
            Some(transaction) => transaction.discard_files()?,
            None => self.store.remove(&self.staging.dir())?,
        }
        self.attach_plan()
    }
}
