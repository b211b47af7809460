//! One file for each command.

pub mod append;
pub mod commit;
pub mod compact;
pub mod delete;
pub mod generate;
pub mod index;
pub mod info;
pub mod join;
pub mod map;
pub mod plan;
pub mod plot;
pub mod query;
pub mod reduce;
pub mod submit;
pub mod verify;
