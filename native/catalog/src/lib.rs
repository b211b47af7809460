//! What an index is: its version, schema, cells and files, and how it is committed and published.
//! Nothing here knows what is inside a data file.

#![forbid(unsafe_code)]

pub mod checked_file;
pub mod checksum;
pub mod commit;
mod directory_state;
pub mod json;
pub mod known_input;
pub mod log;
pub mod manifest;
pub mod master;
pub mod names;
pub mod output_file;
pub mod ownership;
mod permissions;
pub mod replicas;
pub mod scratch;
pub mod skipped;
pub mod snapshot;
mod snapshot_splits;
pub mod split;
mod split_source;
pub mod staging;
pub mod statistics;
pub mod summary;
pub mod version;

/// Calls that mostly wait for the storage.
const CALLS_AT_ONCE: usize = 8;
