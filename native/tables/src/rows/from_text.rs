//! From lines of text to rows. The values travel as text, and get their types when a file is written.
//!
//! ```text
//! values = value*                  for GeoJSON, a key and then its JSON
//! value  = NULL | length bytes | LONG u32 bytes
//! ```

use gridwright_crs::transformer::Transformer;
use gridwright_geometry::geojson::without_python_constants;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::wkb::write_point;
use gridwright_records::batch::{Batch, BatchBuffer, BatchSink, SetAside, Span};
use gridwright_records::dialect::find_nearby;
use gridwright_records::file_split::SplitCrs;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_text::coordinates::{is_nan, ungrouped};
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;
use gridwright_text::layout::types::MAX_COLUMNS;
use gridwright_text::line_values::classify_json;
use gridwright_text::parser::Parser;
use gridwright_text::record_schema::RecordSchema;
use gridwright_text::typed_text::{classify, seen};
use gridwright_text::values::is_null;
use memchr::memchr;

use super::column_types::ColumnTypes;
use super::packed_text::{LONG, NULL, write_value};
use super::record::{RowRecord, malformed_row};

/// Turns one mapper's lines into rows, and notes the types of their values.
pub struct RowMaker {
    layout: Layout,
    parser: Parser,
    /// Those of the layout, or what its JSON keys amount to.
    columns: Columns,
    pub types: ColumnTypes,
    transformer: Option<Transformer>,
    wkb: Vec<u8>,
    values: Vec<u8>,
    records: Vec<u8>,
    buffer: Box<BatchBuffer>,
}

impl RowMaker {
    pub fn new(layout: &Layout) -> Self {
        // The geometry's own columns need no look, as if they were known to be text.
        let is_geometry = |column| layout.columns.numbers().contains(&column);
        let by_position = (0..layout.columns.least_width())
            .map(|it| if is_geometry(it) { seen::TEXT } else { 0 });
        Self {
            layout: layout.clone(),
            parser: Parser::new(layout),
            columns: layout.named_columns().1,
            types: ColumnTypes { by_position: by_position.collect(), ..ColumnTypes::default() },
            transformer: None,
            wkb: Vec::new(),
            values: Vec::new(),
            records: Vec::new(),
            buffer: BatchBuffer::new(),
        }
    }

    pub fn starting_from(mut self, types: ColumnTypes) -> Self {
        self.types.absorb(types);
        self
    }

    /// From now on the boxes that it is given are reprojected so, and their lines are not.
    pub fn reproject_as(&mut self, crs: &SplitCrs) -> Result<()> {
        crs.transformer().map(|transformer| self.transformer = transformer)
    }

    pub fn parse_row(&mut self, line: &[u8]) -> Result<RowRecord<'_>, Malformed> {
        self.row(line, self.parser.bounds(line)?.as_ref())
    }

    /// The row for a line whose box is `bounds`.
    pub fn row(&mut self, line: &[u8], bounds: Option<&Rect>) -> Result<RowRecord<'_>, Malformed> {
        self.wkb.clear();
        self.values.clear();
        match bounds {
            Some(&bounds) if matches!(self.columns, Columns::Box(_)) => match &mut self.transformer
            {
                Some(transformer) => {
                    let own = Geometry::of_box(&self.parser.bounds(line)?.unwrap_or(bounds));
                    transformer.geometry(&own)?.write_wkb(&mut self.wkb)
                }
                None => Geometry::of_box(&bounds).write_wkb(&mut self.wkb),
            },
            Some(point) if self.columns.are_coordinates() => {
                write_point(&mut self.wkb, point.x1, point.y1)
            }
            None if self.columns.are_coordinates() => {}
            _ => {
                let geometry = Geometry::of(|outline| self.parser.trace(line, outline))?;
                match &mut self.transformer {
                    Some(transformer) => transformer.geometry(&geometry)?.write_wkb(&mut self.wkb),
                    None => {
                        geometry.write_wkb(&mut self.wkb);
                        self.types.srids.extend(geometry.srid);
                    }
                }
            }
        }
        let decoded = self
            .layout
            .other_encoding()
            .map(|it| it.decode(line).ok_or(Malformed::Encoding))
            .transpose()?;
        let line = decoded.as_deref().map_or(line, str::as_bytes);
        match self.layout.columns {
            Columns::GeoJson => self.add_members(&without_python_constants(line)),
            Columns::Point(_) | Columns::Box(_) if bounds.is_some() && self.is_plain(line) => {
                self.add_plain_fields(line);
                Ok(())
            }
            _ => self.add_fields(line),
        }?;
        if self.types.by_position.len() + self.types.by_key.len() > MAX_COLUMNS {
            return Err(Malformed::TooWide(MAX_COLUMNS));
        }
        Ok(RowRecord { wkb: Some(&self.wkb[..]).filter(|it| !it.is_empty()), values: &self.values })
    }

    fn is_plain(&self, line: &[u8]) -> bool {
        self.layout.separator != ' '
            && self.layout.thousands.is_none()
            && line.len() < LONG.into()
            && line.is_ascii()
            && memchr(b'"', line).is_none()
    }

    /// One copy serves the whole line: each separator gives its place to the next field's length.
    fn add_plain_fields(&mut self, line: &[u8]) {
        self.values.push(NULL);
        self.values.extend_from_slice(line);
        let (mut start, mut at) = (0, 0);
        while let Some(rest) = line.get(start..) {
            let length = find_nearby(self.layout.separator as u8, rest).unwrap_or(rest.len());
            self.values[start] = if length == 0 { NULL } else { length as u8 };
            self.note_type(at, rest[..length].trim_ascii());
            (start, at) = (start + length + 1, at + 1);
        }
    }

    #[inline(always)]
    fn note_type(&mut self, column: usize, trimmed: &[u8]) {
        if trimmed.is_empty() {
            return;
        }
        if self.types.by_position.len() <= column {
            self.types.by_position.resize(column + 1, 0);
        }
        let bits = &mut self.types.by_position[column];
        if *bits & seen::TEXT == 0 {
            *bits |= classify(trimmed, self.layout.decimal_byte());
        }
    }

    fn add_fields(&mut self, line: &[u8]) -> Result<(), Malformed> {
        let (columns, mut fields) = (self.layout.columns, self.layout.column_fields(line)?);
        let mut at = 0;
        while let Some(value) = fields.next_value()? {
            let trimmed = value.as_deref().unwrap_or_default().trim_ascii();
            let kept = match (columns.numbers().contains(&at), self.layout.thousands) {
                (true, _) if !columns.are_coordinates() || is_null(trimmed) || is_nan(trimmed) => {
                    None
                }
                (true, Some(mark)) => Some(ungrouped(trimmed, mark as u8)),
                (true, None) => Some(trimmed.into()),
                (false, _) => value.as_deref().map(Into::into),
            };
            write_value(&mut self.values, kept.as_deref());
            self.note_type(at, trimmed);
            at += 1;
        }
        Ok(())
    }

    fn add_members(&mut self, line: &[u8]) -> Result<(), Malformed> {
        for (place, (key, json)) in self.layout.column_members(line)?.into_iter().enumerate() {
            let bits = classify_json(json);
            self.types.note_key(&key, place, bits);
            write_value(&mut self.values, Some(key.as_bytes()));
            write_value(&mut self.values, Some(json).filter(|_| bits != 0));
        }
        Ok(())
    }
}

/// Passes on rows for the lines that it takes. Malformed lines stay text.
pub struct AsRows<'a> {
    pub maker: &'a mut RowMaker,
    /// What messages call the input.
    pub name: &'a str,
    pub sink: &'a mut dyn BatchSink,
}

impl BatchSink for AsRows<'_> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        let mut records = std::mem::take(&mut self.maker.records);
        records.clear();
        for (at, (bounds, line)) in batch.records().enumerate() {
            let place =
                || Place::Byte(self.name.into(), batch.position + batch.spans[at].start as u64);
            let start = records.len();
            let row = self.maker.row(line, Some(bounds));
            row.map_err(|cause| Error::record(place(), cause, line))?.write(&mut records);
            self.maker.buffer.spans[at] = Span { start, length: records.len() - start };
        }
        let spans = &self.maker.buffer.spans[..batch.boxes.len()];
        self.sink.take(Batch { spans, bytes: &records, ..batch })?;
        self.maker.records = records;
        Ok(())
    }

    fn filter_out(&mut self, count: u64) {
        self.sink.filter_out(count);
    }

    fn set_aside(&mut self, line: &[u8], reason: SetAside) -> Result<()> {
        let mut record = Vec::new();
        match (reason == SetAside::NoGeometry).then(|| self.maker.row(line, None)) {
            Some(Ok(row)) => row.write(&mut record),
            // A table's `_skipped` has one record a line.
            _ if line.contains(&b'\n') => {
                let cause = self
                    .maker
                    .layout
                    .cause_of_skipped(line)
                    .unwrap_or_else(|| Malformed::OutsideValid.to_string());
                let text = serde_json::Value::from(String::from_utf8_lossy(line)).to_string();
                let row = if str::from_utf8(line).is_ok() { text } else { format!("{line:?}") };
                return self
                    .sink
                    .set_aside(&malformed_row(cause, row.as_bytes()), SetAside::Malformed);
            }
            _ => return self.sink.set_aside(line, SetAside::Malformed),
        }
        self.sink.set_aside(&record, reason)
    }
}
