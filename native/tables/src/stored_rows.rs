//! Some rows of an index's file, each with its place there.

use arrow_array::ArrayRef;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::policy::Placement;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::Result;

pub struct StoredRow {
    /// In the file, counted from 0.
    pub place: u64,
    pub placement: Placement,
    /// Its place in the `columns` of a table.
    pub(crate) number: usize,
}

impl StoredRow {
    /// Its fields then mean nothing.
    pub fn is_malformed(&self) -> bool {
        matches!(self.placement, Placement::Aside(SetAside::Malformed))
    }
}

/// Takes what one read of a source gives. A table must be read as `RecordForm::Numbered`, and text
/// from its start, with no filter.
#[derive(Default)]
pub struct StoredRows {
    pub rows: Vec<StoredRow>,
    pub records: ByteList,
    pub(crate) columns: Vec<ArrayRef>,
    places: Vec<u64>,
    lines_read: u64,
}

impl StoredRows {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.records.clear();
    }

    #[inline]
    fn push(&mut self, record: &[u8], placement: Placement) {
        let number = record
            .last_chunk()
            .filter(|_| !self.columns.is_empty())
            .map(|it| u32::from_le_bytes(*it) as usize);
        let place = number.map_or(self.lines_read, |it| self.places[it]);
        self.lines_read += 1;
        self.rows.push(StoredRow { place, placement, number: number.unwrap_or(0) });
        self.records.push(record);
    }
}

impl BatchSink for StoredRows {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.columns = columns.into();
    }

    fn number_rows(&mut self, place_of: &dyn Fn(usize) -> u64) {
        self.places = (0..self.columns[0].len()).map(place_of).collect();
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        batch.records().for_each(|(bounds, record)| self.push(record, Placement::At(*bounds)));
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        self.push(record, Placement::Aside(reason));
        Ok(())
    }
}
