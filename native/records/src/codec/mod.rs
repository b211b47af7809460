//! Compression. A file's extension names its codec, as in Hadoop.

pub mod damage;
mod hadoop_blocks;
mod zlib;

use std::io::{self, BufReader, Read, Write};

use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::FileWriter;
use serde::{Deserialize, Serialize};

use self::damage::Explained;
use self::hadoop_blocks::{BlockFormat, BlockReader, BlockWriter};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    None,
    Gzip,
    Bzip2,
    Zstd,
    Deflate,
    Snappy,
    Lz4,
}

const BUFFER: usize = 256 * KIB;

const EXTENSIONS: [(Codec, &str); 6] = [
    (Codec::Gzip, ".gz"),
    (Codec::Bzip2, ".bz2"),
    (Codec::Zstd, ".zst"),
    (Codec::Deflate, ".deflate"),
    (Codec::Snappy, ".snappy"),
    (Codec::Lz4, ".lz4"),
];

impl Codec {
    pub fn of(path: &str) -> Self {
        // SpatialHadoop 2.3 wrote `.gz.rtree`.
        let name = path.trim_end_matches(".rtree").to_ascii_lowercase();
        EXTENSIONS.iter().find(|(_, end)| name.ends_with(end)).map_or(Self::None, |found| found.0)
    }

    pub fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|(codec, _)| *codec == self).map_or("", |found| found.1)
    }

    /// Whether there is a codec for files with this extension.
    pub fn reads(extension: &str) -> bool {
        EXTENSIONS.iter().any(|(_, known)| *known == extension)
    }

    /// Whether Hadoop's own reader takes a cut-off or damaged file for a whole one.
    pub fn hadoop_hides_damage(self) -> bool {
        matches!(self, Self::Bzip2 | Self::Snappy | Self::Lz4)
    }

    /// Reads every member of a file, and fails if the last is cut off.
    pub fn decoder<'a>(self, file: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        let buffered = |file| BufReader::with_capacity(BUFFER, file);
        let decoder: Box<dyn Read + Send> = match self {
            Self::None => return Ok(Box::new(file)),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(file))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(file))),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(file))?),
            Self::Deflate => Box::new(zlib::Members::new(buffered(file))),
            Self::Snappy => Box::new(BlockReader::new(BlockFormat::Snappy, buffered(file))),
            Self::Lz4 => Box::new(BlockReader::new(BlockFormat::Lz4, buffered(file))),
        };
        Ok(Box::new(Explained(decoder, self.extension())))
    }

    /// About what an open encoder holds.
    pub fn encoder_memory(self) -> usize {
        match self {
            Self::None => 0,
            Self::Bzip2 => 8 * MIB,
            _ => 1536 * KIB,
        }
    }

    pub fn encoder(self, file: Box<dyn FileWriter>) -> io::Result<Box<dyn FileWriter>> {
        use bzip2::write::BzEncoder;
        use flate2::write::{GzEncoder, ZlibEncoder};
        use zstd::stream::raw::CParameter::{ChainLog, HashLog, WindowLog};
        let level = flate2::Compression::default();
        let buffered = |file| io::BufWriter::with_capacity(BUFFER, file);
        Ok(match self {
            Self::None => file,
            Self::Gzip => Encoder::boxed(GzEncoder::new(buffered(file), level), GzEncoder::finish),
            Self::Deflate => {
                Encoder::boxed(ZlibEncoder::new(buffered(file), level), ZlibEncoder::finish)
            }
            Self::Bzip2 => Encoder::boxed(
                BzEncoder::new(buffered(file), bzip2::Compression::best()),
                BzEncoder::finish,
            ),
            Self::Zstd => {
                let mut encoder =
                    zstd::Encoder::new(buffered(file), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                // The level's own choices for 128 KiB. They stay in a core's cache, and records in no
                // order have few distant matches.
                for size in [WindowLog(17), ChainLog(15), HashLog(16)] {
                    encoder.set_parameter(size)?;
                }
                Encoder::boxed(encoder, zstd::Encoder::finish)
            }
            Self::Snappy => Encoder::boxed(
                BlockWriter::new(BlockFormat::Snappy, buffered(file)),
                BlockWriter::finish,
            ),
            Self::Lz4 => Encoder::boxed(
                BlockWriter::new(BlockFormat::Lz4, buffered(file)),
                BlockWriter::finish,
            ),
        })
    }
}

type BufferedFile = io::BufWriter<Box<dyn FileWriter>>;

struct Encoder<W> {
    stream: W,
    end: fn(W) -> io::Result<BufferedFile>,
}

impl<W: Write + Send + 'static> Encoder<W> {
    fn boxed(stream: W, end: fn(W) -> io::Result<BufferedFile>) -> Box<dyn FileWriter> {
        Box::new(Self { stream, end })
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    /// Nobody reads a file before it is finished, and a flush would cost compression.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write + Send> FileWriter for Encoder<W> {
    fn finish(self: Box<Self>) -> io::Result<()> {
        (self.end)(self.stream)?.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
    }
}
