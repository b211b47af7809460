//! What a file's bytes were when it was written.
//!
//! The manifest has each file's length and CRC-32. The checksums of its pieces would make that
//! large, so each task writes those of its files to a `_checksums` file, as little-endian numbers.

use std::collections::BTreeSet;

use gridwright_storage::checksum::PieceChecksums;
use serde::{Deserialize, Serialize};

/// Of the bytes before any codec that the file's extension names, which may be Hadoop's own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    pub bytes: u64,
    pub crc32: u32,
    /// `None` for a file of one piece, and for those that cd4ae1f wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pieces: Option<StoredPieces>,
}

/// Where the checksums of a file's pieces are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredPieces {
    pub file: String,
    pub offset: u64,
    /// Their own checksum, which tells their damage from that of the data.
    pub crc32: u32,
}

impl Checksum {
    /// Adds the checksums of the pieces to `content`, which is to be the file called `name`.
    pub fn stored_in(name: &str, content: &mut Vec<u8>, found: &PieceChecksums) -> Self {
        let start = content.len();
        content.extend(found.between_pieces.iter().flat_map(|it| it.to_le_bytes()));
        let pieces = (content.len() > start).then(|| StoredPieces {
            file: name.into(),
            offset: start as u64,
            crc32: crc32fast::hash(&content[start..]),
        });
        Self { bytes: found.bytes, crc32: found.crc32, pieces }
    }
}

/// The `_checksums` files that these refer to.
pub(crate) fn files_of_pieces<'a>(all: impl Iterator<Item = &'a Checksum>) -> BTreeSet<&'a String> {
    all.filter_map(|it| Some(&it.pieces.as_ref()?.file)).collect()
}
