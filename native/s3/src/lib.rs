//! `s3://` and `s3a://` paths, with AWS's environment variables. `gridwright_hdfs::store` reaches them.

#![forbid(unsafe_code)]

mod bucket;
mod errors;
mod hadoop;
mod reader;
mod retry;
mod storage;
mod writer;

#[doc(hidden)]
pub use storage::S3;
