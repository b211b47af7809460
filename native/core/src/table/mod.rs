//! What an index is: its version, schema, cells and files, and how it is committed and published.
//! Nothing here knows what is inside a data file.

pub(crate) mod belongings;
pub(crate) mod checksum;
pub(crate) mod commit;
pub(crate) mod index;
pub(crate) mod json;
pub(crate) mod known_input;
pub(crate) mod log;
pub(crate) mod manifest;
pub(crate) mod master;
pub(crate) mod names;
pub(crate) mod output_file;
mod permissions;
pub(crate) mod replicas;
pub(crate) mod scratch;
pub(crate) mod skipped;
pub(crate) mod staging;
mod standing;
pub(crate) mod statistics;
pub(crate) mod summary;
pub(crate) mod version;
