//! How a change to an index spreads its work. A `Step` does the same to each of many items, and all three,
//! the step, its items and their outcomes, are plain data. `Workers` run it on threads, or as a cluster's job.

pub(crate) mod attempt;
pub mod cluster;
mod refusal;
pub(crate) mod stash;
pub(crate) mod step;
pub(crate) mod workers;
