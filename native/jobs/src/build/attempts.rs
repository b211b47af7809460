//! A build whose carrier has no committer, as Spark's RDDs have none.

use gridwright_runtime::error::Result;
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;

use super::Build;
use super::plan::{Plan, ReduceTask};
use super::shuffle::MapOutput;
use crate::attempt_dir::{
    adopt_files, clear_if_job_has_ended, explain_missing_plan, new_attempt_name,
};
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
        let dirs = Vec::from_iter(attempts.iter().map(|it| join(self.staging.scratch(), it)));
        adopt_files(&self.store, &dirs, &self.files_dir())
    }
}

/// One run of a reducer.
pub struct Attempt {
    store: Store,
    plan_path: String,
    name: String,
    writer: GridRecordWriter,
}

pub fn load_shared_plan(store: &Store, path: &str) -> Result<Plan> {
    Plan::load(store, path).map_err(|error| explain_missing_plan(path, error))
}

impl Attempt {
    pub fn begin(store: &Store, plan_path: &str, task: ReduceTask) -> Result<Self> {
        let plan = load_shared_plan(store, plan_path)?;
        let name = new_attempt_name(task.number);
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
        clear_if_job_has_ended(&self.store, &self.plan_path)?;
        closed.map(|_| self.name)
    }
}
