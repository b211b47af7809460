//! Runs steps, on this process's threads or on a cluster.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::staging::Staging;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;

use super::attempt::{Answer, StepPlan, StepTask, attempt, from_json, to_json};
use super::cluster::{Cluster, ClusterStep};
use super::stash::Stash;
use super::step::{Context, Item, Step};
use crate::attempt_dir::adopt_files;
use crate::build::local::MEMORY;
use crate::build::settings::{BLOCK_SIZE, BuildSettings};
use crate::join::distributed::TASK_MEMORY;

pub(crate) struct Workers<'a> {
    index: &'a Snapshot,
    settings: &'a BuildSettings,
    pub progress: &'a Progress,
    pub stash: Stash,
    cluster: Option<&'a dyn Cluster>,
    /// It is made for the first step on a cluster.
    scratch: OnceCell<Staging>,
    steps: Cell<usize>,
    is_catching_up: Cell<bool>,
}

impl<'a> Workers<'a> {
    pub fn new(
        index: &'a Snapshot,
        settings: &'a BuildSettings,
        cluster: Option<&'a dyn Cluster>,
        progress: &'a Progress,
    ) -> Self {
        Self {
            index,
            settings,
            progress,
            stash: Stash::default(),
            cluster,
            scratch: OnceCell::new(),
            steps: Cell::new(0),
            is_catching_up: Cell::new(false),
        }
    }

    pub fn store(&self) -> &Store {
        &self.index.store
    }

    /// That of one process.
    pub fn memory(&self) -> usize {
        let usual = if self.cluster.is_some() { TASK_MEMORY } else { MEMORY };
        self.settings.records.memory.unwrap_or(usual)
    }

    /// How many items share that.
    pub fn threads(&self) -> usize {
        if self.cluster.is_some() { 1 } else { self.settings.threads }
    }

    /// Enough items to keep all of them busy.
    pub fn most_useful_items(&self) -> usize {
        const ON_A_CLUSTER: usize = 1024;
        const FOR_A_THREAD: usize = 8;
        if self.cluster.is_some() { ON_A_CLUSTER } else { FOR_A_THREAD * self.settings.threads }
    }

    /// From now on the client does small steps itself. A job takes so long to start that a change could
    /// otherwise chase a stream of appends for ever.
    pub fn begin_catching_up(&self) {
        self.is_catching_up.set(true);
    }

    /// Gives an outcome for each item.
    pub fn run<S: Step>(&self, step: &S, items: &[S::Item]) -> Result<Vec<S::Outcome>> {
        self.run_writing_to(None, step, items)
    }

    /// Like `run`. The files that the step writes end up in `files_dir`.
    pub fn run_writing_to<S: Step>(
        &self,
        files_dir: Option<&str>,
        step: &S,
        items: &[S::Item],
    ) -> Result<Vec<S::Outcome>> {
        if let Some(cluster) = self.cluster.filter(|_| !items.is_empty()) {
            return self.run_on(cluster, files_dir, step, items);
        }
        let at_once = self.threads().min(items.len()).max(1);
        let context = &self.context(files_dir.unwrap_or_default(), at_once);
        parallel::map(at_once, items, |item| step.run(item, context))
    }

    /// That of one of so many items that this process works on at once.
    pub fn context<'b>(&'b self, files_dir: &'b str, at_once: usize) -> Context<'b> {
        Context {
            store: self.store(),
            progress: self.progress,
            stash: &self.stash,
            files_dir,
            memory: self.memory() / at_once,
            threads: self.threads() / at_once,
        }
    }

    fn run_on<S: Step>(
        &self,
        cluster: &dyn Cluster,
        files_dir: Option<&str>,
        step: &S,
        items: &[S::Item],
    ) -> Result<Vec<S::Outcome>> {
        let (store, progress, (path, plan)) = (self.store(), self.progress, self.save_plan(step)?);
        let (shares, mut splits) = (share_out(items, cluster.task_size()?), Vec::new());
        let task = |(number, share): (usize, &Range<usize>)| {
            let items = &items[share.clone()];
            let task =
                StepTask { number, splits: items.iter().flat_map(Item::splits).collect(), items };
            to_json(&task).inspect(|_| splits.extend(task.splits))
        };
        let tasks = shares.iter().enumerate().map(task).collect::<Result<Vec<_>>>()?;
        let is_small = items.iter().map(Item::size).sum::<u64>() <= BLOCK_SIZE as u64;
        let answers = match is_small && (S::READS_ONLY_STASHES || self.is_catching_up.get()) {
            true => parallel::map(self.settings.threads.min(CLIENT_THREADS), &tasks, |task| {
                attempt::<S>(store, plan.as_bytes(), task, progress)
            })?,
            false => cluster.run(ClusterStep { name: S::NAME, plan: path, tasks, splits })?,
        };
        let answers = answers.iter().map(|it| from_json::<Answer<S::Outcome>>(it.as_bytes()));
        let mut answers = answers.collect::<Result<Vec<_>>>()?;
        answers.sort_by_key(|it| it.number);
        if !answers.iter().map(|it| it.number).eq(0..shares.len()) {
            let problem = format!("its {} tasks gave {} answers", shares.len(), answers.len());
            let problem =
                format!("it is not changed, since the job to {} failed: {problem}", S::NAME);
            return Err(Error::input(self.index.dir(), format!("{problem}, and not one each")));
        }
        let (mut outcomes, mut attempts) = (Vec::new(), Vec::new());
        for answer in answers {
            outcomes.extend(answer.outcomes?);
            attempts.push(answer.files_dir);
        }
        files_dir.map_or(Ok(()), |dir| adopt_files(store, &attempts, dir)).map(|()| outcomes)
    }

    /// Gives its path and its text.
    fn save_plan<S: Step>(&self, step: &S) -> Result<(String, String)> {
        let scratch = match self.scratch.get() {
            Some(scratch) => scratch,
            None => self.index.make_scratch().map(|made| self.scratch.get_or_init(|| made))?,
        };
        let name = format!("step-{}", self.steps.replace(self.steps.get() + 1));
        let path = join(&self.store().resolve(scratch.scratch())?, &name);
        let (memory, durability) = (self.memory(), self.store().durability);
        let plan = to_json(&StepPlan {
            name: S::NAME.into(),
            path: path.clone(),
            memory,
            durability,
            step,
        })?;
        self.store().without_sync().write(&path, plan.as_bytes()).map(|()| (path, plan))
    }
}

/// Each takes a task's memory, and a cluster's client may have little.
const CLIENT_THREADS: usize = 4;

/// The items of each task: those of a cell, and of further cells while they fit.
fn share_out(items: &[impl Item], task_size: u64) -> Vec<Range<usize>> {
    /// Keeps a task's description short.
    const MOST_ITEMS: usize = 200;
    let (mut shares, mut size) = (Vec::<Range<usize>>::new(), 0);
    for cell in items.chunk_by(|a, b| a.cell().is_some() && a.cell() == b.cell()) {
        let (own, start) =
            (cell.iter().map(Item::size).sum::<u64>(), shares.last().map_or(0, |it| it.end));
        size += own;
        match shares.last_mut().filter(|it| size <= task_size && it.len() < MOST_ITEMS) {
            Some(share) => share.end += cell.len(),
            None => {
                size = own;
                shares.push(start..start + cell.len());
            }
        }
    }
    shares
}
