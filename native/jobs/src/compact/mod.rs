//! The compaction job: each group of files is built anew, into its cell or that cell's pieces.

pub mod choice;
pub(crate) mod pieces;
pub(crate) mod rewrite;

use std::collections::HashMap;
use std::time::Duration;

use gridwright_catalog::log::ChangeKind;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::update::Update;
use gridwright_catalog::master::total_size;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::store::Store;

use self::choice::{Group, groups_to_compact};
use self::pieces::split_cells;
use self::rewrite::Rewriter;
use crate::build::settings::BuildSettings;
use crate::retry::until_unraced;
use crate::steps::cluster::Cluster;
use crate::steps::workers::Workers;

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
    cluster: Option<&dyn Cluster>,
    progress: &Progress,
) -> Result<Update> {
    let store = &store.limited_to(settings.build.records.durability);
    until_unraced(store, dir, progress, |index| {
        let workers = &Workers::new(index, &settings.build, cluster, progress);
        Compaction::plan(index, settings, workers).and_then(|(it, groups)| it.run(groups))
    })
}

struct Compaction<'a> {
    index: &'a Snapshot,
    settings: &'a CompactSettings,
    workers: &'a Workers<'a>,
    /// As it was, and as it will be.
    old_cells: Partitioning,
    new_cells: Partitioning,
    /// By the id of each cell that is split.
    pieces: HashMap<u32, Partitioning>,
    rewriter: Rewriter<'a>,
}

impl<'a> Compaction<'a> {
    fn plan(
        index: &'a Snapshot,
        settings: &'a CompactSettings,
        workers: &'a Workers<'a>,
    ) -> Result<(Self, Vec<Group>)> {
        let old_cells = index.changeable_state()?.partitioning;
        let mut new_cells = Partitioning {
            block_size: settings.block_size.or(old_cells.block_size),
            ..old_cells.clone()
        };
        let mut groups = groups_to_compact(index, settings.block_size);
        let pieces = split_cells(index, &groups, &mut new_cells, workers, settings.build.threads)?;
        new_cells.check()?;
        groups.retain(|group| group.needs_merging() || pieces.contains_key(&group.cell()));
        let mut rewriter = Rewriter::new(&settings.build, workers);
        rewriter.delta.kind = ChangeKind::Compaction;
        rewriter.delta.partitioning = Some(new_cells.clone()).filter(|it| *it != old_cells);
        Ok((Self { index, settings, workers, old_cells, new_cells, pieces, rewriter }, groups))
    }

    fn run(mut self, groups: Vec<Group>) -> Result<Update> {
        let index = self.index;
        if groups.is_empty() && self.rewriter.delta.partitioning.is_none() {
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
        self.workers.progress.expect(groups.iter().map(|group| total_size(&group.files)).sum());
        self.rewrite(index, &groups, &transaction)?;
        self.workers.begin_catching_up();
        loop {
            self.workers.progress.check()?;
            transaction.catch_up_with_changes()?;
            let (state, dropped) = (&transaction.state, &self.rewriter.delta.dropped);
            if !state.has_all(dropped.keys())
                || self.rewriter.delta.partitioning.is_some()
                    && state.partitioning != self.old_cells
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
            self.rewriter.delta.compacts_all = state.history.version == index.version();
            let until = seconds_since_epoch() + self.settings.keep_for.as_secs();
            self.rewriter
                .delta
                .dropped
                .values_mut()
                .for_each(|it| *it = if self.settings.keep_for.is_zero() { 0 } else { until });
            if transaction.try_commit_delta(&self.rewriter.delta)? {
                return Ok(Update::of(
                    transaction.state.history.version,
                    Some(&self.rewriter.delta),
                ));
            }
        }
    }

    fn rewrite(
        &mut self,
        index: &Snapshot,
        groups: &[Group],
        transaction: &Transaction,
    ) -> Result<()> {
        self.rewriter.rewrite(index, groups, &self.pieces, &self.new_cells, transaction)
    }
}
