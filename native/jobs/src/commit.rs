//! The commit of a job or a writer. It refuses what `verify` would reject.

use std::collections::HashSet;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::commit::merge::manifest_of;
use gridwright_catalog::commit::replica_balance::ReplicaBalances;
use gridwright_catalog::commit::{mark_success, merge_saved};
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::summary::Summary;
use gridwright_partition::cut_tree::CutTree;
use gridwright_partition::partitioning::Partitioning;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::store::Store;

use crate::verify::verify_cells;

/// Finishes the index that our job's tasks left in `dir`.
pub fn commit(store: &Store, dir: &str) -> Result<Summary> {
    commit_users_job(store, dir, None)
}

/// Commits a user's job, whose committer has the cells.
pub(crate) fn commit_users_job(
    store: &Store,
    dir: &str,
    partitioning: Option<&Partitioning>,
) -> Result<Summary> {
    let check = ReplicaCheck { store, dir, partitioning, has_every_cell: true };
    let summary = merge_saved(store, dir, partitioning, &|it| check.find_missing(it))?;
    mark_success(store, dir).map(|()| summary)
}

/// Commits without `_SUCCESS`, where Hadoop moves the files one by one and then writes its own.
pub fn commit_unmarked(store: &Store, dir: &str) -> Result<Summary> {
    let check = ReplicaCheck { store, dir, partitioning: None, has_every_cell: true };
    merge_saved(store, dir, None, &|it| check.find_missing(it))
}

pub(crate) struct ReplicaCheck<'a> {
    pub store: &'a Store,
    pub dir: &'a str,
    pub partitioning: Option<&'a Partitioning>,
    /// False if other writers may have the cells in which these fragments have no file.
    pub has_every_cell: bool,
}

impl ReplicaCheck<'_> {
    /// Describes a replica that is missing. It fails if two cells would own one record.
    pub fn find_missing(&self, fragments: &[Fragment]) -> Result<Option<String>> {
        let files = || fragments.iter().flat_map(|fragment| &fragment.files);
        let written: HashSet<u32> = files().filter_map(|file| file.destination.cell()).collect();
        let balances = ReplicaBalances::sum(fragments.iter().map(|it| &it.replicas));
        let missing =
            balances.missing_replica(|cell| self.has_every_cell || written.contains(&cell));
        let replicates = fragments.iter().any(|fragment| fragment.sindex.replicates());
        if missing.is_some() || !replicates || files().all(|file| file.region.is_none()) {
            return Ok(missing);
        }
        // When a record was written, the regions that others would add were not known.
        let index = Snapshot::unpublished(
            self.store,
            self.dir,
            manifest_of(self.dir, fragments.into(), self.partitioning)?,
        )?;
        let (ids, regions) = index.cell_regions();
        if let Some((a, b)) = CutTree::new(regions.clone()).first_overlap() {
            let [a, b] = [a, b].map(|at| format!("cell {} ({})", ids[at], regions[at].edges()));
            let remedy =
                "the outer cells reach outwards without end, so give all the cells in advance";
            return Err(Error::input(
                self.dir,
                format!("{a} and {b} overlap, so both could own a record; {remedy}"),
            ));
        }
        let added = Vec::from_iter(files().filter_map(|file| file.region));

        let crosses_an_edge =
            files().filter(|file| file.destination.cell().is_some()).any(|file| {
                match file.region {
                    Some(own) => !own.holds(&file.contents),
                    None => added.iter().any(|region| region.touches(&file.contents)),
                }
            });
        if !crosses_an_edge || index.saved_schema().is_none() {
            return Ok(None);
        }
        let problem = verify_cells(&index, self.has_every_cell)?.into_iter().next();
        Ok(problem.map(|it| format!("{it}; write each record to every region that it touches")))
    }
}
