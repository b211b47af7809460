//! The engine's messages wait here until a thread of Python's hands them to `logging`.

use std::sync::{Mutex, Once};

use gridwright_core::frontend::lock;
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::forks;

static WAITING: Mutex<Vec<(Level, String)>> = Mutex::new(Vec::new());

struct Queue;

impl Log for Queue {
    /// Libraries print tokens and keys below their warnings, and HDFS's warns of faults that it then mends.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("gridwright") || metadata.level() == Level::Error
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            lock(&WAITING).push((record.level(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

/// It is not done at the import, since the command has a logger of its own.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        if log::set_logger(&Queue).is_ok() {
            log::set_max_level(LevelFilter::Info);
            // The panic itself is reported as an error, by whoever catches it.
            std::panic::set_hook(Box::new(|panic| log::debug!("{panic}")));
        }
    });
}

#[pyfunction]
pub fn flush_log(py: Python) -> PyResult<()> {
    let waiting =
        if forks::check().is_ok() { std::mem::take(&mut *lock(&WAITING)) } else { Vec::new() };
    for (level, text) in waiting {
        let method = match level {
            Level::Error => "error",
            Level::Warn => "warning",
            _ => "info",
        };
        py.import("logging")?
            .call_method1("getLogger", ("gridwright",))?
            .call_method1(method, ("%s", text))?;
    }
    Ok(())
}
