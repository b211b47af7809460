//! Many records with their boxes: what every source yields.
//!
//! A record is any bytes, which only its schema understands. So routing, sampling, shuffling and
//! spilling are written once, and a format is chosen once for each batch and not for each record.

use arrow_array::ArrayRef;
use gridwright_geometry::rect::Rect;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_runtime::error::Result;

/// Up to `BATCH_SIZE` records.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Closed. They are the whole plane if the source was given no schema.
    pub boxes: &'a [Rect],
    pub spans: &'a [Span],
    /// Holds the records. A fast copy may read past one, so this goes on as far as it can.
    pub bytes: &'a [u8],
    /// Where `bytes` starts among those of the decoded file.
    pub position: u64,
}

/// A record's place in its batch's bytes.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub length: usize,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub fn record(&self, span: &Span) -> &'a [u8] {
        &self.bytes[span.start..][..span.length]
    }

    pub fn records(self) -> impl Iterator<Item = (&'a Rect, &'a [u8])> {
        self.boxes.iter().zip(self.spans.iter().map(move |span| self.record(span)))
    }
}

/// Room for the boxes and spans of one batch.
pub struct BatchBuffer {
    pub boxes: [Rect; BATCH_SIZE],
    pub spans: [Span; BATCH_SIZE],
}

impl BatchBuffer {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            boxes: [Rect::PLANE; BATCH_SIZE],
            spans: [Span { start: 0, length: 0 }; BATCH_SIZE],
        })
    }

    /// Its first `count` records.
    pub fn batch<'a>(&'a self, count: usize, bytes: &'a [u8], position: u64) -> Batch<'a> {
        Batch { boxes: &self.boxes[..count], spans: &self.spans[..count], bytes, position }
    }
}

/// Why a record goes to no cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetAside {
    NoGeometry,
    Malformed,
}

/// Takes what a source reads.
pub trait BatchSink {
    fn take(&mut self, batch: Batch) -> Result<()>;

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()>;

    /// So many records have failed the filter.
    fn filter_out(&mut self, _count: u64) {}

    /// A source that reprojects asks this first, with the record and its box as the file has them.
    fn wants(&self, _bounds: &Rect, _record: &[u8]) -> bool {
        true
    }

    /// The records from here on are rows of these columns, under `RecordForm::Numbered`.
    fn begin_columns(&mut self, _columns: &[ArrayRef]) {}

    /// It follows `begin_columns`, and tells the place in the file of each of their rows.
    fn number_rows(&mut self, _place_of: &dyn Fn(usize) -> u64) {}

    /// The records from here on each have about so many bytes more, in columns that were not read.
    fn expect_unread(&mut self, _bytes: u64) {}
}

/// A sink for records that were read without a schema, so that none is set aside.
pub struct EachRecord<F>(pub F);

impl<F: FnMut(&[u8]) -> Result<()>> BatchSink for EachRecord<F> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        batch.records().try_for_each(|(_, record)| self.0(record))
    }

    fn set_aside(&mut self, record: &[u8], _: SetAside) -> Result<()> {
        self.0(record)
    }
}
