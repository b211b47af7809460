//! Which rows of a file are to go: a bit for each, which waits in a stash.

use gridwright_catalog::split::Split;
use gridwright_runtime::error::Result;
use serde::{Deserialize, Serialize};

use super::index_file::IndexFile;
use crate::steps::stash::{Stash, Stashed};
use crate::steps::step::{Context, Item};
use crate::steps::workers::Workers;

/// Chooses the rows that are to go. All the copies of a row must fare alike.
pub(crate) trait Marker {
    /// It gives an item for each file, and may be called again with files that have come since.
    fn mark(&mut self, files: &[IndexFile], workers: &Workers) -> Result<Vec<Option<SavedMarks>>>;
}

#[derive(Default)]
pub(crate) struct Marks {
    bits: Vec<u64>,
    rows: u64,
    first_copies: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedMarks {
    bits: Stashed,
    pub rows: u64,
    pub first_copies: u64,
}

impl Marks {
    pub fn add(&mut self, place: u64, is_first_copy: bool) {
        let word = (place / 64) as usize;
        if self.bits.len() <= word {
            self.bits.resize(word + 1, 0);
        }
        self.bits[word] |= 1 << (place % 64);
        self.rows += 1;
        self.first_copies += u64::from(is_first_copy);
    }

    #[inline]
    pub fn has(&self, place: u64) -> bool {
        self.bits.get((place / 64) as usize).is_some_and(|it| it >> (place % 64) & 1 == 1)
    }

    /// `None` if there are none.
    pub fn save(self, stash: &Stash) -> Result<Option<SavedMarks>> {
        let Self { bits, rows, first_copies } = self;
        let save = || Ok(SavedMarks { bits: stash.put_words(&bits)?, rows, first_copies });
        (rows > 0).then(save).transpose()
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MarkedFile {
    /// It differs from that of every other file of the change.
    pub number: usize,
    pub file: IndexFile,
    pub marks: Option<SavedMarks>,
}

impl MarkedFile {
    pub fn load_marks(&self, context: &Context) -> Result<Marks> {
        let Some(SavedMarks { bits, rows, first_copies }) = self.marks.clone() else {
            return Ok(Marks::default());
        };
        Ok(Marks { bits: context.stash.words(context.store, &[bits])?, rows, first_copies })
    }
}

impl Item for MarkedFile {
    fn splits(&self) -> Vec<Split> {
        self.file.splits()
    }

    fn cell(&self) -> Option<u32> {
        self.file.cell()
    }
}
