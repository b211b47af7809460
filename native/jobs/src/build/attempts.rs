//! A build whose carrier has no committer, as Spark's RDDs have none. Each attempt of a reducer writes in a
//! directory of its own, and the client takes the files of the one attempt whose answer it has got.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;

use super::Build;
use super::plan::{Plan, ReduceTask};
use super::shuffle::MapOutput;
use crate::writer::GridRecordWriter;

impl Build {
    /// Gives its path, which means the same on every node.
    pub fn save_plan(&self) -> Result<String> {
        let path = join(self.staging.scratch(), "plan.json");
        self.store.without_sync().write(&path, &self.planned.plan.to_json()?)?;
        self.store.resolve(&path)
    }

    /// Takes what `Attempt::finish` has given, once for each reducer.
    pub fn adopt(&self, attempts: &[String]) -> Result<()> {
        const MOVED_AT_ONCE: usize = 8;
        let (store, dir, mut moves) = (&self.store, self.files_dir(), Vec::new());
        store.make_lasting_dir(&dir)?;
        for attempt in attempts {
            let own = join(self.staging.scratch(), attempt);
            moves.extend(
                store.list(&own)?.into_iter().map(|it| [&own, &dir].map(|dir| join(dir, &it.name))),
            );
        }
        parallel::map(MOVED_AT_ONCE, &moves, |[from, to]| store.rename(from, to))?;
        store.sync(&dir)
    }
}

/// One run of a reducer.
pub struct Attempt {
    store: Store,
    plan_path: String,
    name: String,
    writer: GridRecordWriter,
}

/// A task's error if the plan is not there says why that may be.
pub fn load_shared_plan(store: &Store, path: &str) -> Result<Plan> {
    Plan::load(store, path).map_err(|error| match error.is_not_found() {
        true => Error::input(path, "this node does not see it; either the job has ended, or the output is on a disk that the nodes do not share"),
        false => error,
    })
}

impl Attempt {
    pub fn begin(store: &Store, plan_path: &str, task: ReduceTask) -> Result<Self> {
        let plan = load_shared_plan(store, plan_path)?;
        let name = format!("attempt-{}-{:016x}", task.number, fastrand::u64(..));
        let (store, dir) =
            (store.limited_to(plan.durability), join(split_name(plan_path).0, &name));
        let writer = GridRecordWriter::create(&store, &dir, plan.reducer(task))?;
        Ok(Self { store, plan_path: plan_path.into(), name, writer })
    }

    /// The values may come in any order.
    pub fn receive(&mut self, value: &[u8]) -> Result<()> {
        self.writer.receive(MapOutput::decode(value)?)
    }

    pub fn finish(self) -> Result<String> {
        let closed = self.writer.close(|| Ok(()));
        // An attempt that outlives its job has made the job's scratch anew, and nobody else would remove that.
        if self.store.status(&self.plan_path)?.is_none() {
            self.store.discard(split_name(&self.plan_path).0);
        }
        closed.map(|_| self.name)
    }
}
