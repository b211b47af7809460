//! From records to Arrow's batches, and from those to files.
//!
//! A reader keeps the records that it wants in `Records`, where they have numbers. A `Projection`
//! says which columns a result takes from them, and its `Decoder` gathers those by the numbers.

pub(crate) mod column_store;
pub(crate) mod decoder;
pub(crate) mod projection;
pub(crate) mod records;
pub(crate) mod sink;
pub(crate) mod text_sinks;
