//! The one way to open an index's file: decoded, and held to its checksums.

use std::io::{self, BufReader, Read};
use std::sync::{Arc, Mutex};

use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::KIB;
use gridwright_storage::checksum::{CheckedFile, PIECE, PieceChecks, PieceChecksums, damage};
use gridwright_storage::path::{join, split_name};
use gridwright_storage::reader::Reader;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use crate::checksum::{Checksum, StoredPieces};
use crate::names;
use crate::version::Version;

/// A file's checksum, and those of its pieces once one of its readers has needed them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileCheck {
    saved: Checksum,
    #[serde(skip)]
    loaded: Arc<Mutex<Option<Arc<PieceChecks>>>>,
}

impl FileCheck {
    pub fn new(saved: Checksum) -> Self {
        Self { saved, loaded: Arc::default() }
    }

    fn pieces(&self, store: &Store, version: &Version, path: &str) -> Result<Arc<PieceChecks>> {
        let mut loaded = lock(&self.loaded);
        let pieces = match &*loaded {
            Some(pieces) => pieces.clone(),
            None => Arc::new(PieceChecks::new(self.load(store, version, path)?)),
        };
        Ok(loaded.insert(pieces).clone())
    }

    /// Checks the pieces that no reader has, such as those of Parquet's page index.
    pub fn check_rest(&self, store: &Store, version: &Version, path: &str) -> Result<()> {
        let unchecked =
            self.pieces(store, version, path).map_err(|it| version.explain(store, it))?.unchecked();
        if unchecked.is_empty() {
            return Ok(());
        }
        let mut file = open_checked(store, version, path, Some(self))?;
        file.expect(&unchecked, 1);
        for range in unchecked {
            file.offset = range.start;
            let mut bytes =
                BufReader::with_capacity(256 * KIB, file.by_ref().take(range.end - range.start));
            io::copy(&mut bytes, &mut io::sink()).map_err(Error::io("read", path))?;
        }
        Ok(())
    }

    fn load(&self, store: &Store, version: &Version, path: &str) -> Result<PieceChecksums> {
        let Checksum { bytes, crc32, .. } = self.saved;
        let between_pieces = match &self.saved.pieces {
            Some(stored) => stored.read(store, version, bytes.saturating_sub(1) / PIECE as u64)?,
            None if bytes <= PIECE as u64 => Vec::new(),
            None => return self.check_whole(decoded(version.open(store, path)?, path)?, path),
        };
        Ok(PieceChecksums { bytes, crc32, between_pieces })
    }

    /// Finds the checksums of the pieces for a file that has none.
    fn check_whole(&self, file: Reader, path: &str) -> Result<PieceChecksums> {
        let mut found = PieceChecksums::default();
        io::copy(&mut BufReader::with_capacity(256 * KIB, file), &mut found)
            .map_err(Error::io("read", path))?;
        if (found.bytes, found.crc32) != (self.saved.bytes, self.saved.crc32) {
            return Err(Error::io("read", path)(damage("it differs from its checksum")));
        }
        Ok(found)
    }
}

impl StoredPieces {
    fn read(&self, store: &Store, version: &Version, count: u64) -> Result<Vec<u32>> {
        let (path, mut bytes) = (join(&version.dir, &self.file), Vec::new());
        let mut file = version.open(store, &path)?;
        file.offset = self.offset;
        let mut wanted = BufReader::with_capacity(64 * KIB, file.take(count * 4));
        wanted.read_to_end(&mut bytes).map_err(Error::io("read", &path))?;
        if crc32fast::hash(&bytes) != self.crc32 {
            return Err(Error::io("read", &path)(damage("it differs from its checksum")));
        }
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }
}

/// The bytes of an index's file before the codec that its name shows.
pub fn decoded(file: Reader, path: &str) -> Result<Reader> {
    match Codec::of(path) {
        codec if codec == Codec::None || names::is_skipped(split_name(path).1) => Ok(file),
        codec => file.decoded(|file| codec.decoder(file)).map_err(Error::io("read", path)),
    }
}

pub fn checked(file: Reader, pieces: Arc<PieceChecks>) -> Reader {
    Reader::over(Box::new(CheckedFile::new(file.into_file(), pieces)))
}

/// Opens a file of an index, decoded and checked, and only then asks whether its version still stands.
pub fn open_checked(
    store: &Store,
    version: &Version,
    path: &str,
    check: Option<&FileCheck>,
) -> Result<Reader> {
    let open = || {
        let file = decoded(version.open(store, path)?, path)?;
        match check {
            Some(check) => Ok(checked(file, check.pieces(store, version, path)?)),
            None => Ok(file),
        }
    };
    let file = open().map_err(|error| version.explain(store, error))?;
    version.check(store).map(|()| file)
}
