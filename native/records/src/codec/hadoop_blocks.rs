//! Hadoop's framing of Snappy and LZ4.
//!
//! ```text
//! file  = block*
//! block = length chunk*        the chunks decode to `length` bytes in all
//! chunk = size raw-bytes       lengths and sizes are big-endian u32
//! ```
//!
//! There is no end mark, so a file cut exactly between two blocks cannot be told from a whole one.

use std::io::{self, BufRead, Read, Write};

use gridwright_runtime::units::{KIB, MIB};

use super::damage::invalid;

/// Below what either of Hadoop's decoders takes with its default buffer.
const BLOCK: usize = 128 * KIB;
/// Far above any buffer that Hadoop is given; it keeps a damaged length from being allocated.
const MAX_CHUNK: usize = 64 * MIB;

#[derive(Clone, Copy)]
pub(crate) enum BlockFormat {
    Snappy,
    Lz4,
}

impl BlockFormat {
    fn encode(self, text: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Snappy => snap::raw::Encoder::new().compress_vec(text).map_err(invalid),
            Self::Lz4 => Ok(lz4_flex::block::compress(text)),
        }
    }

    fn decode(self, chunk: &[u8], at_most: usize) -> io::Result<Vec<u8>> {
        let mut text = vec![0; at_most.min(MAX_CHUNK)];
        let length = match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(chunk, &mut text).map_err(invalid),
            Self::Lz4 => lz4_flex::block::decompress_into(chunk, &mut text).map_err(invalid),
        };
        text.truncate(length?);
        Ok(text)
    }
}

pub(crate) struct BlockReader<R> {
    format: BlockFormat,
    source: R,
    text: io::Cursor<Vec<u8>>,
    left_in_block: usize,
}

impl<R: BufRead> BlockReader<R> {
    pub fn new(format: BlockFormat, source: R) -> Self {
        Self { format, source, text: io::Cursor::default(), left_in_block: 0 }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.left_in_block == 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.left_in_block = self.length()?;
        }
        let size = self.length()?;
        if size > MAX_CHUNK {
            return Err(invalid("it lacks Hadoop's block framing"));
        }
        let mut chunk = vec![0; size];
        self.source.read_exact(&mut chunk)?;
        let text = self.format.decode(&chunk, self.left_in_block)?;
        self.left_in_block -= text.len();
        self.text = io::Cursor::new(text);
        Ok(true)
    }
}

impl<R: BufRead> Read for BlockReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() && self.next_chunk()? {}
        self.text.read(buffer)
    }
}

pub(crate) struct BlockWriter<W> {
    format: BlockFormat,
    file: W,
    text: Vec<u8>,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(format: BlockFormat, file: W) -> Self {
        Self { format, file, text: Vec::with_capacity(BLOCK) }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.flush()?;
        Ok(self.file)
    }
}

impl<W: Write> Write for BlockWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() == BLOCK {
            self.flush()?;
        }
        let count = bytes.len().min(BLOCK - self.text.len());
        self.text.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.text.is_empty() {
            let chunk = self.format.encode(&self.text)?;
            self.file.write_all(&(self.text.len() as u32).to_be_bytes())?;
            self.file.write_all(&(chunk.len() as u32).to_be_bytes())?;
            self.file.write_all(&chunk)?;
            self.text.clear();
        }
        Ok(())
    }
}
