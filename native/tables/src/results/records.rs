//! Records that wait, under running numbers, until it is known which of them a result needs.

use arrow_array::ArrayRef;
use gridwright_runtime::byte_list::ByteList;

use super::column_store::ColumnStore;

#[derive(Default)]
pub struct Records {
    /// Those that nobody needs are empty.
    pub bytes: ByteList,
    /// Their values, if their source gives `RecordForm::Numbered`.
    pub columns: ColumnStore,
    count: usize,
}

impl Records {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// About how much memory they take.
    pub fn size(&self) -> usize {
        self.bytes.bytes() + self.columns.bytes()
    }

    /// About how many bytes the values of one have.
    pub fn size_of(&self, number: u32) -> usize {
        self.bytes.get(number as usize).len().max(self.columns.size_of(number))
    }

    pub fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.columns.begin(columns.into());
    }

    /// If not, the records hold their values themselves.
    pub fn has_columns(&self) -> bool {
        self.columns.has_columns()
    }

    /// `keeps_bytes` may be false if only its number is needed, or its row among the columns.
    #[inline]
    pub fn push(&mut self, record: &[u8], keeps_bytes: bool) {
        if keeps_bytes {
            self.bytes.pad_to(self.count);
            self.bytes.push(record);
        }
        if let Some(row) = record.last_chunk().filter(|_| self.columns.has_columns()) {
            self.columns.keep(u32::from_le_bytes(*row));
        }
        self.count += 1;
    }

    /// Counts records of which nothing is needed.
    pub fn skip(&mut self, count: usize) {
        self.count += count;
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.columns.clear();
        self.count = 0;
    }
}
