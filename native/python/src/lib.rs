//! `gridwright._native`. The package beside this folder turns Python's values into text and Arrow's streams,
//! and all else happens in the engine.
//!
//! No thread of the engine takes the GIL. The thread that has called waits without it, and wakes to see to
//! signals, messages and progress. Arrow's buffers that Python owns are released by whoever drops a `Table`.

mod calls;
mod errors;
mod forks;
mod logging;
mod options;
mod rows;
mod spark;
mod table;
mod waiting;

use pyo3::prelude::*;

#[pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use super::calls::{
        append, check, compact, count, count_by, delete, files, index, info, plan, plot,
        run_command, verify, version, write,
    };
    #[pymodule_export]
    use super::forks::after_fork;
    #[pymodule_export]
    use super::logging::flush_log;
    #[pymodule_export]
    use super::rows::Rows;
    #[pymodule_export]
    use super::spark::{Application, ClusterBuild, ClusterJoin, MapperTask, Scratch};
    #[pymodule_export]
    use super::table::Table;
}
