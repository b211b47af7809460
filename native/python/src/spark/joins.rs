//! The driver's side of a join.

use gridwright_core::frontend::{StreamedJoin, TaskSizes};
use pyo3::prelude::*;

use super::builds::{ClusterBuild, Job};
use super::shared::Shared;

#[pyclass(frozen, module = "gridwright._native")]
pub struct ClusterJoin {
    pub(super) join: Shared<StreamedJoin>,
    pub(super) sizes: TaskSizes,
    /// Whether a side must first be made into an index.
    #[pyo3(get)]
    pub(super) needs_builds: bool,
}

#[pymethods]
impl ClusterJoin {
    fn next_build(&self, scratch: String, show: &Bound<PyAny>) -> PyResult<Option<ClusterBuild>> {
        let build = self.join.with(show, move |join, _| join.next_build(&scratch))?;
        let (output, sizes) = ("a temporary index".into(), self.sizes);
        Ok(build.is_some().then(|| ClusterBuild::new(Job { build, append: None, output, sizes })))
    }

    /// The plan and the tasks.
    fn tasks(&self, show: &Bound<PyAny>) -> PyResult<(String, Vec<String>)> {
        let sizes = self.sizes;
        self.join.with(show, move |join, _| join.tasks(sizes)).map(|it| (it.plan, it.tasks))
    }
}
