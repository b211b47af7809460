//! Rows that lie in several batches, under running numbers.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow_select::concat::concat;
use arrow_select::interleave::interleave;
use arrow_select::take::take;
use gridwright_runtime::units::MIB;

use crate::rows::record::ArrowResult;

struct Chunk {
    columns: Vec<ArrayRef>,
    row_sizes: Vec<u32>,
    bytes: usize,
}

impl Chunk {
    fn new(columns: Vec<ArrayRef>) -> Self {
        let rows = columns.first().map_or(0, |column| column.len());
        let mut row_sizes = vec![0; rows];
        for column in &columns {
            let texts = column.as_string_opt::<i32>().map(|it| it.offsets());
            match texts.or(column.as_binary_opt::<i32>().map(|it| it.offsets())) {
                Some(offsets) => (row_sizes.iter_mut().zip(offsets.lengths()))
                    .for_each(|(size, length)| *size += 4 + length as u32),
                None => {
                    let bytes = column
                        .to_data()
                        .get_slice_memory_size()
                        .unwrap_or(column.get_array_memory_size());
                    row_sizes.iter_mut().for_each(|size| *size += bytes.div_ceil(rows) as u32);
                }
            }
        }
        Self {
            bytes: row_sizes.iter().map(|&size| size as usize + size_of::<u32>()).sum(),
            columns,
            row_sizes,
        }
    }
}

#[derive(Default)]
pub struct ColumnStore {
    chunks: Vec<Chunk>,
    /// For each row that is kept, its chunk and its place there.
    places: Vec<(u32, u32)>,
    /// Those of the earlier chunks, which a single row keeps in memory, and of the rows in the last.
    bytes: usize,
    kept_of_last: usize,
}

impl ColumnStore {
    pub fn has_columns(&self) -> bool {
        !self.chunks.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.kept_of_last + size_of_val(&self.places[..])
    }

    pub fn size_of(&self, number: u32) -> usize {
        let size = |&(chunk, row): &(u32, u32)| self.chunks[chunk as usize].row_sizes[row as usize];
        self.places.get(number as usize).map_or(0, size) as usize
    }

    /// The rows that are kept from now on are of these columns.
    pub fn begin(&mut self, columns: Vec<ArrayRef>) {
        let is_used = self.places.last().is_some_and(|it| it.0 as usize + 1 == self.chunks.len());
        self.chunks.pop_if(|_| !is_used);
        self.bytes += self.chunks.last().filter(|_| is_used).map_or(0, |it| it.bytes);
        self.kept_of_last = 0;
        self.chunks.push(Chunk::new(columns));
    }

    #[inline]
    pub fn keep(&mut self, row: u32) {
        let last = self.chunks.len() - 1;
        self.kept_of_last += self.chunks[last].row_sizes[row as usize] as usize;
        self.places.push((last as u32, row));
    }

    pub fn keep_all(&mut self, columns: Vec<ArrayRef>) {
        if let Some(rows) = columns.first().map(|column| column.len() as u32) {
            self.begin(columns);
            (0..rows).for_each(|row| self.keep(row));
        }
    }

    /// Moves the rows of `other` to the end of these. All the rows of both must have been kept.
    pub fn take_from(&mut self, other: &mut Self) {
        std::mem::take(other).chunks.into_iter().for_each(|chunk| self.keep_all(chunk.columns));
    }

    /// Forgets the rows, but more of the last columns may still be kept.
    pub fn clear(&mut self) {
        self.chunks.drain(..self.chunks.len().saturating_sub(1));
        self.places.clear();
        (self.bytes, self.kept_of_last) = (0, 0);
    }

    /// Joins the chunks, since a gather takes time for each. All their rows must have been kept.
    pub fn merge(&mut self) -> ArrowResult<()> {
        /// Below what 32-bit offsets reach. One column of so many bytes is copied at a time.
        const LARGEST_CHUNK: usize = 256 * MIB;
        let mut chunks = std::mem::take(self).chunks.into_iter().peekable();
        while let Some(first) = chunks.next() {
            let (mut bytes, mut parts) =
                (first.bytes, Vec::from_iter(first.columns.into_iter().map(|it| vec![it])));
            while let Some(next) = chunks.next_if(|it| bytes + it.bytes <= LARGEST_CHUNK) {
                bytes += next.bytes;
                parts.iter_mut().zip(next.columns).for_each(|(parts, column)| parts.push(column));
            }
            let joined =
                |parts: Vec<ArrayRef>| concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)));
            self.keep_all(parts.into_iter().map(joined).collect::<ArrowResult<_>>()?);
        }
        Ok(())
    }

    /// Gives these columns of the rows with these numbers. A row that has no number is null.
    pub fn gather(&self, columns: &[usize], numbers: &[Option<u32>]) -> ArrowResult<Vec<ArrayRef>> {
        let places = || numbers.iter().map(|number| number.map(|it| self.places[it as usize]));
        let first = places().flatten().next().map_or(0, |it| it.0);
        if places().flatten().all(|it| it.0 == first) {
            let rows: UInt32Array = places().map(|it| Some(it?.1)).collect();
            let chunk = &self.chunks[first as usize].columns;
            let is_run =
                rows.null_count() == 0 && rows.values().windows(2).all(|it| it[0] + 1 == it[1]);
            let gather = |&at: &usize| match rows.values().first().filter(|_| is_run) {
                Some(&start) => Ok(chunk[at].slice(start as usize, rows.len())),
                None => take(&chunk[at], &rows, None),
            };
            return columns.iter().map(gather).collect();
        }
        let null_chunk = self.chunks.len();
        let places = Vec::from_iter(
            places().map(|it| it.map_or((null_chunk, 0), |(a, b)| (a as usize, b as usize))),
        );
        let has_nulls = numbers.contains(&None);
        let gather = |&at: &usize| {
            let null = has_nulls.then(|| new_null_array(self.chunks[0].columns[at].data_type(), 1));
            let parts = self.chunks.iter().map(|chunk| &chunk.columns[at]).chain(&null);
            interleave(&Vec::from_iter(parts.map(AsRef::as_ref)), &places)
        };
        columns.iter().map(gather).collect()
    }
}
