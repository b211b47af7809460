//! HDFS without a JVM.
//!
//! ```no_run
//! let store = gridwright_hdfs::store();
//! let index = gridwright_core::Index::open(&store, "hdfs://namenode:8020/indexes/roads")?;
//! # Ok::<(), gridwright_core::Error>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod cluster;
mod config;
mod file_systems;
mod files;
mod xml;

#[doc(hidden)]
pub use config::{Config, task_variable};
#[doc(hidden)]
pub use file_systems::FileSystems;
use gridwright_storage::store::Store;

/// Local files, `hdfs://` paths as Hadoop's configuration describes them, and `s3://` paths as
/// AWS's environment variables do.
pub fn store() -> Store {
    Store::new(FileSystems::local_first())
}
