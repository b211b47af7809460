//! One thread's buffers, in which records gather into blocks.

use gridwright_geometry::rect::Rect;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::block::{Block, Destination, RECORD_END};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::huge_pages;
use gridwright_runtime::prefetch::prefetch;
use gridwright_runtime::units::KIB;
use memmap2::MmapMut;

/// Short records are copied as this many bytes, which takes a few instructions and no call.
const STRIDE: usize = 32;
const AHEAD: usize = 128;
const MIN_CAPACITY: usize = 128;
pub(crate) const MAX_CAPACITY: usize = 128 * KIB;

/// One cache line.
#[repr(align(64))]
struct Bin {
    bounds: Rect,
    /// Its free part of the arena. Both are 0 while it has none.
    next: usize,
    end: usize,
    records: u32,
    replicas: u32,
    destination: Destination,
}

/// Takes each full block.
pub(crate) type BlockSink<'a> = &'a mut dyn FnMut(Block) -> Result<()>;

pub(crate) struct Bins {
    bins: Vec<Bin>,
    /// All the buffers in one mapping, so that thousands of them fit in a few huge pages.
    arena: MmapMut,
    capacity: usize,
    planned_cells: usize,
    /// The starts of the buffers that no bin has; the lowest is last.
    spare: Vec<usize>,
}

impl Bins {
    /// The bins that `new` makes, by position: those of the cells, then two for what is set aside.
    pub fn destinations(partitioning: &Partitioning) -> impl Iterator<Item = Destination> {
        let cells = partitioning.cells.iter().map(|cell| Destination::Cell(cell.id));
        cells.chain([Destination::Skipped, Destination::Unplaced])
    }

    /// Bins in at most `budget` bytes.
    pub fn new(partitioning: &Partitioning, budget: usize) -> Result<Self> {
        /// Room for bins that are added later.
        const LEAST_BUFFERS: usize = 256;
        let bins: Vec<Bin> = Self::destinations(partitioning).map(Bin::new).collect();
        let capacity = (budget / bins.len().max(1)).clamp(MIN_CAPACITY, MAX_CAPACITY);
        let buffers = (budget / capacity).clamp(1, bins.len().max(LEAST_BUFFERS));
        let arena = huge_pages::allocate(buffers * capacity)
            .map_err(Error::io("allocate", "the memory for buffers"))?;
        Ok(Self {
            bins,
            arena,
            capacity,
            planned_cells: partitioning.cells.len(),
            spare: (0..buffers).rev().map(|buffer| buffer * capacity).collect(),
        })
    }

    /// Adds a bin and returns its position.
    pub fn add(&mut self, destination: Destination) -> usize {
        self.bins.push(Bin::new(destination));
        self.bins.len() - 1
    }

    /// The position of the bin for records that are skipped or unplaced.
    pub fn position_aside(&self, destination: Destination) -> usize {
        self.planned_cells + usize::from(destination == Destination::Unplaced)
    }

    #[inline(never)]
    pub fn push_aside(
        &mut self,
        destination: Destination,
        record: &[u8],
        sink: BlockSink,
    ) -> Result<()> {
        self.push(self.position_aside(destination), record, record.len(), &Rect::EMPTY, false, sink)
    }

    /// Fetches the places where these bins will be written, if there are too many to stay in the cache.
    #[inline]
    pub fn expect(&self, positions: &[u32]) {
        const BINS_IN_CACHE: usize = 256;
        if self.bins.len() > BINS_IN_CACHE {
            for bin in positions.iter().filter_map(|&at| self.bins.get(at as usize)) {
                prefetch(&self.arena, bin.next);
                prefetch(&self.arena, bin.next + STRIDE);
            }
        }
    }

    /// Adds the record `source[..length]`. What follows it in `source` may be read, but is not kept.
    #[inline(always)]
    pub fn push(
        &mut self,
        at: usize,
        source: &[u8],
        length: usize,
        bounds: &Rect,
        is_replica: bool,
        sink: BlockSink,
    ) -> Result<()> {
        let bin = &mut self.bins[at];
        let free = &mut self.arena[bin.next..bin.end];
        if let (true, Some(to), Some(from)) =
            (length < STRIDE, free.first_chunk_mut::<STRIDE>(), source.first_chunk())
        {
            *to = *from;
        } else if length < free.len() {
            copy_long(&mut free[..length], &source[..length]);
        } else {
            return self.push_after_flush(at, &source[..length], bounds, is_replica, sink);
        }
        free[length] = RECORD_END;
        bin.next += length + 1;
        bin.records += 1;
        bin.replicas += u32::from(is_replica);
        bin.bounds = bin.bounds.union(bounds);
        // The processor cannot follow so many streams by itself, and stores wait for their lines.
        prefetch(free, AHEAD);
        Ok(())
    }

    #[inline(never)]
    fn push_after_flush(
        &mut self,
        at: usize,
        record: &[u8],
        bounds: &Rect,
        is_replica: bool,
        sink: BlockSink,
    ) -> Result<()> {
        self.release(at, sink)?;
        if record.len() >= self.capacity {
            let (destination, bytes) =
                (self.bins[at].destination, &[record, &[RECORD_END]].concat());
            return sink(Block {
                destination,
                records: 1,
                replicas: is_replica.into(),
                bounds: *bounds,
                bytes,
            });
        }
        if self.spare.is_empty() {
            self.release_all(sink)?;
        }
        let start = self.spare.pop().expect("every buffer was just released");
        (self.bins[at].next, self.bins[at].end) = (start, start + self.capacity);
        self.push(at, record, record.len(), bounds, is_replica, sink)
    }

    /// Hands over what a bin holds, and takes back its buffer.
    pub fn release(&mut self, at: usize, sink: BlockSink) -> Result<()> {
        let Bin { bounds, next, end, records, replicas, destination } = self.bins[at];
        if records == 0 {
            return Ok(());
        }
        self.bins[at] = Bin::new(destination);
        self.spare.push(end - self.capacity);
        sink(Block {
            destination,
            records,
            replicas,
            bounds,
            bytes: &self.arena[end - self.capacity..next],
        })
    }

    pub fn release_all(&mut self, sink: BlockSink) -> Result<()> {
        (0..self.bins.len()).try_for_each(|at| self.release(at, sink))
    }
}

impl Bin {
    fn new(destination: Destination) -> Self {
        Self { bounds: Rect::EMPTY, next: 0, end: 0, records: 0, replicas: 0, destination }
    }
}

/// Out of line, or the compiler turns the copy of a short record into a call as well.
#[inline(never)]
fn copy_long(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}
