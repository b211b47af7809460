//! Reads a file of one version of an index, and passes each record at its first copy only.

use arrow_array::ArrayRef;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchBuffer, BatchSink, SetAside};
use gridwright_records::doubts::Doubts;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::Source;
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_tables::formats::open_source;
use gridwright_tables::input::ReadOptions;

use crate::replicas::ReplicaRule;
use crate::split::{Split, SplitKind};

/// Which of an index file's records pass.
enum CopyFilter {
    None,
    /// For this window.
    FirstCopies(ReplicaRule, Rect),
    /// By the boxes that this reader finds, and not those of the batch.
    FirstCopiesBy(ReplicaRule, Box<dyn RecordReader>),
    /// None is placed; the reader says why.
    SetAside(Option<Box<dyn RecordReader>>),
}

/// Reads a file of one version of an index.
pub(crate) struct IndexSource {
    store: Store,
    split: Split,
    source: Box<dyn Source>,
    filter: CopyFilter,
    /// Whether the file can be exchanged even while it is open.
    is_unsteady: bool,
    kept: Box<BatchBuffer>,
}

impl IndexSource {
    pub fn open(split: &Split, open: OpenSplit, mut options: ReadOptions) -> Result<Self> {
        let (store, is_unsteady) = (open.store, open.file.may_follow_path());
        options.policy.max_record = RecordPolicy::STORED.max_record;
        options.window = split.window;
        // Its records were admitted as they came, and are in doubt only under other columns.
        if !matches!(split.kind, SplitKind::Reread(..)) {
            options.policy.doubts = Doubts::NONE;
        }
        let window = options.window.unwrap_or(Rect::PLANE);
        let filter = match &split.kind {
            SplitKind::Stored(Some(rule)) => CopyFilter::FirstCopies(rule.clone(), window),
            SplitKind::Reread(Some(rule), schema) => {
                CopyFilter::FirstCopiesBy(rule.clone(), schema.reader())
            }
            SplitKind::Skipped => CopyFilter::SetAside(options.schema.take().map(|it| it.reader())),
            _ => CopyFilter::None,
        };
        let source = open_source(open, options).map_err(|it| split.explain(store, it))?;
        Ok(Self {
            store: store.clone(),
            split: split.clone(),
            source,
            filter,
            is_unsteady,
            kept: BatchBuffer::new(),
        })
    }
}

impl Source for IndexSource {
    fn read(&mut self, sink: &mut dyn BatchSink) -> Result<Option<usize>> {
        let (filter, seen) = (&self.filter, &self.split.seen[..]);
        let is_reprojected = self.split.file.crs.reprojection.is_some();
        let mut filtered = Filtered { filter, seen, is_reprojected, kept: &mut self.kept, sink };
        let read =
            self.source.read(&mut filtered).map_err(|it| self.split.explain(&self.store, it))?;
        if read.is_none() && self.is_unsteady {
            self.split.check_version(&self.store)?;
        }
        Ok(read)
    }

    fn progress(&self) -> f32 {
        self.source.progress()
    }

    fn move_to(&mut self, part: &FileSplit) {
        self.source.move_to(part);
    }
}

struct Filtered<'a> {
    filter: &'a CopyFilter,
    seen: &'a [Rect],
    /// Whether the source asks about each record first, since a batch has other boxes than the file.
    is_reprojected: bool,
    kept: &'a mut BatchBuffer,
    sink: &'a mut dyn BatchSink,
}

impl Filtered<'_> {
    #[inline]
    fn passes(&self, bounds: &Rect, record: &[u8]) -> bool {
        let is_first = match self.filter {
            CopyFilter::FirstCopies(rule, window) => rule.reports(bounds, window),
            CopyFilter::FirstCopiesBy(rule, reader) => is_first_copy(rule, &**reader, record),
            CopyFilter::None | CopyFilter::SetAside(_) => true,
        };
        is_first && !self.seen.iter().any(|window| window.meets(bounds))
    }

    fn keep(&mut self, batch: Batch) -> Result<()> {
        let mut count = 0;
        for (bounds, span) in batch.boxes.iter().zip(batch.spans) {
            if !self.passes(bounds, batch.record(span)) {
                continue;
            }
            (self.kept.boxes[count], self.kept.spans[count]) = (*bounds, *span);
            count += 1;
        }
        self.sink.take(self.kept.batch(count, batch.bytes, batch.position))
    }
}

fn is_first_copy(rule: &ReplicaRule, reader: &dyn RecordReader, record: &[u8]) -> bool {
    reader.bounds(record).ok().flatten().is_none_or(|bounds| rule.reports(&bounds, &Rect::PLANE))
}

impl BatchSink for Filtered<'_> {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.sink.begin_columns(columns);
    }

    fn number_rows(&mut self, place_of: &dyn Fn(usize) -> u64) {
        self.sink.number_rows(place_of);
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        match self.filter {
            CopyFilter::SetAside(reader) => batch.records().try_for_each(|(_, record)| {
                let is_empty = reader.as_ref().is_some_and(|it| it.bounds(record) == Ok(None));
                self.sink.set_aside(
                    record,
                    if is_empty { SetAside::NoGeometry } else { SetAside::Malformed },
                )
            }),
            CopyFilter::None if self.seen.is_empty() => self.sink.take(batch),
            _ if self.is_reprojected => self.sink.take(batch),
            _ => self.keep(batch),
        }
    }

    fn filter_out(&mut self, count: u64) {
        self.sink.filter_out(count);
    }

    fn wants(&self, bounds: &Rect, record: &[u8]) -> bool {
        self.passes(bounds, record)
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        match self.filter {
            CopyFilter::FirstCopiesBy(rule, reader) if !is_first_copy(rule, &**reader, record) => {
                Ok(())
            }
            _ => self.sink.set_aside(record, reason),
        }
    }
}

impl Split {
    pub fn open(&self, store: &Store, options: ReadOptions) -> Result<Box<dyn Source>> {
        self.source_of(self.open_file(store)?, options)
    }

    pub fn source_of(&self, open: OpenSplit, options: ReadOptions) -> Result<Box<dyn Source>> {
        match open.origin {
            Origin::Index => Ok(Box::new(IndexSource::open(self, open, options)?)),
            Origin::User | Origin::Pipe => open_source(open, options),
        }
    }
}
