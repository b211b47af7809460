//! A query as tasks that run anywhere.

use std::sync::atomic::Ordering::Relaxed;

use gridwright_catalog::split::Split;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use super::rows::{RowPlan, RowRun};
use super::task::{PrintLines, ScanTask, Scanner};
use crate::result::Deliver;
use crate::result::limit::Limit;
use crate::result::plan::LeftOut;

/// Everything that a task must know, besides its splits.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DistributedQuery {
    /// The work on one split, which is the same on all. `None` if there is none.
    pattern: Option<ScanTask>,
    /// `None` if it gives lines of text as they are stored.
    pub rows: Option<RowPlan>,
}

type Tick<'a> = &'a (dyn Fn() -> Result<()> + Sync);

impl DistributedQuery {
    /// It also gives the splits to share out, with paths that mean the same on every node.
    pub fn new(
        store: &Store,
        tasks: &[ScanTask],
        rows: Option<RowPlan>,
    ) -> Result<(Self, Vec<Split>)> {
        let splits = tasks.iter().flat_map(ScanTask::splits).map(|it| it.resolved(store));
        Ok((Self { pattern: tasks.first().cloned(), rows }, splits.collect::<Result<_>>()?))
    }

    /// Gives the number of malformed records that it has left out.
    fn run(
        &self,
        store: &Store,
        splits: &[Split],
        tick: Tick,
        mut step: impl FnMut(&mut Scanner) -> Result<bool>,
    ) -> Result<u64> {
        let Some(pattern) = &self.pattern else { return Ok(0) };
        // The nearest records were found while planning, and have no split.
        let tasks = splits
            .iter()
            .map(|split| pattern.on(split))
            .chain(pattern.splits().is_empty().then(|| pattern.clone()));
        let mut malformed = 0;
        for task in tasks {
            let mut scanner = task.start(store)?;
            while step(&mut scanner)? {
                tick()?;
            }
            malformed += scanner.malformed();
        }
        Ok(malformed)
    }

    pub fn print_lines(
        &self,
        store: &Store,
        splits: &[Split],
        print: PrintLines,
        tick: Tick,
    ) -> Result<u64> {
        let mut lines = ByteList::default();
        self.run(store, splits, tick, |scanner| scanner.print_lines(&mut lines, print))
    }

    pub fn gather(
        &self,
        plan: &RowPlan,
        store: &Store,
        splits: &[Split],
        deliver: Deliver,
        tick: Tick,
    ) -> Result<u64> {
        let (inputs, left_out) = (&[plan.input(store, splits)], &LeftOut::default());
        let run = RowRun { plan, inputs, limit: &Limit::new(None), left_out, deliver };
        let mut state = run.start()?;
        Ok(self.run(store, splits, tick, |scanner| run.step(&mut state, scanner))?
            + left_out.malformed[0].load(Relaxed))
    }
}
