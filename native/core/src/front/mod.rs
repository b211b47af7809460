//! What the three ways in share: arguments, and what Hadoop's settings mean. Options are parsed
//! here, and are plain values everywhere below.

pub(crate) mod arguments;
pub(crate) mod cluster_build;
mod entry_points;
pub(crate) mod filter_options;
pub(crate) mod hadoop_settings;
pub(crate) mod join_options;
pub(crate) mod layout_options;
pub(crate) mod options;
mod shuffle_settings;
pub(crate) mod spellings;
pub(crate) mod sync_options;
pub(crate) mod update_options;
mod values;

pub use entry_points::{append, compact, index};
