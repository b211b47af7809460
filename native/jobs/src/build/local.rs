//! Runs a build's tasks in this process: each thread maps, and appends its blocks to the files.

use std::sync::Arc;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::split::Split;
use gridwright_catalog::summary::Summary;
use gridwright_partition::router::Router;
use gridwright_records::file_split::FileSplit;
use gridwright_records::plain_copy::PlainCopy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;

use super::Build;
use super::map_task::MapTask;
use super::mapper::Mapper;
use super::plan::Plan;
use super::planning::Planned;
use super::shuffle::MapOutput;
use crate::output::cell_files::CellFiles;

pub(crate) const MEMORY: usize = 256 * MIB;

/// The share of `--memory` for the bins, and after them for the closing of files. The rest is for
/// reading, codecs and the threads themselves.
const BUFFER_SHARE: f64 = 0.75;

/// Small enough that the threads end together, large enough that opening a file costs nothing.
fn task_size(bytes: u64, threads: usize) -> u64 {
    const TASKS_PER_THREAD: u64 = 32;
    (bytes / (TASKS_PER_THREAD * threads as u64))
        .clamp(MIB as u64, 64 * MIB as u64)
        .next_power_of_two()
}

pub(crate) fn tasks_for_threads(splits: &[Split], threads: usize) -> Vec<MapTask> {
    let splits = Split::divide(splits, task_size(Split::total_size(splits), threads));
    MapTask::numbered(splits.into_iter().map(|split| vec![split]).collect())
}

impl Build {
    pub fn run_here(mut self, threads: usize, progress: &Progress) -> Result<Summary> {
        let fragment = self.run_tasks(threads, progress)?;
        progress.check()?;
        self.commit(Some(fragment))
    }

    pub(crate) fn run_tasks(&mut self, threads: usize, progress: &Progress) -> Result<Fragment> {
        // Files bound for a cluster wait until the end, too late to learn that they cannot be written.
        self.store.without_sync().write(&join(self.staging.scratch(), "probe"), b"")?;
        self.transaction.iter_mut().try_for_each(Transaction::write_in_place_if_cheaper)?;
        self.attach_plan()?;
        loop {
            let (store, splits) = self.planned.by_way_of_copies(&self.store);
            progress.expect(self.planned.bytes);
            let tasks = self.planned.with_inputs(tasks_for_threads(&splits, threads));
            match self.planned.plan.run_here(&store, &tasks, &self.files_dir(), threads, progress) {
                Err(Error::Record { .. }) if self.start_again(progress)? => {}
                ended => return ended,
            }
        }
    }
}

impl Planned {
    /// The splits, and a store that gives each copy under the name of its original.
    fn by_way_of_copies(&mut self, store: &Store) -> (Store, Vec<Split>) {
        let (mut store, mut splits) = (store.clone(), self.splits.clone());
        for PlainCopy { file, split } in self.copies.drain(..) {
            store = store.with_stand_in(&split.path, file);
            if let Some(original) = splits.iter_mut().find(|it| it.file.path == split.path) {
                original.file = FileSplit {
                    folder_values: std::mem::take(&mut original.file.folder_values),
                    crs: std::mem::take(&mut original.file.crs),
                    ..split
                };
            }
        }
        (store, splits)
    }
}

impl Plan {
    pub fn run_here(
        &self,
        store: &Store,
        tasks: &[MapTask],
        dir: &str,
        threads: usize,
        progress: &Progress,
    ) -> Result<Fragment> {
        let memory = (self.memory.unwrap_or(MEMORY) as f64 * BUFFER_SHARE) as usize;
        let files = CellFiles::create(store, dir, self.writer().output, memory, threads)?;

        let (plan, threads) = (Arc::new(self.clone()), threads.min(tasks.len()));
        let router = Arc::new(Router::new(&plan.partitioning)?);
        let receive = |sent: MapOutput| match sent {
            MapOutput::Block(block) => files.append(block),
            MapOutput::ColumnTypes(types) => files.widen(types),
            MapOutput::Receipt(receipt) => {
                files.keep(receipt);
                Ok(())
            }
        };
        let mappers = parallel::fold(
            threads,
            tasks.len(),
            || None,
            |slot, task| {
                let mapper = match slot {
                    Some(mapper) => mapper,
                    none => none.insert(Mapper::sharing(
                        store,
                        plan.clone(),
                        router.clone(),
                        memory / threads,
                    )?),
                };
                mapper.add_task(tasks[task].clone());
                while let Some(bytes) = mapper.step(&mut &receive)? {
                    progress.advance(bytes)?;
                }
                Ok(())
            },
        )?;
        let mappers = mappers.into_iter().flatten().collect();
        parallel::map_owned(threads, mappers, |mapper| mapper.finish(&mut &receive))?;

        files.finish(&mut || progress.check())
    }
}
