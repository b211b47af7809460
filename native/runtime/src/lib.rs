//! What any layer may need: errors and the settings that they name, threads, progress and units.

#![forbid(unsafe_code)]

pub mod byte_list;
pub mod error;
pub mod huge_pages;
pub mod message;
pub mod parallel;
pub mod per_process;
pub mod prefetch;
pub mod progress;
pub mod read_ahead;
pub mod remedy;
pub mod setting;
pub mod side;
pub mod standard_input;
pub mod units;
