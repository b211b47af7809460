//! A file that is read in sequence.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use gridwright_runtime::units::KIB;

/// Reads on from an offset that the caller may move.
pub struct Reader {
    file: Box<dyn FileReader>,
    pub offset: u64,
}

impl Reader {
    pub fn over(file: Box<dyn FileReader>) -> Self {
        Self { file, offset: 0 }
    }

    pub fn into_file(self) -> Box<dyn FileReader> {
        self.file
    }

    /// The bytes that `decode` makes of these. They can only be read forwards.
    pub fn decoded(
        self,
        decode: impl FnOnce(Self) -> io::Result<Box<dyn Read + Send>>,
    ) -> io::Result<Self> {
        let may_follow_path = self.may_follow_path();
        Ok(Self::over(Box::new(Forwards { stream: decode(self)?, position: 0, may_follow_path })))
    }

    pub fn may_follow_path(&self) -> bool {
        self.file.may_follow_path()
    }

    /// As in `FileReader`.
    pub fn expect(&mut self, ranges: &[Range<u64>], streams: usize) {
        self.file.expect(ranges, streams);
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(self.offset, buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// A stream in the place of a file.
struct Forwards {
    stream: Box<dyn Read + Send>,
    position: u64,
    may_follow_path: bool,
}

impl FileReader for Forwards {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let backwards = || io::Error::other("a compressed file cannot be read backwards");
        let gap = offset.checked_sub(self.position).ok_or_else(backwards)?;
        if gap > 0 {
            self.position += io::copy(&mut self.stream.by_ref().take(gap), &mut io::sink())?;
        }
        self.stream.read(buffer).inspect(|&count| self.position += count as u64)
    }

    fn may_follow_path(&self) -> bool {
        self.may_follow_path
    }
}

/// Up to `limit` bytes, in few calls.
pub fn read_start(file: Box<dyn FileReader>, limit: Option<u64>) -> io::Result<Vec<u8>> {
    let (start, mut bytes) = (Reader::over(file).take(limit.unwrap_or(u64::MAX)), Vec::new());
    BufReader::with_capacity(64 * KIB, start).read_to_end(&mut bytes).map(|_| bytes)
}

/// A reader and the size of its file, for libraries that seek.
pub struct Seekable(pub Reader, pub u64);

impl Read for Seekable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Self(file, size) = self;
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(change) => size.checked_add_signed(change),
            SeekFrom::Current(change) => file.offset.checked_add_signed(change),
        };
        file.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(file.offset)
    }
}

/// An open file.
pub trait FileReader: Send {
    /// Reads some bytes at `offset`; 0 only at the end of the file.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Says what is about to be read, in so many `streams` that take turns and each go forwards.
    /// A remote file then merges its requests, and sends them ahead. Any other read still works.
    fn expect(&mut self, _ranges: &[Range<u64>], _streams: usize) {}

    /// Whether later reads may come from another file that has taken this one's path.
    fn may_follow_path(&self) -> bool {
        false
    }
}
