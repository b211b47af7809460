//! Records, whatever their format: batches of them with their boxes, the blocks of one cell, and where
//! they lie among the bytes of a file.

#![forbid(unsafe_code)]

pub mod archive;
pub mod batch;
pub mod block;
pub mod codec;
pub mod dialect;
pub mod doubts;
pub mod fields;
pub mod file_split;
pub mod framing;
pub mod notes;
pub mod other_formats;
pub mod plain_copy;
pub mod policy;
pub mod record_reader;
pub mod record_syntax;
pub mod source;
pub mod unreadable;
