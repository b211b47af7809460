//! A private directory on storage that the nodes share.

use gridwright_core::frontend::Staging;
use pyo3::prelude::*;

use super::shared::Shared;

#[pyclass(module = "gridwright._native")]
pub struct Scratch {
    #[pyo3(get)]
    pub(super) path: String,
    pub(super) staging: Shared<Staging>,
}

#[pymethods]
impl Scratch {
    /// Removes it.
    fn close(&mut self, py: Python) {
        self.staging.close(py);
    }
}
