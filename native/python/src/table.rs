//! A caller's rows as an input.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_core::arrow_array::RecordBatchReader;
use gridwright_core::arrow_array::ffi_stream::RecordBatchStreamReader;
use gridwright_core::frontend::{HeldTable, Holding, catching_panics};
use gridwright_core::{Error, Store};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::exception;

/// The name of a capsule that holds an Arrow stream.
pub const STREAM: &CStr = c"arrow_array_stream";

#[pyclass(frozen, module = "gridwright._native")]
pub struct Table {
    held: Arc<HeldTable>,
    is_read: AtomicBool,
}

#[pymethods]
impl Table {
    /// Reads the capsules of Arrow streams, which have one schema, on the caller's thread. Beyond so many
    /// bytes of `memory`, the rows wait in a file.
    #[new]
    fn new(name: &str, streams: &Bound<PyAny>, memory: Option<u64>) -> PyResult<Self> {
        let (py, mut holding) = (streams.py(), Holding::new(memory));
        let unreadable = |cause| Error::input(name, format!("its stream has failed: {cause}"));
        for capsule in streams.try_iter()? {
            let capsule = capsule?.cast_into::<PyCapsule>()?;
            let stream = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
            // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer may move out.
            let reader = catching_panics(|| {
                unsafe { RecordBatchStreamReader::from_raw(stream) }.map_err(unreadable)
            });
            let mut reader = reader.map_err(|it| exception(py, it))?;
            let mut add_batch = || {
                holding.begin(&reader.schema())?;
                let batch = reader.next().transpose().map_err(unreadable)?;
                batch.map_or(Ok(false), |it| holding.add(&it).map(|()| true))
            };
            while py.detach(|| catching_panics(&mut add_batch)).map_err(|it| exception(py, it))? {
                py.check_signals()?;
            }
        }
        let held = holding.finish().map_err(|it| exception(py, it))?.into();
        Ok(Self { held, is_read: AtomicBool::new(false) })
    }

    #[getter]
    fn rows(&self) -> u64 {
        self.held.rows()
    }

    /// Whether a result has been made of its rows.
    #[getter]
    fn is_read(&self) -> bool {
        self.is_read.load(Relaxed)
    }
}

/// What a name among the paths of a call stands for.
#[derive(FromPyObject)]
pub enum NamedInput {
    Table(Py<Table>),
    List(Vec<String>),
}

#[derive(Default, FromPyObject)]
pub struct NamedInputs(HashMap<String, NamedInput>);

impl NamedInputs {
    pub fn store(&self) -> Store {
        self.added_to(gridwright_hdfs::store())
    }

    pub fn added_to(&self, store: Store) -> Store {
        self.0.iter().fold(store, |store, (name, input)| match input {
            NamedInput::Table(table) => store.with_virtual_file(name, table.get().held.clone()),
            NamedInput::List(paths) => store.with_list(name, paths.clone()),
        })
    }

    pub fn note_read(&self) {
        for input in self.0.values() {
            if let NamedInput::Table(table) = input {
                table.get().is_read.store(true, Relaxed);
            }
        }
    }
}
