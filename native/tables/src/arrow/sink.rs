//! Results as an Arrow file or stream. Geometries are WKB, under GeoArrow's extension type.

use std::io::{self, BufWriter};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, Field, Fields, Schema, SchemaRef};
use gridwright_runtime::parallel::lock;

use super::messages::{FILE_MAGIC, MARKER};
use crate::geo_metadata;
use crate::results::projection::TextValues;
use crate::results::sink::{Output, Sink, SinkFormat, refusal};
use crate::rows::result_schema::{ResultSchema, as_declared};
use crate::types::carried::plain_type;
use crate::types::categories;

pub(crate) const FILE: SinkFormat = SinkFormat {
    extension: "arrow",
    text_values: TextValues::Typed,
    needs_wgs84: false,
    recognises: |start| start.starts_with(FILE_MAGIC) || start.starts_with(&MARKER),
    open: |schema, file, _| {
        // A file has one dictionary for each column, so only categories that are all known can be one.
        let for_file = |field: &Arc<Field>| match categories::in_order(field) {
            Some(_) => field.as_ref().clone(),
            None => categories::without_list(field.as_ref().clone())
                .with_data_type(plain_type(field.data_type())),
        };
        let declared = declared(schema);
        let schema = Arc::new(Schema::new_with_metadata(
            Fields::from_iter(declared.fields().iter().map(for_file)),
            declared.metadata().clone(),
        ));
        let writer = FileWriter::try_new_buffered(file, &schema).map_err(as_io)?;
        Ok(Box::new(ArrowSink { schema, writer: Mutex::new(Writer::File(writer)) }))
    },
};

pub const STREAM: SinkFormat = SinkFormat {
    extension: "arrows",
    recognises: |start| start.starts_with(&MARKER),
    open: |schema, file, _| {
        let schema = Arc::new(declared(schema));
        let writer = StreamWriter::try_new_buffered(file, &schema).map_err(as_io)?;
        Ok(Box::new(ArrowSink { schema, writer: Mutex::new(Writer::Stream(writer)) }))
    },
    ..FILE
};

/// Only GeoParquet's key says which of several geometries is a row's own.
fn declared(schema: &ResultSchema) -> Schema {
    let mut declared = schema.with_extension_types().as_ref().clone();
    if let Some(geo) = geo_metadata::write(schema, None) {
        declared.metadata.insert(geo_metadata::KEY, geo);
    }
    declared
}

fn as_io(error: ArrowError) -> io::Error {
    if let ArrowError::IoError(_, cause) = error { cause } else { refusal(error) }
}

enum Writer<'a> {
    File(FileWriter<BufWriter<Output<'a>>>),
    Stream(StreamWriter<BufWriter<Output<'a>>>),
}

struct ArrowSink<'a> {
    schema: SchemaRef,
    writer: Mutex<Writer<'a>>,
}

impl Sink for ArrowSink<'_> {
    fn write(&self, batch: &RecordBatch) -> io::Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = as_declared(&self.schema, batch).map_err(as_io)?;
        match &mut *lock(&self.writer) {
            Writer::File(writer) => writer.write(&batch),
            Writer::Stream(writer) => writer.write(&batch),
        }
        .map_err(as_io)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        match self.writer.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Writer::File(mut writer) => writer.finish().and_then(|()| writer.flush()),
            Writer::Stream(mut writer) => writer.finish().and_then(|()| writer.flush()),
        }
        .map_err(as_io)
    }
}
