//! Builds files of an index anew, within a compaction that then drops the old ones.

use gridwright_catalog::commit::merge::manifest_of;
use gridwright_catalog::commit::prove;
use gridwright_catalog::log::Delta;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::master::DataFile;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::split_name;
use gridwright_tables::schema::Schema;

use crate::build::local::{MEMORY, tasks_for_threads};
use crate::build::plan::Plan;
use crate::build::settings::{BuildSettings, codec_of, only_cell};

/// Files that are read together, as one small build.
pub(crate) struct OldFiles {
    splits: Vec<Split>,
    /// Those that their records go to.
    cells: Partitioning,
    records: u64,
}

impl OldFiles {
    /// Of one cell, whose records stay in it unless it has `pieces`.
    pub fn of_cell(
        index: &Snapshot,
        files: &[DataFile],
        pieces: Option<&Partitioning>,
    ) -> Result<Self> {
        let records = files.iter().map(|file| file.records).sum();
        Ok(Self {
            splits: files.iter().map(|file| index.split(file, None)).collect::<Result<_>>()?,
            cells: pieces.cloned().unwrap_or_else(|| only_cell(index.sindex(), files[0].cell)),
            records,
        })
    }
}

pub(crate) struct Rewriter<'a> {
    settings: &'a BuildSettings,
    progress: &'a Progress,
    /// How many builds it has run.
    written: usize,
    /// It has the new files, and drops the old.
    pub delta: Delta,
}

impl<'a> Rewriter<'a> {
    pub fn new(settings: &'a BuildSettings, progress: &'a Progress) -> Self {
        Self { settings, progress, written: 0, delta: Delta::default() }
    }

    /// The new files have this `schema`, and the index will have these `cells`.
    pub fn rewrite(
        &mut self,
        index: &Snapshot,
        all: &[OldFiles],
        schema: &Schema,
        cells: &Partitioning,
        transaction: &Transaction,
    ) -> Result<()> {
        let (store, dir, build) = (&index.store, &transaction.files_dir, self.settings);
        let at_once = build.threads.min(all.len()).max(1);
        let mut settings = BuildSettings { reads_back: true, is_addition: true, ..build.clone() };
        (settings.records.policy, settings.records.expected) = (RecordPolicy::STORED, None);
        settings.records.memory = Some(build.records.memory.unwrap_or(MEMORY) / at_once);
        settings.records.compress =
            index.format().codec_for(build.records.compress.or(codec_of(index)))?;
        let write = |&(number, old): &(usize, &OldFiles)| {
            let settings = BuildSettings {
                prefix: format!("{}-{number}", transaction.id),
                ..settings.clone()
            };
            let mut plan = Plan::new(index.format(), schema.clone(), old.cells.clone(), &settings);
            plan.is_staged = transaction.is_staged();
            let threads = build.threads / at_once;
            let mut fragment = plan.run_here(
                store,
                &tasks_for_threads(&old.splits, threads),
                dir,
                threads,
                self.progress,
            )?;
            let read: u64 =
                fragment.receipts.iter().map(|it| it.tally.read - it.tally.skipped).sum();
            if read != old.records || fragment.receipts.iter().any(|it| it.tally.skipped > 0) {
                let name = split_name(&old.splits[0].file.path).1;
                let problem = format!(
                    "the cell of {name} has {read} records, and should have {}",
                    old.records
                );
                return Err(Error::damaged(
                    index.dir(),
                    format!("{problem}; run `gridwright verify`"),
                ));
            }
            fragment.partitioning = None;
            // The builds' tasks are numbered alike.
            fragment.receipts.iter_mut().for_each(|receipt| receipt.tasks.clear());
            Ok(fragment)
        };
        let fragments = parallel::map(at_once, &Vec::from_iter((self.written..).zip(all)), write)?;
        prove(dir, &fragments, &store.list_if_there(dir)?, true)?;
        self.delta.add_files(manifest_of(dir, fragments, Some(cells))?);
        self.delta.dropped.extend(
            all.iter().flat_map(|it| &it.splits).map(|it| (split_name(&it.file.path).1.into(), 0)),
        );
        self.written += all.len();
        Ok(())
    }
}
