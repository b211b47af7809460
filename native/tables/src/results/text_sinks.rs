//! Results as CSV, and as a GeoJSON collection.

use std::io;
use std::sync::Mutex;

use arrow_array::RecordBatch;
use gridwright_runtime::parallel::lock;

use super::projection::TextValues;
use super::sink::{Output, Sink, SinkFormat, refusal};
use crate::rows::csv_fields::header_line;
use crate::rows::record::ArrowResult;
use crate::rows::result_schema::ResultSchema;
use crate::rows::to_text::RowPrinter;

pub(crate) const CSV: SinkFormat = SinkFormat {
    extension: "csv",
    text_values: TextValues::Verbatim,
    needs_wgs84: false,
    recognises: |start| !start.starts_with(b"PAR1") && !start.contains(&0),
    open: |schema, file, _| {
        file.write_all(&csv_header(schema))?;
        Ok(Box::new(CsvSink { schema, file: Mutex::new(file) }))
    },
};

pub(crate) const GEOJSON: SinkFormat = SinkFormat {
    extension: "geojson",
    text_values: TextValues::Typed,
    needs_wgs84: true,
    recognises: |start| {
        start
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(start)
            .trim_ascii_start()
            .starts_with(b"{")
    },
    open: |schema, file, _| {
        file.write_all(br#"{"type":"FeatureCollection","features":["#)?;
        Ok(Box::new(GeoJsonSink { schema, file: Mutex::new((file, false)) }))
    },
};

pub fn csv_header(schema: &ResultSchema) -> Vec<u8> {
    [header_line(schema.arrow.fields()), vec![b'\n']].concat()
}

pub fn csv_lines(schema: &ResultSchema, batch: &RecordBatch) -> ArrowResult<Vec<u8>> {
    let (mut printer, mut text) = (
        RowPrinter::new(schema, batch.columns())?,
        Vec::with_capacity(16 * batch.num_rows() * batch.num_columns()),
    );
    for row in 0..batch.num_rows() {
        printer.write_csv(row, &mut text)?;
        text.push(b'\n');
    }
    Ok(text)
}

struct CsvSink<'a> {
    schema: &'a ResultSchema,
    file: Mutex<Output<'a>>,
}

impl Sink for CsvSink<'_> {
    fn write(&self, batch: &RecordBatch) -> io::Result<()> {
        let lines = csv_lines(self.schema, batch).map_err(refusal)?;
        lock(&self.file).write_all(&lines)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

struct GeoJsonSink<'a> {
    schema: &'a ResultSchema,
    /// With whether it has a feature yet.
    file: Mutex<(Output<'a>, bool)>,
}

impl Sink for GeoJsonSink<'_> {
    fn write(&self, batch: &RecordBatch) -> io::Result<()> {
        let (mut printer, mut text) =
            (RowPrinter::new(self.schema, batch.columns()).map_err(refusal)?, Vec::new());
        for row in 0..batch.num_rows() {
            text.extend_from_slice(b",\n");
            printer.write_feature(row, &mut text).map_err(refusal)?;
        }
        let (file, has_features) = &mut *lock(&self.file);
        let is_first = !text.is_empty() && !std::mem::replace(has_features, true);
        file.write_all(&text[usize::from(is_first)..])
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        lock(&self.file).0.write_all(b"\n]}\n")
    }
}
