//! A strong checksum of an input, whose parts any number of tasks can compute as they read.
//!
//! It is the sum of the XXH3-128 of each block of 1 MiB, seeded by the block's place.

use std::io::{self, Read};
use std::ops::Add;

use gridwright_runtime::units::{KIB, MIB};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

/// Part of the format.
pub const BLOCK: u64 = MIB as u64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        let mut digester = Digester::new(0, 0);
        digester.add(bytes);
        digester.digest()
    }
}

impl Add for Digest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:032x}", digest.0)
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

/// Takes a file's bytes in order, from the start of some block on.
pub struct Digester {
    /// Tells the files of one input apart.
    file_number: u8,
    pub offset: u64,
    of_whole_blocks: Digest,
    unfinished: Option<XxHash3_128>,
}

impl Digester {
    pub fn new(file_number: u8, offset: u64) -> Self {
        Self { file_number, offset, of_whole_blocks: Digest::default(), unfinished: None }
    }

    pub fn add(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let seed = u64::from(self.file_number) << 56 | (self.offset / BLOCK);
            let (part, rest) =
                bytes.split_at(bytes.len().min((BLOCK - self.offset % BLOCK) as usize));
            self.unfinished.get_or_insert_with(|| XxHash3_128::with_seed(seed)).write(part);
            (self.offset, bytes) = (self.offset + part.len() as u64, rest);
            if self.offset.is_multiple_of(BLOCK) {
                (self.of_whole_blocks, self.unfinished) = (self.digest(), None);
            }
        }
    }

    /// Takes bytes from a stream that stands at its offset, until that is `end` or the stream ends.
    pub fn read_until(&mut self, stream: &mut impl Read, end: u64) -> io::Result<()> {
        let mut buffer = vec![0; end.saturating_sub(self.offset).min(256 * KIB as u64) as usize];
        while self.offset < end {
            match stream.take(end - self.offset).read(&mut buffer)? {
                0 => break,
                count => self.add(&buffer[..count]),
            }
        }
        Ok(())
    }

    /// That of the bytes so far.
    pub fn digest(&self) -> Digest {
        self.of_whole_blocks + Digest(self.unfinished.as_ref().map_or(0, XxHash3_128::finish_128))
    }
}

/// A stream whose bytes are digested as they pass.
pub struct Digested<'a, R>(pub R, pub &'a mut Digester);

impl<R: Read> Read for Digested<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.add(&buffer[..count]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_and_the_order_of_blocks_counts() {
        let mut bytes = vec![0; 2 * MIB + 5];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let mut tail = Digester::new(0, BLOCK);
        bytes[MIB..].chunks(70_001).for_each(|part| tail.add(part));
        let whole = Digest::of(&bytes);
        assert_eq!(Digest::of(&bytes[..MIB]) + tail.digest(), whole);
        bytes[..2 * MIB].rotate_left(MIB);
        assert_ne!(Digest::of(&bytes), whole);
    }

    #[test]
    fn a_short_input_has_its_published_xxh3() {
        assert_eq!(String::from(Digest::of(b"abc")), "06b05ab6733a618578af5f94892f3950");
    }
}
