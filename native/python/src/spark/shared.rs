//! A value that Python holds between calls, and that each call's thread borrows.

use std::sync::{Arc, Mutex};

use gridwright_core::frontend::lock;
use gridwright_core::{Error, Progress, Result};
use pyo3::prelude::*;

use crate::calls::run_job;

pub struct Shared<T>(Arc<Mutex<Option<T>>>);

pub fn has_ended() -> Error {
    Error::Bug("the job has ended".into())
}

impl<T: Send + 'static> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(Some(value))))
    }

    pub fn with<R: Send + 'static>(
        &self,
        show: &Bound<PyAny>,
        work: impl FnOnce(&mut T, &Progress) -> Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let value = self.0.clone();
        run_job(show, move |progress| work(lock(&value).as_mut().ok_or_else(has_ended)?, progress))
    }

    /// Drops it now, since a traceback may hold Python's object for long. Work that was interrupted
    /// and still has it drops it when it ends.
    pub fn close(&mut self, py: Python) {
        let value = std::mem::take(&mut self.0);
        py.detach(|| drop(value));
    }
}
