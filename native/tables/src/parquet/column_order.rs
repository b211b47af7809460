//! Keeps the statistics of floats readable.
//!
//! The `parquet` crate declares them in IEEE 754's total order, with no option for the older order.
//! PyArrow, and any reader that predates the new one, then ignores them, and cannot prune by the
//! covering. The values hold under both orders, so only the declaration is changed.

use std::io::{self, Write};

/// In Thrift's compact protocol: the union's field 1 or 2, and the ends of two structs.
const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
const TOTAL: [u8; 3] = [0x2c, 0, 0];
/// The orders are the footer's last field. Then come its end, its length and the magic.
const AFTER_ORDERS: usize = 9;

/// A file whose end waits in memory, once `hold_back` is called.
pub(crate) struct OlderOrder<W> {
    file: W,
    end: Option<Vec<u8>>,
}

impl<W: Write> OlderOrder<W> {
    pub fn new(file: W) -> Self {
        Self { file, end: None }
    }

    pub fn hold_back(&mut self) {
        self.end = Some(Vec::new());
    }

    pub fn finish(mut self, leaf_columns: usize) -> io::Result<()> {
        let mut end = self.end.unwrap_or_default();
        let length = end.len().saturating_sub(AFTER_ORDERS);
        for order in end[..length].as_rchunks_mut().1.iter_mut().rev().take(leaf_columns) {
            if ![TYPE_DEFINED, TOTAL].contains(order) {
                return Err(io::Error::other("the footer does not end in the columns' orders"));
            }
            *order = TYPE_DEFINED;
        }
        self.file.write_all(&end)?;
        self.file.flush()
    }
}

impl<W: Write> Write for OlderOrder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.end {
            Some(end) => end.write(bytes),
            None => self.file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
