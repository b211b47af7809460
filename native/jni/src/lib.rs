//! The engine behind `org.gridwright.internal.Native`.
//!
//! Who owns which memory:
//!
//! - Java holds Rust's objects as numbers from [`handles`], never as pointers.
//! - A direct buffer that Java passes in is Java's, and is read only during that call.
//! - A buffer that Rust passes to a callback is a view of Rust's memory, valid only until the
//!   callback returns. The callbacks copy it.

#![deny(clippy::undocumented_unsafe_blocks)]

mod batch;
mod boundary;
mod build_client;
mod build_tasks;
mod changes;
mod handles;
mod java;
mod logging;
mod map_jobs;
mod query;
mod result_job;
mod settings;
mod storage;
mod writer;
