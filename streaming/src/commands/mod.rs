//! One file for each command.

pub(crate) mod append;
pub(crate) mod commit;
pub(crate) mod compact;
pub(crate) mod delete;
pub(crate) mod generate;
pub(crate) mod index;
pub mod info;
pub(crate) mod join;
pub(crate) mod map;
pub(crate) mod plan;
pub mod plot;
pub(crate) mod query;
pub(crate) mod reduce;
pub(crate) mod submit;
pub(crate) mod verify;
