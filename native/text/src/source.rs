//! The hot loop: parses each chunk's lines straight into batches.

use std::path::Path;

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, Span};
use gridwright_records::dialect::Escape;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin, SplitCrs};
use gridwright_records::framing::{Framing, TextFraming};
use gridwright_records::plain_copy::PlainCopy;
use gridwright_records::source::{EscapeCheck, ReadWith, RecordForm, Source};
use gridwright_runtime::error::Result;
use memchr::{memchr_iter, memrchr};

use crate::chunks::{Chunk, Chunks};
use crate::folder_columns::Completion;
use crate::gatherer::{Admission, Gatherer};
use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::line_filter::{LineFilter, LineTest, Standing};
use crate::parser::Parser;
use crate::reprojected_line::LineReprojector;
use crate::scan::Record;
use crate::sniff::quote_trial::check_escapes;

pub(crate) struct TextSource {
    chunks: Chunks<'static>,
    /// `None` if nothing is parsed.
    parsing: Option<(Parser, Admission)>,
    window: Option<Region>,
    filter: Option<LineFilter>,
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
    test: Option<Box<dyn LineTest>>,
) -> Result<Box<dyn Source>> {
    let filter =
        test.map(|it| LineFilter::new(it, Some((split.split, split.origin)))).transpose()?;
    let layout = options.schema.filter(|_| split.origin != Origin::Index);
    let completion = layout.map(|it| Completion::of(it, split.split)).transpose()?.flatten();
    let crs = &split.split.crs;
    TextSource::boxed(
        Chunks::open(split, framing, options.policy.max_record, options.window)?,
        options,
        filter,
        completion,
        crs,
    )
}

impl TextSource {
    pub fn boxed(
        chunks: Chunks<'static>,
        options: ReadWith<&Layout>,
        filter: Option<LineFilter>,
        completion: Option<Completion>,
        crs: &SplitCrs,
    ) -> Result<Box<dyn Source>> {
        let ReadWith {
            schema: layout, policy, window, refuses_returns, form, escape_check, ..
        } = options;

        let is_foreign = chunks.current().split.is_foreign();
        let is_in_doubt = |it: &Layout| {
            is_foreign
                && it.quotes
                && it.quoting.escape == Escape::Quote
                && it.columns != Columns::GeoJson
        };
        let transformer = crs.transformer()?;
        let parsing = layout.map(|layout| {
            let arranged = completion
                .as_ref()
                .and_then(Completion::arrangement)
                .map(|it| it.own_layout(layout));
            let layout = arranged.as_ref().unwrap_or(layout);
            let own = if is_foreign { &layout.clone().without_folder_columns() } else { layout };
            let parser = Parser::new(own).strict_if(is_foreign).expecting_srid(crs.srid);
            // An index's values were checked as they came, unless the types are those of a later result.
            let checks_values = is_foreign || form == RecordForm::Row;
            let admission = Admission {
                layout: layout.clone(),
                policy,
                checks_values,
                completion,
                reprojector: transformer.map(|it| LineReprojector::new(own, it).into()),
                rewrites_lines: matches!(form, RecordForm::Line | RecordForm::Csv),
            };
            (parser.doubting_commas_if(policy.doubts.has_unsettled_commas), admission)
        });
        Ok(Box::new(Self {
            chunks,
            parsing,
            filter,
            refuses_line_breaks: form == RecordForm::Line,
            escape_check: if layout.is_some_and(is_in_doubt) {
                escape_check
            } else {
                EscapeCheck::None
            },
            window: window.map(|window| window.half_open()),
            refuses_returns,
            buffer: BatchBuffer::new(),
            copy: None,
        }))
    }

    /// Compiled once for each `is_wanted`, so that a build pays nothing for a query's window.
    #[inline(never)]
    fn parse(&mut self, is_wanted: impl Fn(&Rect) -> bool, sink: &mut dyn BatchSink) -> Result<()> {
        let Some((parser, admission)) = &self.parsing else { return self.pass_unparsed(sink) };
        let (chunk, parser) = (self.chunks.current(), parser.clone());
        let mut gatherer = Gatherer::new(&chunk, admission, &mut self.buffer, sink);
        parser.scan(
            chunk.text,
            chunk.split.is_foreign(),
            #[inline(always)]
            |record| gatherer.add(record, &is_wanted),
        )?;
        gatherer.flush()
    }

    /// For records that may hold line breaks, or must pass a filter.
    fn parse_records(&mut self, sink: &mut dyn BatchSink) -> Result<()> {
        let Some((parser, admission)) = &self.parsing else { return self.pass_unparsed(sink) };
        let (chunk, mut records) = (self.chunks.current(), Vec::new());
        let is_wanted = |bounds: &Rect| self.window.is_none_or(|it| it.touches(bounds));
        let mut keep = |record: Record<'_>| {
            if !matches!(&record.bounds, Ok(Some(bounds)) if !is_wanted(bounds)) {
                records.push(Record {
                    text: &chunk.text[record.offset..][..record.text.len()],
                    ..record
                });
            }
            Ok(())
        };
        if parser.dialect.quoting.spans_lines {
            for (offset, mut text) in chunk.records() {
                if chunk.split.is_foreign() && offset + text.len() < chunk.text.len() {
                    text = text.strip_suffix(b"\r").unwrap_or(text);
                }
                if self.refuses_line_breaks && text.contains(&b'\n') {
                    return Err(chunk.error(offset, Malformed::QuotedLineBreak));
                }
                parser.record(offset, text).map_or(Ok(()), &mut keep)?;
            }
        } else {
            parser.scan(chunk.text, chunk.split.is_foreign(), keep)?;
        }
        if let Some(filter) = &self.filter {
            sink.filter_out(filter.retain(&chunk, &mut records, |it| admission.standing_of(it))?);
        }
        let mut gatherer = Gatherer::new(&chunk, admission, &mut self.buffer, sink);
        records.into_iter().try_for_each(|record| gatherer.add(record, &is_wanted))?;
        gatherer.flush()
    }

    /// Of what an index has set aside, only the records without a geometry have values.
    fn filter_unparsed<'a>(
        filter: &LineFilter,
        chunk: &Chunk<'a>,
        sink: &mut dyn BatchSink,
    ) -> Result<Vec<(usize, &'a [u8])>> {
        let parser = Parser::new(filter.test.layout());
        let mut records = Vec::from_iter(chunk.records().map(|(offset, text)| Record {
            offset,
            text,
            bounds: parser.bounds(text),
        }));
        let standing_of =
            |it: &Record| if it.bounds == Ok(None) { Standing::Sound } else { Standing::Malformed };
        sink.filter_out(filter.retain(chunk, &mut records, standing_of)?);
        Ok(records.into_iter().map(|it| (it.offset, it.text)).collect())
    }

    fn pass_unparsed(&mut self, sink: &mut dyn BatchSink) -> Result<()> {
        let (chunk, mut count) = (self.chunks.current(), 0);
        let passed =
            self.filter.as_ref().map(|it| Self::filter_unparsed(it, &chunk, sink)).transpose()?;
        let all = passed.is_none().then(|| chunk.records());
        for (start, line) in all.into_iter().flatten().chain(passed.into_iter().flatten()) {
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
        let dialect = self.parsing.as_ref().map(|(parser, _)| parser.dialect);
        if let Some(dialect) = dialect.filter(|_| self.escape_check != EscapeCheck::None) {
            check_escapes(&self.chunks.current(), dialect, self.escape_check)?;
        }
        match self.window {
            _ if self.filter.is_some() || dialect.is_some_and(|it| it.quoting.spans_lines) => {
                self.parse_records(sink)?
            }
            None => self.parse(|_| true, sink)?,
            Some(window) => self.parse(|it| window.touches(it), sink)?,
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
