//! What a front must do to carry the steps of a change.

use gridwright_catalog::split::Split;
use gridwright_runtime::error::Result;

/// One step, as tasks that need no shuffle.
pub struct ClusterStep {
    pub name: &'static str,
    /// The path that every task is given. Other names that start with it are free for the carrier's files.
    pub plan: String,
    /// Each is a line of JSON, which `MapTask` can read for its splits.
    pub tasks: Vec<String>,
    /// Those of all the tasks.
    pub splits: Vec<Split>,
}

pub trait Cluster {
    /// Cells share a task for as long as they have no more than so many bytes together.
    fn task_size(&self) -> Result<u64>;

    /// Has `run_change_task` run for each task, and gives the answer of one attempt of each, in any order.
    fn run(&self, step: ClusterStep) -> Result<Vec<String>>;
}
