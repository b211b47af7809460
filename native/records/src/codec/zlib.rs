//! Hadoop's `.deflate`: zlib streams, one after another.

use std::io::{self, BufRead, Read};

use flate2::{Decompress, FlushDecompress, Status};

use super::damage::invalid;

pub(crate) struct Members<R> {
    source: R,
    state: Decompress,
    between_members: bool,
}

impl<R> Members<R> {
    pub fn new(source: R) -> Self {
        Self { source, state: Decompress::new(true), between_members: false }
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let input = self.source.fill_buf()?;
            let at_end = input.is_empty();
            if buffer.is_empty() || at_end && self.between_members {
                return Ok(0);
            }
            let before = (self.state.total_in(), self.state.total_out());
            let status =
                self.state.decompress(input, buffer, FlushDecompress::None).map_err(invalid)?;
            self.source.consume((self.state.total_in() - before.0) as usize);
            let count = (self.state.total_out() - before.1) as usize;
            self.between_members = status == Status::StreamEnd;
            if self.between_members {
                self.state.reset(true);
            } else if at_end && count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if count > 0 {
                return Ok(count);
            }
        }
    }
}
