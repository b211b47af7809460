//! The bytes of a user's file, out of its compression or its archive.

use std::io::{self, BufReader, PipeReader, Read};
use std::thread::{self, JoinHandle};

use gridwright_records::archive::{self, Archive};
use gridwright_records::codec::Codec;
use gridwright_records::codec::damage::Explained;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::KIB;
use gridwright_storage::reader::Reader;

use crate::sniff::form::Stream;

const XZ: &str = ".xz";

fn is_xz(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(XZ)
}

pub(crate) fn is_packed(path: &str) -> bool {
    Codec::of(path) != Codec::None || is_xz(path) || archive::has_extension(path)
}

/// The extension of a file that starts so. Standard input has no name to go by.
pub(crate) fn extension_by_magic(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x1f, 0x8b, ..] => Some(Codec::Gzip.extension()),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..] => Some(Codec::Bzip2.extension()),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(Codec::Zstd.extension())
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(XZ),
        [b'P', b'K', 3, 4, ..] => Some(archive::EXTENSION),
        // Parquet is known by its start, and a glob for an index's files must not match the copy.
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some(""),
        _ => None,
    }
}

pub(crate) fn unpacked(file: Reader, path: &str, size: u64) -> Result<Stream<'static>> {
    if !archive::has_extension(path) {
        return decoded(file, path).map_err(Error::io("read", path));
    }
    let archive = Archive::open(file, path, size)?;
    let (at, name) = archive.only_data_file()?;
    Member::start(archive, at).and_then(|it| decoded(it, &name)).map_err(Error::io("read", path))
}

fn decoded(bytes: impl Read + Send + 'static, name: &str) -> io::Result<Stream<'static>> {
    if !is_xz(name) {
        return Codec::of(name).decoder(bytes);
    }
    let every_stream = true;
    let buffered = BufReader::with_capacity(256 * KIB, bytes);
    Ok(Box::new(Explained(lzma_rust2::XzReader::new(buffered, every_stream), XZ)))
}

/// A member borrows its archive while it is read, so a thread holds both.
struct Member {
    pipe: PipeReader,
    copier: Option<JoinHandle<io::Result<()>>>,
}

impl Member {
    fn start(mut archive: Archive, at: usize) -> io::Result<Self> {
        let (pipe, mut inlet) = io::pipe()?;
        let copy = move || archive.copy(at, u64::MAX, &mut inlet);
        Ok(Self { pipe, copier: Some(thread::Builder::new().spawn(copy)?) })
    }
}

impl Read for Member {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        if let Some(copier) = self.copier.take_if(|_| count == 0 && !buffer.is_empty()) {
            copier.join().map_err(|panic| io::Error::other(Error::from_panic(panic)))??;
        }
        Ok(count)
    }
}
