//! Reads a file of one version of an index, and passes each record at its first copy only.

use super::split::{Split, SplitKind};
use crate::error::Result;
use crate::formats::batch::{Batch, BatchBuffer, BatchSink, SetAside, Span};
use crate::formats::policy::RecordPolicy;
use crate::formats::schema::RecordReader;
use crate::formats::source::{FileSplit, OpenSplit, ReadOptions, Source};
use crate::geometry::rect::Rect;
use crate::storage::store::Store;
use crate::table::replicas::ReplicaRule;
use arrow_array::ArrayRef;

/// Which of an index file's records pass.
enum Filter {
    None,
    /// For this window.
    FirstCopies(ReplicaRule, Rect),
    /// By the boxes that this reader finds, and not those of the batch.
    FirstCopiesBy(ReplicaRule, Box<dyn RecordReader>),
    /// None is placed; the reader says why.
    SetAside(Option<Box<dyn RecordReader>>),
}

/// Reads a file of one version of an index.
pub(super) struct IndexSource {
    store: Store,
    split: Split,
    source: Box<dyn Source>,
    filter: Filter,
    /// Whether the file can be exchanged even while it is open.
    is_unsteady: bool,
    kept: Box<BatchBuffer>,
}

impl IndexSource {
    pub fn open(split: &Split, open: OpenSplit, mut options: ReadOptions) -> Result<Self> {
        let (store, is_unsteady) = (open.store, open.file.may_follow_path());
        options.policy.max_record = RecordPolicy::STORED.max_record;
        options.window = split.window;
        let window = options.window.unwrap_or(Rect::PLANE);
        let filter = match &split.kind {
            SplitKind::Stored(Some(rule)) => Filter::FirstCopies(rule.clone(), window),
            SplitKind::Reread(Some(rule), schema) => {
                Filter::FirstCopiesBy(rule.clone(), schema.reader())
            }
            SplitKind::Skipped => Filter::SetAside(options.schema.take().map(|it| it.reader())),
            _ => Filter::None,
        };
        let source =
            split.file.framing.open(open, options).map_err(|it| split.explain(store, it))?;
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
        let mut filtered = Filtered { filter, seen, kept: &mut self.kept, sink };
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
    filter: &'a Filter,
    seen: &'a [Rect],
    kept: &'a mut BatchBuffer,
    sink: &'a mut dyn BatchSink,
}

impl Filtered<'_> {
    fn keep(&mut self, batch: Batch, passes: impl Fn(&Rect, &Span) -> bool) -> Result<()> {
        let mut count = 0;
        let is_new = |bounds: &Rect| !self.seen.iter().any(|window| window.meets(bounds));
        let records = batch.boxes.iter().zip(batch.spans);
        for (bounds, span) in records.filter(|(bounds, it)| passes(bounds, it) && is_new(bounds)) {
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

    fn take(&mut self, batch: Batch) -> Result<()> {
        match self.filter {
            Filter::None if self.seen.is_empty() => self.sink.take(batch),
            Filter::None => self.keep(batch, |_, _| true),
            Filter::FirstCopies(rule, window) => self.keep(batch, |it, _| rule.reports(it, window)),
            Filter::FirstCopiesBy(rule, reader) => {
                self.keep(batch, |_, span| is_first_copy(rule, &**reader, batch.record(span)))
            }
            Filter::SetAside(reader) => batch.records().try_for_each(|(_, record)| {
                let is_empty = reader.as_ref().is_some_and(|it| it.bounds(record) == Ok(None));
                self.sink.set_aside(
                    record,
                    if is_empty { SetAside::NoGeometry } else { SetAside::Malformed },
                )
            }),
        }
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        match self.filter {
            Filter::FirstCopiesBy(rule, reader) if !is_first_copy(rule, &**reader, record) => {
                Ok(())
            }
            _ => self.sink.set_aside(record, reason),
        }
    }
}
