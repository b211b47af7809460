//! The driver's side of a build or an append.

use gridwright_core::frontend::{Append, Build, MapTask, TaskSizes};
use gridwright_core::{Progress, Result, Sindex, Update};
use pyo3::prelude::*;

use super::shared::{Shared, has_ended};
use super::steps::SparkJobs;
use crate::calls::{UpdateFields, fields_of, report};

pub struct Job {
    /// It is `None` once it is published.
    pub build: Option<Build>,
    pub append: Option<Append>,
    pub output: String,
    pub sizes: TaskSizes,
}

enum Outcome {
    Built,
    Appended(Update),
    /// The index has changed so that the tasks must run again.
    Replanned,
}

impl Job {
    fn build(&mut self) -> Result<&mut Build> {
        self.build.as_mut().ok_or_else(has_ended)
    }

    fn finish(
        &mut self,
        attempts: &[String],
        jobs: &SparkJobs,
        progress: &Progress,
    ) -> Result<Outcome> {
        let mut build = self.build.take().ok_or_else(has_ended)?;
        build.adopt(attempts)?;
        progress.check()?;
        let Some(append) = &self.append else {
            log::info!("wrote {}: {}", self.output, build.finish()?);
            return Ok(Outcome::Built);
        };
        let Some(update) = append.finish(&mut build, jobs, progress)? else {
            self.build = Some(build);
            return Ok(Outcome::Replanned);
        };
        report(&self.output, &update);
        Ok(Outcome::Appended(update))
    }
}

#[pyclass(module = "gridwright._native")]
pub struct ClusterBuild(Shared<Job>);

impl ClusterBuild {
    pub(super) fn new(job: Job) -> Self {
        Self(Shared::new(job))
    }
}

#[pymethods]
impl ClusterBuild {
    /// The path of the plan, the mappers' tasks, and the number of reducers.
    fn tasks(&self, show: &Bound<PyAny>) -> PyResult<(String, Vec<String>, u32)> {
        self.0.with(show, |job, _| {
            let (sizes, build) = (job.sizes, job.build()?);
            let (planned, plan) = (&build.planned, &build.planned.plan);
            let tasks = planned.tasks(&build.store, sizes.for_splits(&planned.splits))?;
            let most = if plan.sindex() == Sindex::Heap { tasks.len() } else { plan.cells().len() };
            // The reducers have equal loads, so a last wave that is not full would leave slots idle.
            let usual = plan.usual_reducers();
            let in_full_waves = u64::from(usual).next_multiple_of(sizes.slots.max(1));
            let reducers = usual.max(in_full_waves.min(most as u64) as u32);
            Ok((build.save_plan()?, tasks.iter().map(MapTask::to_json).collect(), reducers))
        })
    }

    /// After its tasks have failed. If true, it has new ones.
    fn start_again(&self, show: &Bound<PyAny>) -> PyResult<bool> {
        self.0.with(show, |job, progress| job.build()?.start_again(progress))
    }

    /// Gives an append's outcome, nothing of a build's, or `None` if it has new tasks.
    fn finish(
        &self,
        attempts: Vec<String>,
        run_step: Py<PyAny>,
        show: &Bound<PyAny>,
    ) -> PyResult<Option<UpdateFields>> {
        let jobs = SparkJobs::new(run_step);
        match self.0.with(show, move |job, progress| job.finish(&attempts, &jobs, progress))? {
            Outcome::Built => Ok(Some(UpdateFields::new())),
            Outcome::Appended(update) => fields_of(show.py(), update).map(Some),
            Outcome::Replanned => Ok(None),
        }
    }

    /// Removes whatever is not committed.
    fn close(&mut self, py: Python) {
        self.0.close(py);
    }
}
