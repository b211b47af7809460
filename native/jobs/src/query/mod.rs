//! Queries. `plan` turns a filter into tasks, which threads or Hadoop then run, and `scan` makes
//! their matches into a result.

pub(crate) mod distributed;
pub mod filter;
mod filter_test;
mod lines;
mod nearest;
pub mod plan;
pub(crate) mod reading;
pub(crate) mod rows;
pub mod scan;
pub mod searched;
mod target;
pub mod task;
