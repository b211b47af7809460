//! Decides a layout from the first lines of a file. That is done once, and parsing then only uses it.

mod content;
pub mod detect;
pub(crate) mod form;
pub mod head;
mod header;
mod json;
mod offers;
pub mod preamble;
pub(crate) mod quote_trial;
pub(crate) mod totals;
mod trial;
