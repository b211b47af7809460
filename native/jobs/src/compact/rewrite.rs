//! Builds files of an index anew, within a compaction that then drops the old ones.

use std::collections::HashMap;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::commit::merge::manifest_of;
use gridwright_catalog::commit::prove;
use gridwright_catalog::log::Delta;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::split_name;
use serde::{Deserialize, Serialize};

use super::choice::{CellRecords, Group};
use crate::build::local::tasks_for_threads;
use crate::build::plan::Plan;
use crate::build::settings::{BuildSettings, codec_of, only_cell};
use crate::steps::step::{Context, Item, Step};
use crate::steps::workers::Workers;

/// Files that are read together, as one small build.
#[derive(Serialize, Deserialize)]
pub(crate) struct OldFiles {
    /// It starts the names of the new files.
    prefix: String,
    records: CellRecords,
    /// Those that their records go to.
    cells: Partitioning,
}

impl Item for OldFiles {
    fn splits(&self) -> Vec<Split> {
        self.records.splits()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rewrite {
    /// That of every build, but for its prefix, its cells and its memory.
    plan: Plan,
}

impl Step for Rewrite {
    const NAME: &str = "compact cells";
    type Item = OldFiles;
    type Outcome = Fragment;

    fn run(&self, old: &OldFiles, context: &Context) -> Result<Fragment> {
        let Context { store, progress, files_dir, memory, threads, .. } = *context;
        let plan = Plan {
            prefix: old.prefix.clone(),
            partitioning: old.cells.clone(),
            memory: Some(memory),
            ..self.plan.clone()
        };
        let tasks = tasks_for_threads(&old.records.splits, threads);
        let mut fragment = plan.run_here(store, &tasks, files_dir, threads, progress)?;
        let read: u64 = fragment.receipts.iter().map(|it| it.tally.read - it.tally.skipped).sum();
        if read != old.records.count || fragment.receipts.iter().any(|it| it.tally.skipped > 0) {
            let (dir, name) = split_name(&old.records.splits[0].file.path);
            let problem = format!(
                "the cell of {name} has {read} records, and should have {}",
                old.records.count
            );
            return Err(Error::damaged(dir, format!("{problem}; run `gridwright verify`")));
        }
        fragment.partitioning = None;
        // The builds' tasks are numbered alike.
        fragment.receipts.iter_mut().for_each(|receipt| receipt.tasks.clear());
        Ok(fragment)
    }
}

pub(crate) struct Rewriter<'a> {
    settings: &'a BuildSettings,
    workers: &'a Workers<'a>,
    /// How many builds it has run.
    written: usize,
    /// It has the new files, and drops the old.
    pub delta: Delta,
}

impl<'a> Rewriter<'a> {
    pub fn new(settings: &'a BuildSettings, workers: &'a Workers) -> Self {
        Self { settings, workers, written: 0, delta: Delta::default() }
    }

    /// A group's records stay in their cell unless it has `pieces`. The index will have these `cells`.
    pub fn rewrite(
        &mut self,
        index: &Snapshot,
        groups: &[Group],
        pieces: &HashMap<u32, Partitioning>,
        cells: &Partitioning,
        transaction: &Transaction,
    ) -> Result<()> {
        let (store, dir) = (&index.store, &transaction.files_dir);
        let mut settings =
            BuildSettings { reads_back: true, is_addition: true, ..self.settings.clone() };
        (settings.records.policy, settings.records.expected) = (RecordPolicy::STORED, None);
        settings.records.compress =
            index.format().codec_for(settings.records.compress.or(codec_of(index)))?;
        let whole = |cell| only_cell(index.sindex(), cell);
        let mut plan = Plan::new(index.format(), index.schema()?.clone(), whole(1), &settings);
        plan.is_staged = transaction.is_staged();
        let old_files = |(number, group): (usize, &Group)| {
            Ok(OldFiles {
                prefix: format!("{}-{number}", transaction.id),
                cells: pieces.get(&group.cell()).cloned().unwrap_or_else(|| whole(group.cell())),
                records: group.records(index)?,
            })
        };
        let all = (self.written..).zip(groups).map(old_files).collect::<Result<Vec<_>>>()?;
        let fragments = self.workers.run_writing_to(Some(dir), &Rewrite { plan }, &all)?;
        prove(dir, &fragments, &store.list_if_there(dir)?, true)?;
        self.delta.add_files(manifest_of(dir, fragments, Some(cells))?);
        self.delta
            .dropped
            .extend(groups.iter().flat_map(|it| &it.files).map(|it| (it.name.clone(), 0)));
        self.written += all.len();
        Ok(())
    }
}
