//! Where the batches of a result go.

use std::io::{self, Write};

use arrow_array::RecordBatch;

use super::projection::TextValues;
use crate::rows::result_schema::ResultSchema;

/// One file that is being written.
pub trait Sink: Sync {
    /// Any thread may call it, and encodes the batch itself. The batches of one thread that is alone
    /// keep their order.
    fn write(&self, batch: &RecordBatch) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

pub type Output<'a> = &'a mut (dyn Write + Send);

/// A kind of file for results.
pub struct SinkFormat {
    pub extension: &'static str,
    pub text_values: TextValues,
    /// Whether its coordinates are always longitude and latitude on WGS 84.
    pub needs_wgs84: bool,
    /// Whether a file that starts so could be one.
    pub recognises: fn(&[u8]) -> bool,
    /// It is given the bytes that its buffers may take.
    pub open: for<'a> fn(&'a ResultSchema, Output<'a>, usize) -> io::Result<Box<dyn Sink + 'a>>,
}

/// A storage that writes files again after a failure does not after a refusal.
pub fn refusal(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, cause)
}
