//! Has each step of a change run as a Spark job.

use std::sync::Arc;

use gridwright_core::Result;
use gridwright_core::frontend::{Cluster, ClusterStep};
use pyo3::prelude::*;

use crate::waiting::call_on_waiting_thread;

/// A function that takes a step's name, plan and tasks, and gives their answers.
pub struct SparkJobs(Arc<Py<PyAny>>);

impl SparkJobs {
    pub fn new(run_step: Py<PyAny>) -> Self {
        Self(run_step.into())
    }
}

impl Cluster for SparkJobs {
    /// Spark's tasks start quickly, so each cell has its own.
    fn task_size(&self) -> Result<u64> {
        Ok(0)
    }

    fn run(&self, ClusterStep { name, plan, tasks, .. }: ClusterStep) -> Result<Vec<String>> {
        let run_step = self.0.clone();
        call_on_waiting_thread(move |py| run_step.call1(py, (name, plan, tasks))?.extract(py))
    }
}
