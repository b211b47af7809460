//! An executor's side of a build. Its worker runs one task, so that keeps to the worker's thread.

use std::sync::Arc;

use gridwright_core::frontend::{
    Attempt, MapOutput, MapTask, Mapper, ReduceTask, Shuffle, catching_panics, load_shared_plan,
};
use gridwright_core::{Result, Store};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::exception;
use crate::logging;

/// A value of the shuffle, after its reducer.
type Addressed<'py> = (u32, Bound<'py, PyBytes>);

fn here<T>(py: Python, work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    logging::start();
    let outcome = catching_panics(work);
    logging::flush_log(py)?;
    outcome.map_err(|it| exception(py, it))
}

#[pyclass(unsendable, module = "gridwright._native")]
pub struct MapperTask {
    /// It is `None` once it has sent its receipt.
    mapper: Option<Mapper>,
    shuffle: Shuffle,
}

impl MapperTask {
    pub(super) fn new(
        py: Python,
        store: &Store,
        plan: &str,
        task: &str,
        reducers: u32,
    ) -> PyResult<Self> {
        here(py, || {
            let plan = Arc::new(load_shared_plan(store, plan)?);
            let (shuffle, mut mapper) = (Shuffle::new(&plan, reducers), Mapper::new(store, plan)?);
            mapper.add_task(MapTask::from_json(task.as_bytes())?);
            Ok(Self { mapper: Some(mapper), shuffle })
        })
    }
}

#[pymethods]
impl MapperTask {
    /// Some more values, or `None` at the end.
    fn step<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Vec<Addressed<'py>>>> {
        let Some(mut mapper) = self.mapper.take() else { return Ok(None) };
        let (shuffle, mut values) = (&mut self.shuffle, Vec::new());
        let mut emit = |sent: MapOutput| {
            let (head, rest) = sent.encode();
            let value = PyBytes::new(py, &[&head, rest].concat());
            values.extend(shuffle.receivers(&sent).map(|reducer| (reducer, value.clone())));
            Ok(())
        };
        self.mapper = here(py, || match mapper.step(&mut emit)? {
            Some(_) => Ok(Some(mapper)),
            None => mapper.finish(&mut emit).map(|_| None),
        })?;
        Ok(Some(values))
    }
}

/// Gives the name of its attempt.
pub(super) fn reduce(
    store: &Store,
    plan: &str,
    task: ReduceTask,
    values: &Bound<PyAny>,
) -> PyResult<String> {
    let py = values.py();
    let mut attempt = here(py, || Attempt::begin(store, plan, task))?;
    for value in values.try_iter()? {
        let value = value?.cast_into::<PyBytes>()?;
        here(py, || attempt.receive(value.as_bytes()))?;
    }
    here(py, || attempt.finish())
}
