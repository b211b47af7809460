//! The errors of decoders.

use std::io::{self, Read};

/// Adds the likely cause to a decoder's terse complaints. It knows the file's extension.
pub struct Explained<R>(pub R, pub &'static str);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        self.0.read(buffer).map_err(|error| match error.kind() {
            UnexpectedEof | InvalidData | InvalidInput => invalid(format!(
                "it is truncated, damaged, or no {} file ({error}); copy or compress it again",
                self.1
            )),
            _ => error,
        })
    }
}

pub fn invalid(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}
