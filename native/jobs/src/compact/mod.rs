//! The compaction job: each group of files is built anew, into its cell or that cell's pieces.

pub mod choice;
mod pieces;

use std::collections::HashMap;
use std::time::Duration;

use gridwright_catalog::commit::merge::manifest_of;
use gridwright_catalog::commit::prove;
use gridwright_catalog::log::Delta;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::update::Update;
use gridwright_catalog::master::total_size;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_geometry::rect::Rect;
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::store::Store;

use self::choice::{Group, groups_to_compact};
use self::pieces::split_cell;
use crate::append::codec_of;
use crate::build::local::{MEMORY, tasks_for_threads};
use crate::build::plan::Plan;
use crate::build::settings::BuildSettings;

#[derive(Debug, Clone)]
pub struct CompactSettings {
    pub keep_for: Duration,
    pub block_size: Option<u64>,
    pub build: BuildSettings,
}

pub fn compact(
    store: &Store,
    dir: &str,
    settings: &CompactSettings,
    progress: &Progress,
) -> Result<Update> {
    /// Only another compaction, or a build, makes one start again.
    const TRIES: usize = 5;
    let store = &store.limited_to(settings.build.records.durability);
    for _ in 0..TRIES {
        let index = Snapshot::open_to_change(store, dir)?;
        let compacted =
            Compaction::plan(&index, settings, progress).and_then(|(it, groups)| it.run(groups));
        match compacted.map_err(|error| index.version.explain(store, error)) {
            Err(Error::Changed(_)) => {}
            ended => return ended,
        }
    }
    Err(Error::Changed(dir.into()))
}

struct Compaction<'a> {
    index: &'a Snapshot,
    settings: &'a CompactSettings,
    progress: &'a Progress,
    /// As it was, and as it will be.
    old_cells: Partitioning,
    new_cells: Partitioning,
    /// By the id of each cell that is split.
    pieces: HashMap<u32, Partitioning>,
    /// How many groups have been written.
    written: usize,
    delta: Delta,
}

impl<'a> Compaction<'a> {
    fn plan(
        index: &'a Snapshot,
        settings: &'a CompactSettings,
        progress: &'a Progress,
    ) -> Result<(Self, Vec<Group>)> {
        let old_cells = index.changeable_state()?.partitioning;
        let mut new_cells = Partitioning {
            block_size: settings.block_size.or(old_cells.block_size),
            ..old_cells.clone()
        };
        let (mut groups, mut pieces) =
            (groups_to_compact(index, settings.block_size), HashMap::new());
        for group in groups.iter().filter(|group| group.pieces > 1) {
            let split = split_cell(index, group, &mut new_cells, settings.build.threads, progress)?;
            pieces.extend(split.map(|it| (group.cell(), it)));
        }
        new_cells.check()?;
        groups.retain(|group| group.needs_merging() || pieces.contains_key(&group.cell()));
        let delta = Delta {
            partitioning: Some(new_cells.clone()).filter(|it| *it != old_cells),
            ..Delta::default()
        };
        Ok((
            Self { index, settings, progress, old_cells, new_cells, pieces, written: 0, delta },
            groups,
        ))
    }

    fn run(mut self, groups: Vec<Group>) -> Result<Update> {
        let index = self.index;
        if groups.is_empty() && self.delta.partitioning.is_none() {
            return index.repair();
        }
        if index.saved_schema().is_none() {
            return Err(Error::input(
                index.dir(),
                "its boxes cannot be read from its records, so they cannot be rewritten",
            ));
        }
        let (mut transaction, _) = Transaction::begin(index)?;
        transaction.write_in_place_if_cheaper()?;
        self.progress.expect(groups.iter().map(|group| total_size(&group.files)).sum());
        self.rewrite(index, &groups, &transaction)?;
        loop {
            self.progress.check()?;
            transaction.catch_up_with_changes()?;
            let (state, dropped) = (&transaction.state, &self.delta.dropped);
            if !state.has_all(dropped.keys())
                || self.delta.partitioning.is_some() && state.partitioning != self.old_cells
            {
                return Err(transaction.changed());
            }
            // What appends have added to a cell since it was split must go to its pieces too.
            let late =
                state.history.files.iter().filter(|it| {
                    self.pieces.contains_key(&it.cell) && !dropped.contains_key(&it.name)
                });
            let late = Vec::from_iter(late.cloned());
            if !late.is_empty() {
                let latest = Snapshot::open(&index.store, index.dir())?;
                if !latest.changeable_state()?.has_all(late.iter().map(|file| &file.name)) {
                    return Err(transaction.changed());
                }
                let groups = late
                    .chunk_by(|a, b| a.cell == b.cell)
                    .map(|files| Group { files: files.into(), pieces: 1 });
                self.rewrite(&latest, &Vec::from_iter(groups), &transaction)?;
                continue;
            }
            // What has landed meanwhile is still to be merged.
            self.delta.compacts_all = state.history.version == index.version();
            let until = seconds_since_epoch() + self.settings.keep_for.as_secs();
            self.delta
                .dropped
                .values_mut()
                .for_each(|it| *it = if self.settings.keep_for.is_zero() { 0 } else { until });
            if transaction.try_commit_delta(&self.delta)? {
                return Ok(Update::of(transaction.state.history.version, Some(&self.delta)));
            }
        }
    }

    fn rewrite(
        &mut self,
        index: &Snapshot,
        groups: &[Group],
        transaction: &Transaction,
    ) -> Result<()> {
        let (store, dir, build) = (&index.store, &transaction.files_dir, &self.settings.build);
        let at_once = build.threads.min(groups.len()).max(1);
        let mut settings = build.clone();
        (settings.records.policy, settings.reads_back) = (RecordPolicy::STORED, true);
        settings.records.memory = Some(build.records.memory.unwrap_or(MEMORY) / at_once);
        settings.records.compress =
            index.format().codec_for(build.records.compress.or(codec_of(index)))?;
        let numbered = Vec::from_iter((self.written..).zip(groups));
        let write = |&(number, group): &(usize, &Group)| {
            // The one cell takes every record, whatever its box.
            let whole = || {
                Partitioning::of_cells(
                    index.sindex(),
                    vec![Cell::new(group.cell(), Rect::new(0.0, 0.0, 1.0, 1.0))],
                )
            };
            let cells = self.pieces.get(&group.cell()).cloned().unwrap_or_else(whole);
            let settings = BuildSettings {
                prefix: format!("{}-{number}", transaction.id),
                ..settings.clone()
            };
            let (mut plan, splits) = (
                Plan::new(index.format(), index.schema()?.clone(), cells, &settings),
                group.splits(index)?,
            );
            plan.is_staged = transaction.is_staged();
            let threads = build.threads / at_once;
            let mut fragment = plan.run_here(
                store,
                &tasks_for_threads(&splits, threads),
                dir,
                threads,
                self.progress,
            )?;
            let read: u64 =
                fragment.receipts.iter().map(|it| it.tally.read - it.tally.skipped).sum();
            let listed: u64 = group.files.iter().map(|file| file.records).sum();
            if read != listed {
                let problem =
                    format!("cell {} has {read} records, and should have {listed}", group.cell());
                return Err(Error::damaged(
                    index.dir(),
                    format!("{problem}; run `gridwright verify`"),
                ));
            }
            fragment.partitioning = None;
            // The groups' tasks are numbered alike.
            fragment.receipts.iter_mut().for_each(|receipt| receipt.tasks.clear());
            Ok(fragment)
        };
        let fragments = parallel::map(at_once, &numbered, write)?;
        prove(dir, &fragments, &store.list_if_there(dir)?, true)?;
        self.delta.add_files(manifest_of(dir, fragments, Some(&self.new_cells))?);
        self.delta.dropped.extend(
            groups.iter().flat_map(|group| &group.files).map(|file| (file.name.clone(), 0)),
        );
        self.written += groups.len();
        Ok(())
    }
}
