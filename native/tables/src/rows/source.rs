//! From Arrow's batches to ours, for any file that is a table.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::ArrowError;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::{Kind, Parsed};
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_geometry::wkb;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, SetAside, Span};
use gridwright_records::file_split::FileSplit;
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_records::source::{RecordForm, Source};
use gridwright_records::unreadable::guarded;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_text::parser::Parser;

use super::columns::{Geometries, ValueCodec, as_plain};
use super::record::{LENGTH_SIZE, RowRecord, malformed_row};
use super::result_schema::ResultSchema;
use super::schema::TableSchema;
use super::to_text::RowPrinter;
use crate::input::ReadOptions;

/// Some rows of a file.
pub(crate) struct ColumnBatch {
    /// Those of the schema; under `RecordForm::Geometry`, only its `source_columns`.
    pub arrays: Vec<ArrayRef>,
    /// How many rows of the file come before them.
    pub first_row: u64,
    /// About how many bytes the whole rows have, before compression.
    pub bytes: usize,
    /// About what share of the split has now been read.
    pub progress: f32,
}

/// Reads a file's columns.
pub(crate) trait ColumnReader: Send {
    fn next(&mut self) -> Result<Option<ColumnBatch>>;
}

pub(crate) struct TableSource {
    reader: Box<dyn ColumnReader>,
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
    buffer: Box<BatchBuffer>,
    bytes: Vec<u8>,
    position: u64,
    progress: f32,
}

impl TableSource {
    pub fn boxed(
        reader: impl ColumnReader + 'static,
        path: &str,
        schema: &TableSchema,
        options: ReadOptions,
    ) -> Result<Box<dyn Source>> {
        let is_text = matches!(options.form, RecordForm::Line | RecordForm::Csv);
        let unsupported =
            |cause| Error::input(path, format!("a column's type is not supported: {cause}"));
        Ok(Box::new(Self {
            reader: Box::new(reader),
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
        let bounds = wkb::bounds(wkb).map_err(invalid)?;
        let has_edges = || !matches!(wkb::kind(wkb), Ok((Kind::Point | Kind::MultiPoint, _)));
        if self.schema.primary.is_spherical && bounds.is_some() && has_edges() {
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

    fn pass_on(&mut self, columns: &ColumnBatch, sink: &mut dyn BatchSink) -> Result<()> {
        let (arrays, path) = (&columns.arrays[..], self.path.clone());
        let failed = |cause: ArrowError| {
            Error::input(&path, format!("its rows cannot be converted: {cause}"))
        };
        let is_whole = self.form != RecordForm::Geometry;
        let sources: Vec<&ArrayRef> = match is_whole {
            true => self.schema.source_columns().iter().map(|&at| &arrays[at]).collect(),
            false => arrays.iter().collect(),
        };
        let geometries = Geometries::new(&self.schema, &sources).map_err(failed)?;
        let values = match self.form {
            RecordForm::Row => self.codec.encode(arrays).map_err(failed)?,
            _ => None,
        };
        if self.form == RecordForm::Numbered {
            let plain =
                self.printed.fields().zip(arrays).map(|(field, array)| as_plain(array, &field));
            sink.begin_columns(&plain.collect::<Result<Vec<_>, _>>().map_err(failed)?);
        }
        let schema = self.printed.clone();
        let new_printer = || RowPrinter::new(&schema, arrays).map_err(failed);
        let is_text = matches!(self.form, RecordForm::Line | RecordForm::Csv);
        let mut printer = is_text.then(new_printer).transpose()?;
        let admits_points = self.parses && !is_text && self.policy.valid.is_none();
        let (mut scratch, mut count) = (Vec::new(), 0);
        self.bytes.clear();
        for row in 0..sources[0].len() {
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
                && let Some(added) = self.add_point(count, wkb, values)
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
            let admitted = match self.parses {
                true => self.check(record).and_then(|()| self.policy.admit(parsed)),
                false => Ok(Placement::At(Rect::PLANE)),
            };
            // A malformed row is kept as JSON, since `_skipped` is text in every format.
            let describe = || {
                if !is_whole {
                    return Ok(hex::encode(wkb.unwrap_or(None).unwrap_or_default()).into_bytes());
                }
                let mut json = Vec::new();
                new_printer()?.write_json(row, &mut json).map_err(failed).map(|()| json)
            };
            match (admitted, parsed) {
                (Ok(Placement::At(bounds)), _) => {
                    self.buffer.boxes[count] = bounds;
                    self.buffer.spans[count] = Span { start, length: record.len() };
                    count += 1;
                }
                (Ok(Placement::Aside(reason @ SetAside::Malformed)), _) if !is_text => {
                    let cause = parsed.err().unwrap_or(Malformed::OutsideValid);
                    sink.set_aside(&malformed_row(cause, &describe()?), reason)?;
                }
                (Ok(Placement::Aside(reason)), _) => sink.set_aside(record, reason)?,
                (Err(cause), _) => {
                    let place = Place::Row(path.clone(), columns.first_row + row as u64 + 1);
                    return Err(Error::record(place, cause, &describe()?));
                }
            }
        }
        self.hand_over(count, sink)
    }

    /// The short way for the commonest row. It says how many records it has put at `place`, which is
    /// none outside the window, or `None` if the row needs a closer look.
    #[inline(always)]
    fn add_point(&mut self, place: usize, wkb: &[u8], values: &[u8]) -> Option<usize> {
        let wkb = <&[u8; wkb::POINT_SIZE]>::try_from(wkb).ok()?;
        let bounds = Rect::at(wkb::plain_point(wkb)?);
        if self.window.is_some_and(|window| !window.touches(&bounds)) {
            return Some(0);
        }
        let (start, length) = (self.bytes.len(), 2 * LENGTH_SIZE + wkb.len() + values.len());
        (length <= self.policy.max_record).then_some(())?;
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
        let Some(columns) = guarded(&self.path, || self.reader.next())? else { return Ok(None) };
        let read: usize =
            columns.arrays.iter().map(|it| it.to_data().get_slice_memory_size().unwrap_or(0)).sum();
        let rows = columns.arrays[0].len().max(1);
        self.progress = columns.progress;
        sink.expect_unread((columns.bytes.saturating_sub(read) / rows) as u64);
        self.pass_on(&columns, sink).map(|()| Some(columns.bytes))
    }

    fn progress(&self) -> f32 {
        self.progress
    }

    /// A table's splits are not divisible.
    fn move_to(&mut self, _: &FileSplit) {}
}
