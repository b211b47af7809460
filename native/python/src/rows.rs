//! One reading of a result, as an Arrow stream.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use gridwright_core::arrow_array::ffi::FFI_ArrowSchema;
use gridwright_core::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use gridwright_core::arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use gridwright_core::arrow_schema::{ArrowError, SchemaRef};
use gridwright_core::frontend::{catching_panics, lock};
use gridwright_core::{Batches, Error, Result};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::{exception, spelled};
use crate::forks::{self, AtWork};
use crate::logging::flush_log;
use crate::table::{NamedInputs, STREAM};
use crate::waiting::{GRACE, TICK, tick};

/// The fields are dropped in their order, so no thread of the engine is the last to hold an input.
struct Reading {
    batches: Option<Batches>,
    inputs: NamedInputs,
    at_work: Option<AtWork>,
    /// The thread that has asked for it, and so is one of Python's.
    caller: ThreadId,
    schema: SchemaRef,
    /// Whether it only looks at the first rows.
    is_preview: bool,
}

impl Reading {
    fn batches(&mut self) -> Result<Option<&mut Batches>> {
        forks::check()?;
        if self.batches.is_some() && self.at_work.is_none() {
            self.at_work = Some(AtWork::begin()?);
            if !self.is_preview {
                self.inputs.note_read();
            }
        }
        Ok(self.batches.as_mut())
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let next = self.batches()?.and_then(Iterator::next).transpose();
        if !matches!(next, Ok(Some(_))) {
            (self.batches, self.at_work) = (None, None);
        }
        next
    }

    /// Waits until `next_batch` need not.
    fn wait(&mut self, py: Python, show: Option<&Bound<PyAny>>) -> PyResult<()> {
        let Some(batches) = self.batches().map_err(|it| exception(py, it))? else { return Ok(()) };
        loop {
            let is_ready = py.detach(|| batches.wait(TICK));
            tick(py, batches.progress(), show)?;
            if is_ready {
                return Ok(());
            }
        }
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        let Some(batches) = self.batches.take() else { return };
        match forks::check() {
            // Its threads are not in this process, and its scratch is the parent's.
            Err(_) => std::mem::forget(batches),
            Ok(()) => batches.stop_within(GRACE, self.at_work.take()),
        }
    }
}

impl Iterator for Reading {
    type Item = Result<RecordBatch, ArrowError>;

    /// A consumer may call it on any thread, with the GIL or without.
    fn next(&mut self) -> Option<Self::Item> {
        // The stream's error becomes a C string.
        let failure = |text: String| ArrowError::ExternalError(text.replace('\0', "?").into());
        let is_callers_thread = thread::current().id() == self.caller;
        let wait = |py: Python| {
            self.wait(py, None).inspect_err(|raised| {
                if raised.is_instance_of::<PyKeyboardInterrupt>(py) {
                    // SAFETY: any thread may call it. A stream carries only text, so the signal is raised again.
                    unsafe { pyo3::ffi::PyErr_SetInterrupt() };
                }
            })
        };
        if let Some(Err(raised)) = is_callers_thread.then(|| Python::try_attach(wait)).flatten() {
            return Some(Err(failure(raised.to_string())));
        }
        catching_panics(|| self.next_batch())
            .map_err(|it| failure(spelled(&it.message())))
            .transpose()
    }
}

impl RecordBatchReader for Reading {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// A query or a join that is planned. Its threads start when its first rows are asked for.
#[pyclass(frozen, module = "gridwright._native")]
pub struct Rows {
    schema: SchemaRef,
    /// The place of each column of WKB, that of a row's geometry first, and its GeoArrow metadata.
    #[pyo3(get)]
    geometries: Vec<(usize, String)>,
    reader: Mutex<Option<Reader>>,
}

enum Reader {
    Planned(Box<Reading>),
    Collected(Vec<RecordBatch>),
}

impl Rows {
    pub fn new(batches: Batches, inputs: NamedInputs, is_preview: bool) -> Self {
        let schema = batches.schema();
        let described = schema
            .fields()
            .iter()
            .enumerate()
            .filter(|it| it.1.extension_type_name() == Some("geoarrow.wkb"));
        let mut geometries = Vec::from_iter(
            described.map(|(at, it)| (at, it.extension_type_metadata().unwrap_or("{}").to_owned())),
        );
        geometries.sort_by_key(|it| Some(it.0) != batches.geometry_column());
        let caller = thread::current().id();
        let reading = Reading {
            batches: Some(batches),
            inputs,
            at_work: None,
            caller,
            schema: schema.clone(),
            is_preview,
        };
        Self { schema, geometries, reader: Some(Reader::Planned(reading.into())).into() }
    }

    fn take(&self, py: Python) -> PyResult<Reader> {
        lock(&self.reader)
            .take()
            .ok_or_else(|| exception(py, Error::Bug("a reading is used twice".into())))
    }
}

#[pymethods]
impl Rows {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let export = || {
            FFI_ArrowSchema::try_from(&*self.schema).map_err(|it| Error::input("the result", it))
        };
        PyCapsule::new_with_value(
            py,
            catching_panics(export).map_err(|it| exception(py, it))?,
            c"arrow_schema",
        )
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep to its own types.
        _ = requested_schema;
        self.__arrow_c_schema__(py)?;
        let reader: Box<dyn RecordBatchReader + Send> = match self.take(py)? {
            Reader::Planned(reading) => reading,
            Reader::Collected(all) => {
                Box::new(RecordBatchIterator::new(all.into_iter().map(Ok), self.schema.clone()))
            }
        };
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(reader), STREAM)
    }

    /// Reads all the rows now, so that an error is raised as itself, and not as the text of a stream's.
    fn collect(&self, show: &Bound<PyAny>) -> PyResult<()> {
        let (py, mut all) = (show.py(), Vec::new());
        match self.take(py)? {
            Reader::Collected(collected) => all = collected,
            Reader::Planned(mut reading) => loop {
                reading.wait(py, Some(show))?;
                let next = reading.next_batch();
                flush_log(py)?;
                let Some(batch) = next.map_err(|it| exception(py, it))? else { break };
                all.push(batch);
            },
        }
        *lock(&self.reader) = Some(Reader::Collected(all));
        Ok(())
    }
}
