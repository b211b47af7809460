//! Checksums of a file's pieces, and a reader that gives no byte before its piece has passed.
//!
//! One CRC-32 runs through the whole file, and its value is noted where each piece ends. So any run
//! of pieces is checked in one call, and the last value is the checksum of the whole file.

use std::io::{self, Read, Write};
use std::sync::Arc;

use gridwright_runtime::units::KIB;

use crate::reader::FileReader;

/// Part of the format. A small read costs at most two pieces.
pub const PIECE: usize = 32 * KIB;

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

pub struct CheckedFile {
    file: Box<dyn FileReader>,
    checksums: Arc<PieceChecksums>,
    /// Pieces of which only a part was asked for, by their offsets. The latest is last.
    kept: Vec<(u64, Vec<u8>)>,
}

impl CheckedFile {
    pub fn new(file: Box<dyn FileReader>, checksums: Arc<PieceChecksums>) -> Self {
        Self { file, checksums, kept: Vec::new() }
    }

    /// Fills the buffer with whole pieces.
    fn read_pieces(&mut self, start: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (end, size, mut filled) = (start + buffer.len() as u64, self.checksums.bytes, 0);
        while filled < buffer.len() {
            match self.file.read_at(start + filled as u64, &mut buffer[filled..])? {
                0 => return Err(damage(&format!("it has fewer than its {size} bytes"))),
                count => filled += count,
            }
        }
        if continued(self.checksums.at(start), buffer) != self.checksums.at(end) {
            return Err(damage(&format!("bytes {start} to {end} differ from their checksum")));
        }
        if end == size && self.file.read_at(size, &mut [0])? > 0 {
            return Err(damage(&format!("it has more than its {size} bytes")));
        }
        Ok(())
    }

    fn kept_piece(&mut self, start: u64) -> io::Result<&[u8]> {
        /// Parquet is read column by column in turns, and each column goes on in its own piece.
        const MOST_KEPT: usize = 4;
        let piece = match self.kept.iter().rposition(|(offset, _)| *offset == start) {
            Some(at) => self.kept.remove(at),
            None => {
                let spent = (self.kept.len() == MOST_KEPT).then_some(0);
                let mut bytes = spent.map_or_else(Vec::new, |at| self.kept.remove(at).1);
                bytes.resize((self.checksums.bytes - start).min(PIECE as u64) as usize, 0);
                self.read_pieces(start, &mut bytes)?;
                (start, bytes)
            }
        };
        self.kept.push(piece);
        Ok(&self.kept[self.kept.len() - 1].1)
    }
}

impl FileReader for CheckedFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let (left, within) = (self.checksums.bytes.saturating_sub(offset), offset as usize % PIECE);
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
            let mut file =
                Reader::over(Box::new(CheckedFile::new(Box::new(file), checksums.into())));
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
