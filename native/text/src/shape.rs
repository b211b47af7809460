//! A record that a caller gives to a writer.

use gridwright_geometry::rect::Rect;

/// A record to write: one line of text, without its LF.
#[derive(Debug, Clone, Copy)]
pub struct Shape<'a> {
    /// The record, and then whatever follows it in memory, which the fast paths may read.
    #[doc(hidden)]
    pub source: &'a [u8],
    #[doc(hidden)]
    pub length: usize,
    #[doc(hidden)]
    pub bounds: Option<Rect>,
}

impl<'a> Shape<'a> {
    /// A record whose box the writer parses.
    pub fn text(text: &'a [u8]) -> Self {
        Self::at_start_of(text, text.len(), None)
    }

    /// A record whose closed box is known.
    pub fn with_bounds(text: &'a [u8], bounds: Rect) -> Self {
        Self::at_start_of(text, text.len(), Some(bounds))
    }

    #[doc(hidden)]
    #[inline]
    pub fn at_start_of(source: &'a [u8], length: usize, bounds: Option<Rect>) -> Self {
        Self { source, length, bounds }
    }

    #[inline]
    #[doc(hidden)]
    pub fn line(&self) -> &'a [u8] {
        &self.source[..self.length]
    }
}
