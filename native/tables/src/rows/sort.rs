//! Puts records in Hilbert order. More than fit in memory are sorted in runs, which wait in a
//! nameless file and are merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use gridwright_geometry::rect::Rect;
use gridwright_partition::curve::{Curve, Order};
use gridwright_runtime::huge_pages;
use gridwright_runtime::prefetch::prefetch;
use gridwright_runtime::units::{KIB, MIB};
use memmap2::MmapMut;

use super::record::{LENGTH_SIZE, RowRecord};

/// An entry is the curve's upper bits and then the record's offset, so that plain integers are sorted.
const OFFSET_BITS: u32 = 28;
const MAX_RUN: usize = 1 << OFFSET_BITS;
/// Every record with a geometry has at least so many bytes.
const SMALLEST_RECORD: usize = 29;

const PIECE: usize = 256 * KIB;
/// So many records spread the cost of a batch, and still fit the processor's cache.
const BATCH_RECORDS: usize = 1024;
const BATCH_BYTES: usize = MIB;

#[derive(Default)]
pub(crate) struct SortedRows {
    /// The only run, or the one that is being made. It serves cell after cell.
    run: Option<MmapMut>,
    entries: Vec<u64>,
    spilled: Option<(File, Vec<Range<u64>>)>,
    memory: usize,
}

fn cut_off() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a record in a temporary file is damaged")
}

fn offset(entry: u64) -> usize {
    (entry % MAX_RUN as u64) as usize
}

impl SortedRows {
    /// Takes `size` bytes of blocks, whose records lie in `bounds`.
    pub fn sort(
        &mut self,
        blocks: &mut dyn Read,
        size: usize,
        bounds: Rect,
        memory: usize,
        spill_dir: &Path,
    ) -> io::Result<()> {
        let curve = Curve { order: Order::Hilbert, extent: bounds };
        let with_entry = SMALLEST_RECORD + size_of::<u64>();
        let run_size = (memory / with_entry * SMALLEST_RECORD).clamp(KIB, MAX_RUN);
        let mut run =
            self.run.take().map_or_else(|| huge_pages::allocate(size.min(run_size) + 1), Ok)?;
        let (mut unread, mut carried) = (size, 0);
        (self.spilled, self.memory) = (None, memory);
        loop {
            // A record that is larger than a run makes a run of its own.
            let limit = run_size.max(RowRecord::size(&run[..carried]).map_or(0, |size| size + 1));
            let filled = (carried + unread).min(limit);
            if run.len() < filled {
                let smaller = std::mem::replace(&mut run, huge_pages::allocate(limit)?);
                run[..carried].copy_from_slice(&smaller[..carried]);
            }
            self.entries.clear();
            let mut used = 0;
            // In pieces, so that the keys are found while the records are in the cache.
            for start in (carried..filled).step_by(PIECE) {
                let end = filled.min(start + PIECE);
                blocks.read_exact(&mut run[start..end])?;
                used = self.add_entries(&run[..end], used, &curve)?;
            }
            self.entries.sort_unstable();
            unread -= filled - carried;
            if unread > 0 || self.spilled.is_some() {
                self.spill(&run, spill_dir)?;
            }
            if unread == 0 {
                self.run = self.spilled.is_none().then_some(run);
                return if used == filled { Ok(()) } else { Err(cut_off()) };
            }
            run.copy_within(used..filled, 0);
            carried = filled - used;
        }
    }

    /// Adds the whole records from `at` on, and says where they end.
    fn add_entries(&mut self, bytes: &[u8], mut at: usize, curve: &Curve) -> io::Result<usize> {
        while let Some(size) = RowRecord::size(&bytes[at..]).filter(|size| at + size < bytes.len())
        {
            let bounds =
                RowRecord::read(&bytes[at..]).and_then(|it| it.bounds()).map_err(|_| cut_off())?;
            let key = bounds.map_or(u64::MAX, |bounds| curve.key(bounds.centre()));
            self.entries.push(key >> OFFSET_BITS << OFFSET_BITS | at as u64);
            // A block has a line end after each record.
            at += size + 1;
        }
        Ok(at)
    }

    /// Gives each entry of a run, and its record.
    #[inline(always)]
    fn visit(
        &self,
        run: &[u8],
        mut each: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        const AHEAD: usize = 12;
        for (at, &entry) in self.entries.iter().enumerate() {
            if let Some(&later) = self.entries.get(at + AHEAD) {
                [0, 64, 128].into_iter().for_each(|line| prefetch(&run[offset(later)..], line));
            }
            let record = &run[offset(entry)..];
            each(entry, &record[..RowRecord::size(record).ok_or_else(cut_off)?])?;
        }
        Ok(())
    }

    fn spill(&mut self, run: &[u8], dir: &Path) -> io::Result<()> {
        let (file, mut runs) = match self.spilled.take() {
            Some(spilled) => spilled,
            None => (tempfile::tempfile_in(dir)?, Vec::new()),
        };
        let start = runs.last().map_or(0, |run| run.end);
        let (mut writer, mut end) = (BufWriter::with_capacity(PIECE, file), start);
        self.visit(run, |entry, record| {
            end += (size_of::<u64>() + record.len()) as u64;
            writer.write_all(&entry.to_le_bytes())?;
            writer.write_all(record)
        })?;
        runs.push(start..end);
        self.spilled = Some((writer.into_inner()?, runs));
        Ok(())
    }

    /// Gives the records to `each`, in order. It may be called again.
    pub fn for_each_batch(
        &self,
        each: impl FnMut(&[RowRecord]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut batch = Gathered { bytes: Vec::new(), starts: Vec::new(), each };
        if let Some((file, runs)) = &self.spilled {
            merge(file, runs, (self.memory / runs.len()).clamp(4 * KIB, PIECE), &mut batch)?;
        }
        if let Some(run) = &self.run {
            self.visit(run, |_, record| batch.add(record))?;
        }
        if batch.starts.is_empty() { Ok(()) } else { batch.hand_over() }
    }
}

/// Records side by side, since each column is decoded in a pass of its own.
struct Gathered<F> {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    each: F,
}

impl<F: FnMut(&[RowRecord]) -> io::Result<()>> Gathered<F> {
    #[inline]
    fn add(&mut self, record: &[u8]) -> io::Result<()> {
        self.starts.push(self.bytes.len());
        self.bytes.extend_from_slice(record);
        let is_full = self.starts.len() == BATCH_RECORDS || self.bytes.len() >= BATCH_BYTES;
        if is_full { self.hand_over() } else { Ok(()) }
    }

    fn hand_over(&mut self) -> io::Result<()> {
        let mut records = Vec::with_capacity(self.starts.len());
        for start in self.starts.drain(..) {
            records.push(RowRecord::read(&self.bytes[start..]).map_err(|_| cut_off())?);
        }
        (self.each)(&records)?;
        self.bytes.clear();
        Ok(())
    }
}

struct Run<'a>(&'a File, Range<u64>);

impl Read for Run<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(file, left) = self;
        let wanted = buffer.len().min((left.end - left.start) as usize);
        file.read_at(&mut buffer[..wanted], left.start).inspect(|&count| left.start += count as u64)
    }
}

fn next_key(run: &mut BufReader<Run>) -> io::Result<Option<u64>> {
    let mut entry = [0; 8];
    if io::BufRead::fill_buf(run)?.is_empty() {
        return Ok(None);
    }
    run.read_exact(&mut entry).map(|()| Some(u64::from_le_bytes(entry) >> OFFSET_BITS))
}

fn merge(
    file: &File,
    runs: &[Range<u64>],
    buffer: usize,
    batch: &mut Gathered<impl FnMut(&[RowRecord]) -> io::Result<()>>,
) -> io::Result<()> {
    let open = |run: &Range<u64>| BufReader::with_capacity(buffer, Run(file, run.clone()));
    let (mut runs, mut heads): (Vec<_>, _) = (runs.iter().map(open).collect(), BinaryHeap::new());
    for (at, run) in runs.iter_mut().enumerate() {
        heads.extend(next_key(run)?.map(|key| Reverse((key, at))));
    }
    let mut record = Vec::new();
    while let Some(Reverse((_, at))) = heads.pop() {
        record.resize(LENGTH_SIZE, 0);
        runs[at].read_exact(&mut record)?;
        record.resize(RowRecord::size(&record).ok_or_else(cut_off)?, 0);
        runs[at].read_exact(&mut record[LENGTH_SIZE..])?;
        batch.add(&record)?;
        heads.extend(next_key(&mut runs[at])?.map(|key| Reverse((key, at))));
    }
    Ok(())
}
