//! The hot loop: parses each chunk's lines straight into batches.

use std::path::Path;

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, Span};
use gridwright_records::dialect::Escape;
use gridwright_records::file_split::{FileSplit, OpenSplit};
use gridwright_records::framing::{Framing, TextFraming};
use gridwright_records::plain_copy::PlainCopy;
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_records::source::{EscapeCheck, ReadWith, RecordForm, Source};
use gridwright_runtime::error::Result;
use memchr::{memchr_iter, memrchr};

use crate::chunks::{Chunk, Chunks};
use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::parser::Parser;
use crate::scan::Record;
use crate::sniff::quote_trial::check_escapes;

pub(crate) struct TextSource {
    chunks: Chunks<'static>,
    parser: Option<Parser>,
    policy: RecordPolicy,
    window: Option<Region>,
    refuses_returns: bool,
    refuses_line_breaks: bool,
    escape_check: EscapeCheck,
    buffer: Box<BatchBuffer>,
    copy: Option<PlainCopy>,
}

pub fn open(
    split: OpenSplit,
    framing: TextFraming,
    options: ReadWith<&Layout>,
) -> Result<Box<dyn Source>> {
    TextSource::boxed(
        Chunks::open(split, framing, options.policy.max_record, options.window)?,
        options,
    )
}

impl TextSource {
    pub fn boxed(chunks: Chunks<'static>, options: ReadWith<&Layout>) -> Result<Box<dyn Source>> {
        let ReadWith { schema: layout, policy, window, refuses_returns, form, escape_check } =
            options;

        let is_foreign = chunks.current().split.is_foreign();
        let is_in_doubt = |it: &Layout| {
            is_foreign
                && it.quotes
                && it.quoting.escape == Escape::Quote
                && it.columns != Columns::GeoJson
        };
        Ok(Box::new(Self {
            chunks,
            parser: layout.map(|layout| Parser::new(layout).strict_if(is_foreign)),
            refuses_line_breaks: form == RecordForm::Line,
            escape_check: if layout.is_some_and(is_in_doubt) {
                escape_check
            } else {
                EscapeCheck::None
            },
            policy,
            window: window.map(|window| window.half_open()),
            refuses_returns,
            buffer: BatchBuffer::new(),
            copy: None,
        }))
    }

    /// Compiled once for each `is_wanted`, so that a build pays nothing for a query's window.
    #[inline(never)]
    fn parse(
        &mut self,
        parser: Parser,
        is_wanted: impl Fn(&Rect) -> bool,
        sink: &mut dyn BatchSink,
    ) -> Result<()> {
        let chunk = self.chunks.current();
        let mut gatherer = Gatherer {
            chunk: &chunk,
            policy: self.policy,
            buffer: &mut self.buffer,
            count: 0,
            sink,
        };
        parser.scan(
            chunk.text,
            chunk.split.is_foreign(),
            #[inline(always)]
            |record| gatherer.add(record, &is_wanted),
        )?;
        gatherer.flush()
    }

    /// For records that may hold line breaks.
    fn parse_records(&mut self, parser: Parser, sink: &mut dyn BatchSink) -> Result<()> {
        let (chunk, window) = (self.chunks.current(), self.window);
        let mut gatherer = Gatherer {
            chunk: &chunk,
            policy: self.policy,
            buffer: &mut self.buffer,
            count: 0,
            sink,
        };
        for (offset, mut text) in chunk.records() {
            if chunk.split.is_foreign() && offset + text.len() < chunk.text.len() {
                text = text.strip_suffix(b"\r").unwrap_or(text);
            }
            if self.refuses_line_breaks && text.contains(&b'\n') {
                return Err(chunk.error(offset, Malformed::QuotedLineBreak));
            }
            if let Some(record) = parser.record(offset, text) {
                gatherer.add(record, &|bounds| window.is_none_or(|it| it.touches(bounds)))?;
            }
        }
        gatherer.flush()
    }

    fn pass_unparsed(&mut self, sink: &mut dyn BatchSink) -> Result<()> {
        let (chunk, mut count) = (self.chunks.current(), 0);
        for (start, line) in chunk.records() {
            if self.refuses_line_breaks && line.contains(&b'\n') {
                return Err(chunk.error(start, Malformed::QuotedLineBreak));
            }
            self.buffer.spans[count] = Span { start, length: line.len() };
            count += 1;
            if count == BATCH_SIZE {
                sink.take(self.buffer.batch(std::mem::take(&mut count), chunk.text, chunk.offset))?;
            }
        }
        sink.take(self.buffer.batch(count, chunk.text, chunk.offset))
    }
}

/// Turns a chunk's records into batches.
struct Gatherer<'a> {
    chunk: &'a Chunk<'a>,
    policy: RecordPolicy,
    buffer: &'a mut BatchBuffer,
    count: usize,
    sink: &'a mut dyn BatchSink,
}

impl Gatherer<'_> {
    #[inline(always)]
    fn add(&mut self, record: Record, is_wanted: &impl Fn(&Rect) -> bool) -> Result<()> {
        let Record { offset, text, bounds } = record;
        let bounds = match self.policy.admit(bounds).map_err(|it| self.chunk.error(offset, it))? {
            Placement::At(bounds) if is_wanted(&bounds) => bounds,
            Placement::At(_) => return Ok(()),
            Placement::Aside(reason) => return self.sink.set_aside(text, reason),
        };
        self.buffer.boxes[self.count] = bounds;
        self.buffer.spans[self.count] = Span { start: offset, length: text.len() };
        self.count += 1;
        if self.count < BATCH_SIZE { Ok(()) } else { self.flush() }
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<()> {
        let count = std::mem::take(&mut self.count);
        self.sink.take(self.buffer.batch(count, self.chunk.text, self.chunk.offset))
    }
}

impl Source for TextSource {
    fn read(&mut self, sink: &mut dyn BatchSink) -> Result<Option<usize>> {
        if !self.chunks.advance()? {
            return Ok(None);
        }
        if let Some(copy) = self.copy.take() {
            let chunk = self.chunks.current();
            self.copy = PlainCopy::unless_failed(copy.with(chunk.text), chunk.split.name());
        }
        if self.refuses_returns {
            check_returns(&self.chunks.current())?;
        }
        if let Some(parser) =
            self.parser.as_ref().filter(|_| self.escape_check != EscapeCheck::None)
        {
            check_escapes(&self.chunks.current(), parser.dialect, self.escape_check)?;
        }
        match (self.parser.clone(), self.window) {
            (Some(parser), _) if parser.dialect.quoting.spans_lines => {
                self.parse_records(parser, sink)?
            }
            (Some(parser), None) => self.parse(parser, |_| true, sink)?,
            (Some(parser), Some(window)) => self.parse(parser, |it| window.touches(it), sink)?,
            (None, _) => self.pass_unparsed(sink)?,
        }
        Ok(Some(self.chunks.current().text.len()))
    }

    fn progress(&self) -> f32 {
        self.chunks.current().progress()
    }

    fn move_to(&mut self, part: &FileSplit) {
        if let Framing::Text(framing) = part.framing {
            self.chunks.move_to(part.start, part.end, framing);
        }
    }

    fn start_copy(&mut self, dir: &Path) -> Result<()> {
        let split = self.chunks.current().split;
        let TextFraming::Stream { preamble } = split.framing else { return Ok(()) };
        self.copy =
            PlainCopy::unless_failed(PlainCopy::start(dir, &split.path, preamble), split.name());
        self.chunks.decode_ahead()
    }

    fn take_copy(&mut self) -> Option<PlainCopy> {
        self.copy.take()
    }
}

fn check_returns(chunk: &Chunk) -> Result<()> {
    let ends_a_line =
        |at: usize| chunk.split.is_foreign() && chunk.text.get(at + 1) == Some(&b'\n');
    let Some(at) = memchr_iter(b'\r', chunk.text).find(|&at| !ends_a_line(at)) else {
        return Ok(());
    };
    let start = memrchr(b'\n', &chunk.text[..at]).map_or(0, |end| end + 1);
    Err(chunk.error(start, Malformed::CarriageReturn))
}
