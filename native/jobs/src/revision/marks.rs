//! Which rows of a file are to go: a bit for each, which waits in a temporary file.

use std::io::Read;

use gridwright_runtime::error::{Error, Result};

use super::index_file::IndexFile;
use crate::output::spill::{Spill, SpilledBlock};

/// Chooses the rows that are to go. All the copies of a row must fare alike.
pub(crate) trait Marker {
    /// It gives an item for each file, and may be called again with files that have come since.
    fn mark(&mut self, files: &[&IndexFile], spill: &Spill) -> Result<Vec<Option<SavedMarks>>>;
}

#[derive(Default)]
pub(crate) struct Marks {
    bits: Vec<u8>,
    rows: u64,
    first_copies: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct SavedMarks {
    bits: SpilledBlock,
    pub rows: u64,
    pub first_copies: u64,
}

impl Marks {
    pub fn add(&mut self, place: u64, is_first_copy: bool) {
        let byte = (place / 8) as usize;
        if self.bits.len() <= byte {
            self.bits.resize(byte + 1, 0);
        }
        self.bits[byte] |= 1 << (place % 8);
        self.rows += 1;
        self.first_copies += u64::from(is_first_copy);
    }

    #[inline]
    pub fn has(&self, place: u64) -> bool {
        self.bits.get((place / 8) as usize).is_some_and(|it| it >> (place % 8) & 1 == 1)
    }

    /// `None` if there are none.
    pub fn save(self, spill: &Spill) -> Result<Option<SavedMarks>> {
        if self.rows == 0 {
            return Ok(None);
        }
        let mut bits = spill.start_chain();
        spill.append(&mut bits, &self.bits)?;
        Ok(Some(SavedMarks { bits, rows: self.rows, first_copies: self.first_copies }))
    }

    pub fn load(saved: Option<SavedMarks>, spill: &Spill) -> Result<Self> {
        let Some(SavedMarks { bits: chain, rows, first_copies }) = saved else {
            return Ok(Self::default());
        };
        let mut bits = Vec::new();
        spill
            .replay(chain)
            .and_then(|mut it| it.read_to_end(&mut bits))
            .map_err(Error::temporary_file)?;
        Ok(Self { bits, rows, first_copies })
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }
}
