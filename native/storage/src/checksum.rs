//! Checksums of a file's pieces, and a reader that gives no byte before its piece has passed.
//!
//! One CRC-32 runs through the whole file, and its value is noted where each piece ends. So any run
//! of pieces is checked in one call, and the last value is the checksum of the whole file.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_runtime::units::KIB;

use crate::reader::FileReader;

/// Part of the format. A small read costs at most two pieces.
pub const PIECE: usize = 32 * KIB;

const FEWEST_KEPT: usize = 4;
const MOST_KEPT: usize = 32;

fn continued(crc32: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc32);
    hasher.update(bytes);
    hasher.finalize()
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PieceChecksums {
    pub bytes: u64,
    /// That of all the bytes.
    pub crc32: u32,
    /// Its value at the end of each piece but the last.
    pub between_pieces: Vec<u32>,
}

impl PieceChecksums {
    pub fn add(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let filled = self.bytes as usize % PIECE;
            if filled == 0 && self.bytes > 0 {
                self.between_pieces.push(self.crc32);
            }
            let (part, rest) = bytes.split_at(bytes.len().min(PIECE - filled));
            self.crc32 = continued(self.crc32, part);
            self.bytes += part.len() as u64;
            bytes = rest;
        }
    }

    /// The value at an offset where a piece starts, or where the file ends.
    fn at(&self, offset: u64) -> u32 {
        match offset.div_ceil(PIECE as u64).checked_sub(1) {
            None => 0,
            Some(piece) => self.between_pieces.get(piece as usize).copied().unwrap_or(self.crc32),
        }
    }
}

impl Write for PieceChecksums {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn damage(problem: &str) -> io::Error {
    let remedy = "restore it from a copy, or build the index again";
    io::Error::new(io::ErrorKind::InvalidData, format!("it is damaged: {problem}; {remedy}"))
}

/// What the readers of one file share: its checksums, and which pieces have passed.
#[derive(Debug)]
pub struct PieceChecks {
    checksums: PieceChecksums,
    has_passed: Vec<AtomicBool>,
}

impl PieceChecks {
    pub fn new(checksums: PieceChecksums) -> Self {
        let pieces = checksums.between_pieces.len() + usize::from(checksums.bytes > 0);
        Self { has_passed: (0..pieces).map(|_| AtomicBool::new(false)).collect(), checksums }
    }

    /// The bytes that no reader has checked.
    pub fn unchecked(&self) -> Vec<Range<u64>> {
        let pieces = (0..).step_by(PIECE).zip(&self.has_passed).filter(|(_, it)| !it.load(Relaxed));
        let mut ranges = Vec::from_iter(
            pieces.map(|(start, _)| start..self.checksums.bytes.min(start + PIECE as u64)),
        );
        ranges.dedup_by(|next, merged| {
            (merged.end == next.start).then(|| merged.end = next.end).is_some()
        });
        ranges
    }
}

pub struct CheckedFile {
    file: Box<dyn FileReader>,
    checks: Arc<PieceChecks>,
    /// Parquet is read column by column in turns, and each column goes on in its own piece.
    most_kept: usize,
    /// Pieces of which only a part was asked for, by their offsets. The latest is last.
    kept: Vec<(u64, Vec<u8>)>,
}

impl CheckedFile {
    pub fn new(file: Box<dyn FileReader>, checks: Arc<PieceChecks>) -> Self {
        Self { file, checks, most_kept: FEWEST_KEPT, kept: Vec::new() }
    }

    /// Fills the buffer with whole pieces.
    fn read_pieces(&mut self, start: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (end, size, mut filled) = (start + buffer.len() as u64, self.checks.checksums.bytes, 0);
        while filled < buffer.len() {
            match self.file.read_at(start + filled as u64, &mut buffer[filled..])? {
                0 => return Err(damage(&format!("it has fewer than its {size} bytes"))),
                count => filled += count,
            }
        }
        if continued(self.checks.checksums.at(start), buffer) != self.checks.checksums.at(end) {
            return Err(damage(&format!("bytes {start} to {end} differ from their checksum")));
        }
        if end == size && self.file.read_at(size, &mut [0])? > 0 {
            return Err(damage(&format!("it has more than its {size} bytes")));
        }
        let pieces = self
            .checks
            .has_passed
            .iter()
            .skip(start as usize / PIECE)
            .take(buffer.len().div_ceil(PIECE));
        pieces.for_each(|has_passed| has_passed.store(true, Relaxed));
        Ok(())
    }

    fn kept_piece(&mut self, start: u64) -> io::Result<&[u8]> {
        let piece = match self.kept.iter().rposition(|(offset, _)| *offset == start) {
            Some(at) => self.kept.remove(at),
            None => {
                let spent = (self.kept.len() >= self.most_kept).then_some(0);
                let mut bytes = spent.map_or_else(Vec::new, |at| self.kept.remove(at).1);
                bytes.resize((self.checks.checksums.bytes - start).min(PIECE as u64) as usize, 0);
                self.read_pieces(start, &mut bytes)?;
                (start, bytes)
            }
        };
        self.kept.push(piece);
        Ok(&self.kept[self.kept.len() - 1].1)
    }
}

impl FileReader for CheckedFile {
    fn expect(&mut self, ranges: &[Range<u64>], streams: usize) {
        let piece = PIECE as u64;
        let whole_pieces = |it: &Range<u64>| {
            it.start - it.start % piece..it.end.div_ceil(piece).saturating_mul(piece)
        };
        self.most_kept = (streams + 1).clamp(FEWEST_KEPT, MOST_KEPT);
        self.file.expect(&Vec::from_iter(ranges.iter().map(whole_pieces)), streams);
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let (left, within) =
            (self.checks.checksums.bytes.saturating_sub(offset), offset as usize % PIECE);
        if left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        if within > 0 || buffer.len() < PIECE || self.kept.iter().any(|it| it.0 == offset) {
            return (&self.kept_piece(offset - within as u64)?[within..]).read(buffer);
        }
        let count = left.min((buffer.len() - buffer.len() % PIECE) as u64) as usize;
        self.read_pieces(offset, &mut buffer[..count]).map(|()| count)
    }

    fn may_follow_path(&self) -> bool {
        self.file.may_follow_path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::Reader;

    #[test]
    fn a_read_fails_if_and_only_if_one_of_its_pieces_is_damaged() {
        let mut random = fastrand::Rng::with_seed(3);
        for size in [1, PIECE - 1, PIECE, PIECE + 1, 40 * PIECE, 40 * PIECE + 9] {
            let mut bytes = vec![0; size];
            random.fill(&mut bytes);
            let mut checksums = PieceChecksums::default();
            bytes.chunks(random.usize(1..3 * PIECE)).for_each(|part| checksums.add(part));
            assert_eq!(checksums.crc32, crc32fast::hash(&bytes));
            let (flipped, mut file) = (random.usize(..size), tempfile::tempfile().unwrap());
            bytes[flipped] ^= 1;
            file.write_all(&bytes).unwrap();
            let mut file = Reader::over(Box::new(CheckedFile::new(
                Box::new(file),
                PieceChecks::new(checksums).into(),
            )));
            for _ in 0..300 {
                let start = random.usize(..size);
                let mut read = vec![0; random.usize(1..=(size - start).min(4 * PIECE))];
                let (end, pieces) =
                    (start + read.len(), start / PIECE..=(start + read.len() - 1) / PIECE);
                file.offset = start as u64;
                match file.read_exact(&mut read) {
                    Ok(()) => {
                        assert!(!pieces.contains(&(flipped / PIECE)) && read == bytes[start..end])
                    }
                    Err(_) => assert!(pieces.contains(&(flipped / PIECE))),
                }
            }
        }
    }
}
