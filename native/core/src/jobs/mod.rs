//! The jobs: build, append, compact, write, query, join and verify. A job that can be spread is *plan, run tasks,
//! commit*, and its tasks and their results are plain data, so any front can carry them.

pub(crate) mod append;
pub(crate) mod build;
pub(crate) mod commit;
pub(crate) mod compact;
mod dataset;

mod index_source;
mod index_splits;
pub(crate) mod join;
pub(crate) mod measure;
mod nearest;
pub(crate) mod output;
pub(crate) mod query;
pub(crate) mod result;
pub(crate) mod sample;
mod skipped_report;
pub(crate) mod split;
mod verify;
pub(crate) mod writer;
