//! Turns the parsed records of a chunk into batches. Most need only their box, and the others get a
//! closer look.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, SetAside, Span};
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_runtime::error::{Error, Result};
use std::cell::RefCell;

use crate::chunks::Chunk;
use crate::folder_columns::Completion;
use crate::layout::Layout;
use crate::line_filter::Standing;
use crate::reprojected_line::LineReprojector;
use crate::scan::Record;
use crate::sniff::totals::is_row_of_totals;

/// What a source holds each record to.
pub(crate) struct Admission {
    pub layout: Layout,
    pub policy: RecordPolicy,
    /// Whether the values must be in the layout's encoding, and of its types.
    pub checks_values: bool,
    pub completion: Option<Completion>,
    pub reprojector: Option<RefCell<LineReprojector>>,
    /// Whether a reprojected line gets its new coordinates, and not only their box.
    pub rewrites_lines: bool,
}

impl Admission {
    fn is_totals(&self, Record { text, bounds, .. }: &Record) -> bool {
        matches!((bounds, self.policy.doubts.totals_beyond), (Ok(Some(own)), Some(limit)) if is_row_of_totals(&self.layout, text, own, limit))
    }

    pub fn standing_of(&self, record: &Record) -> Standing {
        let Self { layout, policy, .. } = self;
        let has_right_values = || match layout.encoding {
            Some(encoding) => encoding
                .decode(record.text)
                .is_some_and(|it| layout.wrong_value(it.as_bytes()).is_none()),
            None => layout.wrong_value(record.text).is_none(),
        };
        match record.bounds {
            Err(_) => Standing::Malformed,
            bounds if policy.check(bounds).is_err() || self.is_totals(record) => Standing::Doubtful,
            _ if self.checks_values && !has_right_values() => Standing::Doubtful,
            _ => Standing::Sound,
        }
    }
}

pub(crate) struct Gatherer<'a> {
    chunk: &'a Chunk<'a>,
    admission: &'a Admission,
    /// Where a record needs no closer look. `None` for the whole plane.
    harmless_area: Option<Rect>,
    /// The lines of the batch, if they gain fields or new coordinates.
    completed: Vec<u8>,
    buffer: &'a mut BatchBuffer,
    count: usize,
    sink: &'a mut dyn BatchSink,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        chunk: &'a Chunk<'a>,
        admission: &'a Admission,
        buffer: &'a mut BatchBuffer,
        sink: &'a mut dyn BatchSink,
    ) -> Self {
        let Admission { layout, policy, checks_values, completion, reprojector, .. } = admission;
        let may_have_wrong_values = || {
            !layout.types.is_empty()
                || layout.encoding.is_some_and(|it| it.decode(chunk.text).is_none())
        };
        let harmless_area = match completion.is_some()
            || reprojector.is_some()
            || *checks_values && may_have_wrong_values()
        {
            true => Some(Rect::point(f64::NAN, f64::NAN)),
            false => policy.harmless_area(),
        };
        Self { chunk, admission, harmless_area, completed: Vec::new(), buffer, count: 0, sink }
    }

    #[inline(always)]
    pub fn add(&mut self, record: Record, is_wanted: &impl Fn(&Rect) -> bool) -> Result<()> {
        match record.bounds {
            Ok(Some(bounds)) if self.harmless_area.as_ref().is_none_or(|it| it.holds(&bounds)) => {
                match is_wanted(&bounds) {
                    true => {
                        self.push(bounds, Span { start: record.offset, length: record.text.len() })
                    }
                    false => Ok(()),
                }
            }
            _ => self.examine(record, is_wanted),
        }
    }

    #[inline(always)]
    fn push(&mut self, bounds: Rect, span: Span) -> Result<()> {
        (self.buffer.boxes[self.count], self.buffer.spans[self.count]) = (bounds, span);
        self.count += 1;
        if self.count < BATCH_SIZE { Ok(()) } else { self.flush() }
    }

    #[inline(never)]
    fn examine(&mut self, record: Record, is_wanted: &dyn Fn(&Rect) -> bool) -> Result<()> {
        let (offset, text, chunk) = (record.offset, record.text, self.chunk);
        let Admission { layout, policy, checks_values, completion, reprojector, rewrites_lines } =
            self.admission;
        let bounds =
            if self.admission.is_totals(&record) { Err(Malformed::Totals) } else { record.bounds };
        let admit = |parsed| policy.admit(parsed).map_err(|cause| chunk.error(offset, cause));
        let mut bounds = match admit(bounds)? {
            Placement::At(bounds) if !is_wanted(&bounds) => return Ok(()),
            Placement::At(bounds) => Some(bounds),
            Placement::Aside(SetAside::NoGeometry) => None,
            Placement::Aside(SetAside::Malformed) => return self.set_aside_malformed(text),
        };
        if *checks_values {
            let decoded = layout
                .encoding
                .map(|it| it.decode(text).ok_or_else(|| chunk.error(offset, Malformed::Encoding)))
                .transpose()?;
            match layout.wrong_value(decoded.as_deref().map_or(text, str::as_bytes)) {
                Some(_) if policy.skip_bad => {
                    return self.set_aside_malformed(text);
                }
                Some(wrong) => {
                    return Err(Error::Value {
                        place: chunk.place(offset),
                        problem: wrong.message(),
                    });
                }
                None => {}
            }
        }
        let start = self.completed.len();
        if let Some((reprojector, own)) = reprojector.as_ref().zip(bounds) {
            if !self.sink.wants(&own, text) {
                return Ok(());
            }
            let moved = match rewrites_lines {
                true => reprojector.borrow_mut().write(text, &own, &mut self.completed),
                false => reprojector.borrow_mut().new_bounds(text, &own),
            };
            match moved {
                Ok(moved) if *rewrites_lines => {
                    if let Some(arrangement) = completion.as_ref().and_then(Completion::arrangement)
                    {
                        let line = self.completed.split_off(start);
                        if let Err(cause) = arrangement.write(layout, &line, &mut self.completed) {
                            return admit(Err(cause)).and_then(|_| self.set_aside_malformed(text));
                        }
                    }
                    return self.push(moved, Span { start, length: self.completed.len() - start });
                }
                Ok(moved) => bounds = Some(moved),
                Err(cause) => {
                    return admit(Err(cause)).and_then(|_| self.set_aside_malformed(text));
                }
            }
        }
        if let Some(Err(cause)) =
            completion.as_ref().map(|it| it.write(layout, text, &mut self.completed))
        {
            return admit(Err(cause)).and_then(|_| self.set_aside_malformed(text));
        }
        let (start, line) =
            if completion.is_some() { (start, &self.completed[start..]) } else { (offset, text) };
        match bounds {
            Some(bounds) => self.push(bounds, Span { start, length: line.len() }),
            None => self.sink.set_aside(line, SetAside::NoGeometry),
        }
    }

    /// An index reads what it has set aside by its own columns, so the line is arranged if it can be.
    fn set_aside_malformed(&mut self, line: &[u8]) -> Result<()> {
        let (Admission { layout, completion, .. }, mut arranged) = (self.admission, Vec::new());
        let arrangement = completion.as_ref().and_then(Completion::arrangement);
        let is_arranged =
            arrangement.is_some_and(|it| it.write(layout, line, &mut arranged).is_ok());
        self.sink.set_aside(if is_arranged { &arranged } else { line }, SetAside::Malformed)
    }

    #[inline(always)]
    pub fn flush(&mut self) -> Result<()> {
        let count = std::mem::take(&mut self.count);
        let bytes = if self.completed.is_empty() { self.chunk.text } else { &self.completed };
        self.sink.take(self.buffer.batch(count, bytes, self.chunk.offset))?;
        self.completed.clear();
        Ok(())
    }
}
