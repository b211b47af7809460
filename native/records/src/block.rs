//! One cell's batch: the unit that crosses threads, JNI and the shuffle, and that waits in a spill.
//!
//! On the wire a block is a header, then its records. The header is big-endian: u32 destination,
//! u32 records, u32 replicas, then f64 x1, y1, x2, y2.

use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

/// Follows each record in a block. Only a schema says whether a record may hold this byte too.
pub const RECORD_END: u8 = b'\n';

/// Where records are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub enum Destination {
    /// In no cell, and hidden from other tools.
    Skipped,
    Cell(u32),
    /// In no cell, but in a file that other tools read with the cells.
    Unplaced,
}

/// Cell ids run from 1 to `i32::MAX`, so these are free.
const SKIPPED: u32 = 0;
const UNPLACED: u32 = 1 << 31;

impl From<u32> for Destination {
    fn from(code: u32) -> Self {
        match code {
            SKIPPED => Self::Skipped,
            UNPLACED => Self::Unplaced,
            id => Self::Cell(id),
        }
    }
}

impl From<Destination> for u32 {
    fn from(destination: Destination) -> Self {
        match destination {
            Destination::Skipped => SKIPPED,
            Destination::Unplaced => UNPLACED,
            Destination::Cell(id) => id,
        }
    }
}

impl Destination {
    pub fn cell(self) -> Option<u32> {
        if let Self::Cell(id) = self { Some(id) } else { None }
    }
}

/// Whole records of one destination, with their count and closed box.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub destination: Destination,
    pub records: u32,
    /// How many of the records have their first copy in another cell.
    pub replicas: u32,
    pub bounds: Rect,
    pub bytes: &'a [u8],
}

impl<'a> Block<'a> {
    const HEADER: usize = 44;

    /// How many records it puts in a cell.
    pub fn stored(&self) -> u64 {
        self.destination.cell().map_or(0, |_| self.records.into())
    }

    pub fn header(&self) -> Vec<u8> {
        let counts = [self.destination.into(), self.records, self.replicas]
            .into_iter()
            .flat_map(u32::to_be_bytes);
        counts.chain(<[f64; 4]>::from(self.bounds).into_iter().flat_map(f64::to_be_bytes)).collect()
    }

    pub fn decode(wire: &'a [u8]) -> Result<Self> {
        let damaged = || {
            Error::damaged(
                "the shuffle",
                "a block is cut off or damaged, or is not from `gridwright map`",
            )
        };
        let (header, bytes) = wire.split_at_checked(Self::HEADER).ok_or_else(damaged)?;
        let (counts, edges) = (header[..12].as_chunks().0, header[12..].as_chunks().0);
        let [destination, records, replicas] = [0, 1, 2].map(|at| u32::from_be_bytes(counts[at]));
        let bounds = Rect::from([0, 1, 2, 3].map(|at| f64::from_be_bytes(edges[at])));
        let destination = Destination::from(destination);
        let ends = memchr::memchr_iter(RECORD_END, bytes).count();
        let is_whole = bytes.ends_with(&[RECORD_END]) && (1..=ends).contains(&(records as usize));
        let is_sound =
            is_whole && replicas <= records && (destination.cell().is_none() || bounds.is_usable());
        is_sound
            .then_some(Self { destination, records, replicas, bounds, bytes })
            .ok_or_else(damaged)
    }
}
