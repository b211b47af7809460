//! From records to Arrow's batches, and from those to files.
//!
//! A reader keeps the records that it wants in `Records`, where they have numbers. A `Projection`
//! says which columns a result takes from them, and its `Decoder` gathers those by the numbers.

pub mod column_store;
pub mod decoder;
pub mod projection;
pub mod records;
pub mod sink;
pub mod text_sinks;
