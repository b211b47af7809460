//! A Spark application's storage, on its driver or on an executor, and the calls that begin a job or a task.

use std::collections::HashMap;

use gridwright_core::frontend::{
    Append, AppendPlan, Build, ReduceTask, Staging, StreamedJob, StreamedJoin, TaskSizes, compact,
    delete, join, run_change_task,
};
use gridwright_core::{AppendOptions, CompactOptions, DeleteOptions, Error, IndexOptions, Store};
use gridwright_hdfs::FileSystems;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::builds::{ClusterBuild, Job};
use super::joins::ClusterJoin;
use super::scratch::Scratch;
use super::shared::Shared;
use super::steps::SparkJobs;
use super::tasks::{self, MapperTask};
use crate::calls::{Question, UpdateFields, change, fields_of, question, report, run_job};
use crate::errors::exception;
use crate::options::{Keywords, parse};
use crate::rows::Rows;
use crate::table::NamedInputs;

#[pyclass(frozen, module = "gridwright._native")]
pub struct Application {
    store: Store,
    sizes: TaskSizes,
}

#[pymethods]
impl Application {
    /// From its Hadoop configuration, the most bytes that a task is to read, and how many can run at once.
    #[new]
    fn new(settings: HashMap<String, String>, most_bytes: u64, slots: u64) -> Self {
        Self {
            store: Store::new(FileSystems::of_application(settings)),
            sizes: TaskSizes { most_bytes, slots },
        }
    }

    /// A new one in `dir`. What dead processes have left there goes.
    fn scratch(&self, dir: String, show: &Bound<PyAny>) -> PyResult<Scratch> {
        let store = self.store.without_sync();
        run_job(show, move |_| {
            let staging = Staging::of_results(&store, &join(&dir, "spark-rows"))?;
            Ok(Scratch { path: store.resolve(staging.scratch())?, staging: Shared::new(staging) })
        })
    }

    fn plan_build(
        &self,
        paths: Vec<String>,
        named: NamedInputs,
        output: String,
        keywords: Keywords,
        show: &Bound<PyAny>,
    ) -> PyResult<ClusterBuild> {
        let settings = parse::<IndexOptions>(show.py(), &[], &keywords)?.settings();
        let (store, sizes) = (named.added_to(self.store.clone()), self.sizes);
        run_job(show, move |progress| {
            let build = Some(Build::begin(&store, &paths, &output, &settings, progress)?);
            Ok(ClusterBuild::new(Job { build, append: None, output, sizes }))
        })
    }

    /// Gives its build, or the fields of an `Update` if there is nothing to build.
    fn plan_append(
        &self,
        paths: Vec<String>,
        named: NamedInputs,
        output: String,
        keywords: Keywords,
        show: &Bound<PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let (py, settings) =
            (show.py(), parse::<AppendOptions>(show.py(), &[], &keywords)?.settings());
        let (store, dir) = (named.added_to(self.store.clone()), output.clone());
        let (plan, append) = run_job(show, move |progress| {
            let mut append = Append::open(&store, &dir, settings)?;
            Ok((append.plan(&store, &paths, progress)?, append))
        })?;
        match plan {
            AppendPlan::ToRun(build) => ClusterBuild::new(Job {
                build: Some(*build),
                append: Some(append),
                output,
                sizes: self.sizes,
            })
            .into_py_any(py),
            AppendPlan::Done(update) => {
                report(&output, &update);
                crate::logging::flush_log(py)?;
                fields_of(py, update)?.into_py_any(py)
            }
        }
    }

    fn compact(
        &self,
        dir: String,
        keywords: Keywords,
        run_step: Py<PyAny>,
        show: &Bound<PyAny>,
    ) -> PyResult<UpdateFields> {
        let settings = parse::<CompactOptions>(show.py(), &[], &keywords)?.settings();
        let (store, jobs) = (self.store.clone(), SparkJobs::new(run_step));
        change(dir, show, move |dir, progress| {
            compact(&store, dir, &settings, Some(&jobs), progress)
        })
    }

    fn delete(
        &self,
        named: NamedInputs,
        dir: String,
        keywords: Keywords,
        run_step: Py<PyAny>,
        show: &Bound<PyAny>,
    ) -> PyResult<UpdateFields> {
        let settings = parse::<DeleteOptions>(show.py(), &[], &keywords)?.settings();
        let (store, jobs) = (named.added_to(self.store.clone()), SparkJobs::new(run_step));
        change(dir, show, move |dir, progress| {
            delete(&store, dir, &settings, Some(&jobs), progress)
        })
    }

    /// Gives the task's answer.
    fn run_change_task(&self, plan: String, task: String, show: &Bound<PyAny>) -> PyResult<String> {
        let store = self.store.clone();
        run_job(show, move |progress| run_change_task(&store, &plan, &task, progress))
    }

    /// Gives a query's plan and tasks, or with two paths a join.
    fn plan_question(
        &self,
        paths: Vec<String>,
        named: NamedInputs,
        keywords: Keywords,
        show: &Bound<PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let (py, sizes) = (show.py(), self.sizes);
        let (question, options) =
            question(py, &paths, &named.added_to(self.store.clone()), &keywords)?;
        options.destination(None).map_err(|it: Error| exception(py, it))?;
        match question {
            Question::Scan(scan) => {
                let job =
                    run_job(show, move |progress| StreamedJob::of_query(&scan, sizes, progress))?;
                (job.plan, job.tasks).into_py_any(py)
            }
            Question::Join(join) => {
                let join = run_job(show, move |_| StreamedJoin::begin(&join))?;
                ClusterJoin { needs_builds: join.needs_builds(), join: Shared::new(join), sizes }
                    .into_py_any(py)
            }
        }
    }

    /// Those of one task of a query or a join.
    fn rows(&self, plan: String, task: String, show: &Bound<PyAny>) -> PyResult<Rows> {
        let store = self.store.clone();
        let batches = run_job(show, move |_| StreamedJob::batches(&store, &plan, &task))?;
        Ok(Rows::new(batches, NamedInputs::default(), false))
    }

    fn mapper(&self, py: Python, plan: &str, task: &str, reducers: u32) -> PyResult<MapperTask> {
        MapperTask::new(py, &self.store, plan, task, reducers)
    }

    /// Gives the name of its attempt.
    fn reduce(
        &self,
        plan: &str,
        number: u32,
        count: u32,
        values: &Bound<PyAny>,
    ) -> PyResult<String> {
        tasks::reduce(&self.store, plan, ReduceTask { number, count }, values)
    }
}
