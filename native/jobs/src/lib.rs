//! The jobs: build, append, delete, compact, write, query, join and verify. A job that can be spread is *plan, run tasks,
//! commit*, and its tasks and their results are plain data, so any front can carry them.

#![forbid(unsafe_code)]

pub mod append;
mod attempt_dir;
pub mod build;
pub mod change_task;
pub mod commit;
pub mod compact;
mod dataset;
pub mod delete;
mod first_records;
pub mod join;
mod matching;
pub mod measure;
mod nearest;
pub mod output;
pub mod query;
pub mod question;
pub mod result;
pub mod result_job;
mod retry;
mod revision;
pub mod sample;
pub mod skipped_report;
pub mod steps;
pub mod verify;
pub mod writer;
