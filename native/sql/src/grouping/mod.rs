//! Groups and their aggregates, in bounded memory.
//!
//! Each thread gathers groups in a `table`. One that is full becomes a sorted run, and in the end the
//! `runs` are merged. A run is plain bytes, so a task of a cluster can hand over its groups as one.

pub mod aggregator;
pub mod plan;
mod runs;
mod state;
mod table;
