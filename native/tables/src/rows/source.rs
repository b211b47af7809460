//! From Arrow's batches to ours, for any file that is a table.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use arrow_schema::ArrowError;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::{Kind, Parsed};
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_geometry::wkb;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, SetAside, Span};
use gridwright_records::file_split::{FileSplit, SplitCrs};
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_records::source::{RecordForm, Source};
use gridwright_records::unreadable::guarded;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::units::MIB;
use gridwright_text::parser::Parser;

use super::columns::{Geometries, ValueCodec};
use super::record::{LENGTH_SIZE, RowRecord, malformed_row};
use super::reprojector::Reprojector;
use super::result_schema::ResultSchema;
use super::schema::TableSchema;
use super::to_text::RowPrinter;
use super::wanted::{WantedColumn, own_columns, tested_places};
use crate::input::ReadOptions;
use crate::row_filter::RowFilter;

/// So many rows spread the cost of a batch, and still fit the processor's cache.
pub(crate) const MOST_BATCH_ROWS: usize = 2048;

/// How many rows of so many bytes make a batch.
pub(crate) fn batch_rows(row_size: usize) -> usize {
    (MIB / row_size.max(1)).clamp(1, MOST_BATCH_ROWS)
}

/// Some rows of a file.
pub(crate) struct ColumnBatch {
    /// For each wanted column the file's own, if it has one.
    pub columns: Vec<Option<ArrayRef>>,
    pub rows: RowNumbers,
    /// About how many bytes the whole rows have, before compression.
    pub bytes: usize,
    /// About what share of the split has now been read.
    pub progress: f32,
}

/// What messages call the rows of a batch.
pub(crate) enum RowNumbers {
    /// Their places in the file, counted from 0.
    Places(Range<u64>),
    /// Such places, with gaps.
    Listed(Vec<u64>),
    Keys(Vec<i64>),
}

impl RowNumbers {
    fn len(&self) -> usize {
        match self {
            Self::Places(places) => (places.end - places.start) as usize,
            Self::Listed(places) => places.len(),
            Self::Keys(keys) => keys.len(),
        }
    }

    /// A row's place, or its key.
    pub fn number(&self, row: usize) -> u64 {
        match self {
            Self::Places(places) => places.start + row as u64,
            Self::Listed(places) => places[row],
            Self::Keys(keys) => keys[row] as u64,
        }
    }

    pub fn place(&self, name: &str, row: usize) -> Place {
        match self {
            Self::Keys(keys) => Place::Key(name.into(), keys[row]),
            _ => Place::Row(name.into(), self.number(row) + 1),
        }
    }
}

/// Reads a file's columns.
pub(crate) trait ColumnReader: Send {
    fn next(&mut self, wanted: &[WantedColumn]) -> Result<Option<ColumnBatch>>;

    /// How many rows it does not read, since none of them can pass the filter.
    fn passed_over(&self) -> u64 {
        0
    }

    /// False if it reads only some rows of a page, so that their numbers mean nothing.
    fn numbers_rows(&self) -> bool {
        true
    }
}

pub(crate) struct TableSource {
    reader: Box<dyn ColumnReader>,
    wanted: Vec<WantedColumn>,
    /// So many of them are the records' own.
    own_columns: usize,
    /// With its `tested_places`.
    filter: Option<(Arc<RowFilter>, Vec<Option<usize>>)>,
    passed_over: u64,
    path: String,
    schema: TableSchema,
    printed: Arc<ResultSchema>,
    form: RecordForm,
    policy: RecordPolicy,
    window: Option<Region>,
    refuses_returns: bool,
    /// False if nothing is to be set aside.
    parses: bool,
    codec: ValueCodec,
    /// For text whose box is not that of a WKB value: rounding must not part the box from its digits.
    text_parser: Option<Parser>,
    reprojector: Option<Reprojector>,
    /// Whether the rows are bound for an index of text, which has no mark for spherical edges.
    refuses_spherical_edges: bool,
    buffer: Box<BatchBuffer>,
    bytes: Vec<u8>,
    position: u64,
    progress: f32,
}

impl TableSource {
    pub fn boxed(
        reader: impl ColumnReader + 'static,
        wanted: Vec<WantedColumn>,
        path: &str,
        crs: &SplitCrs,
        schema: &TableSchema,
        options: ReadOptions,
    ) -> Result<Box<dyn Source>> {
        let is_text = matches!(options.form, RecordForm::Line | RecordForm::Csv);
        let unsupported =
            |cause| Error::input(path, format!("a column's type is not supported: {cause}"));
        Ok(Box::new(Self {
            passed_over: reader.passed_over(),
            reader: Box::new(reader),
            own_columns: own_columns(schema, options.form).len(),
            filter: options.filter.map(|it| (it.clone(), tested_places(it, &wanted))),
            wanted,
            path: path.into(),
            schema: schema.clone(),
            printed: Arc::new(schema.into()),
            form: options.form,
            policy: options.policy,
            window: options.window.map(|window| window.half_open()),
            refuses_returns: options.refuses_returns,
            parses: options.schema.is_some(),
            codec: ValueCodec::new(schema).map_err(unsupported)?,
            text_parser: (is_text && schema.encoded_column().is_none())
                .then(|| Parser::new(&schema.as_layout())),
            reprojector: crs.transformer()?.map(|it| Reprojector::new(it, schema, is_text)),
            refuses_spherical_edges: schema.primary.is_spherical
                && (options.form == RecordForm::Line || is_text && schema.spans_lines),
            buffer: BatchBuffer::new(),
            bytes: Vec::new(),
            position: 0,
            progress: 0.0,
        }))
    }

    #[inline]
    fn bounds(&self, wkb: Result<Option<&[u8]>, Malformed>) -> Parsed {
        let Some(wkb) = wkb? else { return Ok(None) };
        let invalid = |cause| if cause == Malformed::Geometry { Malformed::Binary } else { cause };
        let bounds = self.schema.primary.bounds_of(wkb).map_err(invalid)?;
        let has_edges = || !matches!(wkb::kind(wkb), Ok((Kind::Point | Kind::MultiPoint, _)));
        if self.refuses_spherical_edges && bounds.is_some() && has_edges() {
            return Err(Malformed::SphericalEdges);
        }
        Ok(bounds)
    }

    fn check(&self, record: &[u8]) -> Result<(), Malformed> {
        let has = |byte| memchr::memchr(byte, record).is_some();
        match self.form {
            _ if record.len() > self.policy.max_record => {
                Err(Malformed::TooLong(self.policy.max_record))
            }
            RecordForm::Line if has(b'\n') => Err(Malformed::ValueWithLineBreak),
            RecordForm::Line if self.refuses_returns && has(b'\r') => {
                Err(Malformed::CarriageReturn)
            }
            _ => Ok(()),
        }
    }

    /// `None` if there is no filter.
    fn passing(
        &self,
        arrays: &[ArrayRef],
        geometries: &Geometries,
        rows: &RowNumbers,
    ) -> Result<Option<BooleanBuffer>> {
        let Some((filter, places)) = &self.filter else { return Ok(None) };
        let column = |place: &Option<usize>| {
            place.map_or_else(|| geometries.as_column(rows.len()), |at| arrays[at].clone())
        };
        filter.holds(&Vec::from_iter(places.iter().map(column)), rows.len()).map(Some).map_err(
            |failure| match self.reader.numbers_rows() {
                true => Error::Value {
                    place: rows.place(&self.path, failure.row),
                    problem: failure.remedied(),
                },
                false => Error::input(&self.path, failure.remedied()),
            },
        )
    }

    fn pass_on(
        &mut self,
        all_arrays: &[ArrayRef],
        rows: &RowNumbers,
        sink: &mut dyn BatchSink,
    ) -> Result<()> {
        let (path, arrays) = (self.path.clone(), &all_arrays[..self.own_columns]);
        let failed = |cause: ArrowError| {
            Error::input(&path, format!("its rows cannot be converted: {cause}"))
        };
        let is_whole = self.form != RecordForm::Geometry;
        let sources: Vec<&ArrayRef> = match is_whole {
            true => self.schema.source_columns().iter().map(|&at| &arrays[at]).collect(),
            false => arrays.iter().collect(),
        };
        let geometries = Geometries::new(&self.schema, &sources).map_err(failed)?;
        let passing = self.passing(all_arrays, &geometries, rows)?;
        sink.filter_out(passing.as_ref().map_or(0, |it| it.len() - it.count_set_bits()) as u64);
        let values = match self.form {
            RecordForm::Row => self.codec.encode(arrays).map_err(failed)?,
            _ => None,
        };
        if self.form == RecordForm::Numbered {
            sink.begin_columns(arrays);
            sink.number_rows(&|row| rows.number(row));
        }
        let schema = self.printed.clone();
        let new_printer = || RowPrinter::new(&schema, arrays).map_err(failed);
        let is_text = matches!(self.form, RecordForm::Line | RecordForm::Csv);
        let mut printer = is_text.then(new_printer).transpose()?;
        let admits_points = self.parses && !is_text && self.reprojector.is_none();
        let harmless_area = self.policy.harmless_area().unwrap_or(Rect::PLANE);
        let (mut scratch, mut count) = (Vec::new(), 0);
        self.bytes.clear();
        for row in 0..sources[0].len() {
            if passing.as_ref().is_some_and(|it| !it.value(row)) {
                continue;
            }
            if count == BATCH_SIZE {
                self.hand_over(std::mem::take(&mut count), sink)?;
            }
            let (wkb, number) = (geometries.wkb(row, &mut scratch), (row as u32).to_le_bytes());
            let values = match &values {
                Some(rows) => rows.row(row).data(),
                None if self.form == RecordForm::Numbered => &number,
                None => &[],
            };
            if let (true, Ok(Some(wkb))) = (admits_points, wkb)
                && let Some(added) = self.add_point(count, wkb, values, &harmless_area)
            {
                count += added;
                continue;
            }
            let mut parsed = self.bounds(wkb);
            if let (Some(window), Ok(Some(bounds))) = (self.window, parsed)
                && !window.touches(&bounds)
            {
                continue;
            }
            let start = self.bytes.len();
            match &mut printer {
                Some(printer) => printer.write_csv(row, &mut self.bytes).map_err(failed)?,
                None => RowRecord { wkb: wkb.unwrap_or(None), values }.write(&mut self.bytes),
            }
            let record = &self.bytes[start..];
            if let Some(parser) = &self.text_parser {
                parsed = parser.bounds(record);
            }
            let mut admitted = match self.parses {
                true => self.check(record).and_then(|()| self.policy.admit(parsed)),
                false => Ok(Placement::At(Rect::PLANE)),
            };
            let mut cause = self.policy.check(parsed).err();
            if let (Some(reprojector), Ok(Placement::At(own))) = (&mut self.reprojector, admitted) {
                if !sink.wants(&own, record) {
                    continue;
                }
                match reprojector.replace_last(&mut self.bytes, start, &own) {
                    Ok(moved) => admitted = Ok(Placement::At(moved)),
                    Err(failure) => {
                        (admitted, cause) = (self.policy.admit(Err(failure)), Some(failure))
                    }
                }
            }
            let record = &self.bytes[start..];
            // A malformed row is kept as JSON, since `_skipped` is text in every format.
            let describe = || {
                if !is_whole {
                    return Ok(hex::encode(wkb.unwrap_or(None).unwrap_or_default()).into_bytes());
                }
                let mut json = Vec::new();
                new_printer()?.write_json(row, &mut json).map_err(failed).map(|()| json)
            };
            match admitted {
                Ok(Placement::At(bounds)) => {
                    self.buffer.boxes[count] = bounds;
                    self.buffer.spans[count] = Span { start, length: record.len() };
                    count += 1;
                }
                Ok(Placement::Aside(reason @ SetAside::Malformed)) if !is_text => {
                    let cause = cause.unwrap_or(Malformed::OutsideValid);
                    sink.set_aside(&malformed_row(cause, &describe()?), reason)?;
                }
                Ok(Placement::Aside(reason)) => sink.set_aside(record, reason)?,
                Err(cause) => {
                    return Err(Error::record(rows.place(&path, row), cause, &describe()?));
                }
            }
        }
        self.hand_over(count, sink)
    }

    /// The short way for the commonest row. It says how many records it has put at `place`, which is
    /// none outside the window, or `None` if the row needs a closer look.
    #[inline(always)]
    fn add_point(
        &mut self,
        place: usize,
        wkb: &[u8],
        values: &[u8],
        harmless_area: &Rect,
    ) -> Option<usize> {
        let wkb = <&[u8; wkb::POINT_SIZE]>::try_from(wkb).ok()?;
        let bounds = Rect::at(wkb::plain_point(wkb)?);
        if self.window.is_some_and(|window| !window.touches(&bounds)) {
            return Some(0);
        }
        let (start, length) = (self.bytes.len(), 2 * LENGTH_SIZE + wkb.len() + values.len());
        (length <= self.policy.max_record && harmless_area.holds(&bounds)).then_some(())?;
        RowRecord { wkb: Some(wkb), values }.write(&mut self.bytes);
        (self.buffer.boxes[place], self.buffer.spans[place]) = (bounds, Span { start, length });
        Some(1)
    }

    fn hand_over(&mut self, count: usize, sink: &mut dyn BatchSink) -> Result<()> {
        sink.take(self.buffer.batch(count, &self.bytes, self.position))?;
        self.position += self.bytes.len() as u64;
        self.bytes.clear();
        Ok(())
    }
}

impl Source for TableSource {
    fn read(&mut self, sink: &mut dyn BatchSink) -> Result<Option<usize>> {
        sink.filter_out(std::mem::take(&mut self.passed_over));
        let Some(batch) = guarded(&self.path, || self.reader.next(&self.wanted))? else {
            return Ok(None);
        };
        let ColumnBatch { columns, rows, bytes, progress } = batch;
        let place_of = |row| rows.place(&self.path, row);
        let conform = |(own, wanted): (_, &WantedColumn)| {
            wanted.conform(own, rows.len(), &self.path, &place_of)
        };
        let arrays: Vec<ArrayRef> =
            guarded(&self.path, || columns.into_iter().zip(&self.wanted).map(conform).collect())?;
        let read: usize = arrays[..self.own_columns]
            .iter()
            .map(|it| it.to_data().get_slice_memory_size().unwrap_or(0))
            .sum();
        self.progress = progress;
        sink.expect_unread((bytes.saturating_sub(read) / rows.len().max(1)) as u64);
        self.pass_on(&arrays, &rows, sink).map(|()| Some(bytes))
    }

    fn progress(&self) -> f32 {
        self.progress
    }

    /// A table's splits are not divisible.
    fn move_to(&mut self, _: &FileSplit) {}
}
