//! Reads the batches of a split.

use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;
use gridwright_crs::Crs;
use gridwright_geometry::outline::Kind;
use gridwright_records::file_split::{OpenSplit, Origin, STANDARD_INPUT};
use gridwright_records::framing::TableFraming;
use gridwright_records::source::Source;
use gridwright_records::unreadable::{guarded, read_error, unreadable};
use gridwright_runtime::error::{Error, Result};

use super::messages::{IpcFile, Message};
use crate::geo_metadata::Declared;
use crate::input::ReadOptions;
use crate::rows::columns::{as_iso_wkb, as_plain};
use crate::rows::source::{ColumnBatch, ColumnReader, RowNumbers, TableSource, batch_rows};
use crate::rows::wanted::{WantedColumn, wanted_columns};
use crate::types::carried::is_bytes;

pub(super) fn declared(name: &str, schema: &Schema, chosen: Option<&Crs>) -> Result<Declared> {
    let entry = |key: &str| schema.metadata().get(key).map(String::as_str);
    Declared::of(schema, entry, |_| None, chosen).map_err(|it| Error::input(name, it))
}

pub(super) fn open(
    open: OpenSplit,
    framing: &TableFraming,
    options: ReadOptions,
) -> Result<Box<dyn Source>> {
    let OpenSplit { split, file, origin, .. } = open;
    let name = if origin == Origin::Pipe { STANDARD_INPUT } else { &split.path };
    let incomplete = || Error::input(name, "its split lacks its columns or its rows");
    let (schema, rows) = options.schema.zip(framing.rows.as_ref()).ok_or_else(incomplete)?;
    let (schema, rows) =
        (schema.as_table()?, *rows.start() as u64..rows.end().saturating_add(1) as u64);
    let start = || {
        let mut file = IpcFile::open(file, framing.file_size)?;
        file.messages(split.start..split.end).map(|messages| (file, messages))
    };
    let (file, messages) = guarded(name, || start().map_err(|it| read_error(name, it)))?;
    if messages.iter().filter_map(|it| it.rows).sum::<u64>() != rows.end - rows.start {
        return Err(unreadable(name, "its batches overlap, or have changed"));
    }
    let (wanted, declared) = (
        wanted_columns(split, framing, origin, schema, options),
        declared(name, &file.schema, Some(&Crs::Unknown))?,
    );
    let mut roots =
        Vec::from_iter(wanted.iter().filter_map(|it| file.schema.index_of(&it.name).ok()));
    roots.sort_unstable();
    roots.dedup();
    let supplier = |wanted: &WantedColumn| {
        let geoarrow = declared
            .columns
            .get(&wanted.name)
            .and_then(|it| it.geoarrow)
            .filter(|_| is_bytes(&wanted.data_type));
        Some((roots.binary_search(&file.schema.index_of(&wanted.name).ok()?).ok()?, geoarrow))
    };
    let suppliers = wanted.iter().map(supplier).collect();
    let reader = Batches {
        name: name.into(),
        file,
        messages: messages.into_iter(),
        roots,
        suppliers,
        rest: None,
        next_row: rows.start,
        rows,
    };
    TableSource::boxed(reader, wanted, name, &split.crs, schema, options)
}

struct Batches {
    name: String,
    file: IpcFile,
    messages: std::vec::IntoIter<Message>,
    /// The columns that are decoded.
    roots: Vec<usize>,
    /// For each wanted column its place among those, and the GeoArrow encoding that is to become WKB.
    suppliers: Vec<Option<(usize, Option<Kind>)>>,
    /// What is left of the latest batch, and about how many bytes its rows have.
    rest: Option<(RecordBatch, usize)>,
    rows: Range<u64>,
    next_row: u64,
}

impl ColumnReader for Batches {
    fn next(&mut self, _: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let (batch, row_size) = loop {
            if let Some(rest) = self.rest.take().filter(|it| it.0.num_rows() > 0) {
                break rest;
            }
            let Some(message) = self.messages.next() else { return Ok(None) };
            let batch = self
                .file
                .decode(&message, Some(&self.roots))
                .map_err(|it| read_error(&self.name, it))?;
            self.rest = batch.map(|batch| {
                let decoded = batch
                    .columns()
                    .iter()
                    .map(|it| it.to_data().get_slice_memory_size().unwrap_or(0))
                    .sum::<usize>();
                let row_size =
                    decoded.max((message.end - message.start) as usize) / batch.num_rows().max(1);
                (batch, row_size)
            });
        };
        let count = batch_rows(row_size).min(batch.num_rows());
        self.rest = Some((batch.slice(count, batch.num_rows() - count), row_size));
        let column = |&(at, geoarrow): &(usize, Option<Kind>)| -> Result<ArrayRef> {
            let own = as_plain(&batch.column(at).slice(0, count), batch.schema_ref().field(at));
            own.and_then(|it| if geoarrow.is_some() { as_iso_wkb(&it, geoarrow) } else { Ok(it) })
                .map_err(|it| unreadable(&self.name, it))
        };
        let columns = self
            .suppliers
            .iter()
            .map(|it| it.as_ref().map(column).transpose())
            .collect::<Result<_>>()?;
        self.next_row += count as u64;
        Ok(Some(ColumnBatch {
            columns,
            rows: RowNumbers::Places(self.next_row - count as u64..self.next_row),
            bytes: count * row_size,
            progress: (self.next_row - self.rows.start) as f32
                / (self.rows.end - self.rows.start) as f32,
        }))
    }
}
