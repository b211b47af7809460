//! What any layer may need: threads, progress, cache hints and units.

pub(crate) mod byte_list;
pub(crate) mod huge_pages;
pub(crate) mod parallel;
pub(crate) mod prefetch;
pub(crate) mod progress;
pub(crate) mod read_ahead;
pub(crate) mod standard_input;
pub(crate) mod units;
