//! A caller's batches as an Arrow stream that is on no disk, so that every job reads, samples and digests
//! them as it does a file. Only the headers of the messages are kept as bytes. A body is encoded from the
//! caller's own buffers when it is read.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow_ipc::root_as_message;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};
use arrow_select::take::take;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::reader::FileReader;
use gridwright_storage::virtual_files::VirtualFile;

use crate::rows::columns::as_plain;
use crate::rows::record::ArrowResult;
use crate::types::carried::plain_type;
use crate::types::walk::rebuilt;

enum Content {
    Bytes(Vec<u8>),
    BodyOf(RecordBatch),
    /// From this offset.
    Spilled(u64),
}

struct Part {
    start: u64,
    end: u64,
    content: Content,
}

pub struct HeldTable {
    schema: SchemaRef,
    parts: Vec<Part>,
    spill: Option<File>,
    rows: u64,
}

/// A slice of views would be written with all the values of its array.
fn has_views(field: &Field) -> bool {
    use DataType::{BinaryView, LargeListView, ListView, Utf8View};
    let mut found = false;
    rebuilt(field, &mut |_, it| {
        found |= matches!(it.data_type(), Utf8View | BinaryView | ListView(_) | LargeListView(_));
        it
    });
    found
}

struct Encoder(StreamWriter<Vec<u8>>, SchemaRef);

impl Encoder {
    fn new(schema: &SchemaRef) -> ArrowResult<Self> {
        Ok(Self(StreamWriter::try_new(Vec::new(), schema)?, schema.clone()))
    }

    /// The messages since the last call, which end in the batch's.
    fn encode(&mut self, batch: &RecordBatch) -> ArrowResult<&[u8]> {
        let column = |(own, field): (&ArrayRef, &Arc<Field>)| match own.data_type() {
            same if same == field.data_type() => Ok(own.clone()),
            // A cast would convert the items of all the lists.
            other if other.is_nested() => as_plain(
                &take(own, &UInt32Array::from_iter_values(0..own.len() as u32), None)?,
                field,
            ),
            _ => as_plain(own, field),
        };
        let columns =
            batch.columns().iter().zip(self.1.fields()).map(column).collect::<ArrowResult<_>>()?;
        self.0.get_mut().clear();
        self.0.write(&RecordBatch::try_new(self.1.clone(), columns)?)?;
        Ok(self.0.get_ref())
    }
}

/// Where the body of the last of these messages starts.
fn last_body(messages: &[u8]) -> Option<usize> {
    const PREFIX: usize = 8;
    let mut start = 0;
    loop {
        let header = start + PREFIX;
        let body = header + u32::from_le_bytes(*messages.get(..header)?.last_chunk()?) as usize;
        start = body
            + usize::try_from(root_as_message(messages.get(header..body)?).ok()?.bodyLength())
                .ok()?;
        if start == messages.len() {
            return Some(body);
        }
    }
}

/// Gathers a `HeldTable`.
pub struct Holding {
    table: HeldTable,
    encoder: Option<Encoder>,
    /// How many more bytes it may hold, before they go to a temporary file.
    memory: u64,
    spilled: u64,
}

fn unwritable(cause: ArrowError) -> Error {
    Error::input("a table in memory", cause)
}

impl Holding {
    /// Batches that the caller holds anyway need no limit.
    pub fn new(memory: Option<u64>) -> Self {
        let table =
            HeldTable { schema: Schema::empty().into(), parts: Vec::new(), spill: None, rows: 0 };
        Self { table, encoder: None, memory: memory.unwrap_or(u64::MAX), spilled: 0 }
    }

    /// Only the first call counts.
    pub fn begin(&mut self, own: &Schema) -> Result<()> {
        if self.encoder.is_none() {
            let field = |it: &Arc<Field>| match has_views(it) {
                true => it.as_ref().clone().with_data_type(plain_type(it.data_type())),
                false => it.as_ref().clone(),
            };
            self.table.schema = Schema::new_with_metadata(
                Fields::from_iter(own.fields().iter().map(field)),
                own.metadata().clone(),
            )
            .into();
            let header = self
                .encoder
                .insert(Encoder::new(&self.table.schema).map_err(unwritable)?)
                .0
                .get_ref()
                .clone();
            self.table.push(header.len(), Content::Bytes(header));
        }
        Ok(())
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        const MOST_ROWS: usize = 65_536;
        let size = |it: &ArrayRef| {
            it.as_any_dictionary_opt().map_or_else(
                || it.get_buffer_memory_size(),
                |it| it.keys().get_buffer_memory_size(),
            )
        };
        let rows = batch.num_rows();
        // A slice may own far more than it has, so the pieces learn their size from those before them.
        let (mut row_size, mut done) =
            (batch.columns().iter().map(size).sum::<usize>() / rows.max(1), 0);
        while done < rows {
            let piece =
                batch.slice(done, (MIB / row_size.max(1)).clamp(1, MOST_ROWS).min(rows - done));
            done += piece.num_rows();
            row_size = self.add_piece(&piece)? / piece.num_rows();
        }
        self.table.rows += rows as u64;
        Ok(())
    }

    /// It gives the size of its body.
    fn add_piece(&mut self, piece: &RecordBatch) -> Result<usize> {
        let Self { table, encoder, memory, spilled } = self;
        let encoder = encoder
            .as_mut()
            .ok_or_else(|| Error::Bug("rows have come before their columns".into()))?;
        let messages = encoder.encode(piece).map_err(unwritable)?;
        let start =
            last_body(messages).ok_or_else(|| Error::Bug("a batch has no message".into()))?;
        let Some(left) = memory.checked_sub(messages.len() as u64) else {
            let file = match &mut table.spill {
                Some(file) => file,
                none => none.insert(tempfile::tempfile().map_err(Error::temporary_file)?),
            };
            file.write_all(messages).map_err(Error::temporary_file)?;
            table.push(messages.len(), Content::Spilled(*spilled));
            (*spilled, *memory) = (*spilled + messages.len() as u64, 0);
            return Ok(messages.len() - start);
        };
        *memory = left;
        table.push(start, Content::Bytes(messages[..start].into()));
        table.push(messages.len() - start, Content::BodyOf(piece.clone()));
        Ok(messages.len() - start)
    }

    pub fn finish(mut self) -> Result<HeldTable> {
        let Encoder(mut writer, _) =
            self.encoder.ok_or_else(|| Error::Bug("a table has no columns".into()))?;
        writer.get_mut().clear();
        let end = writer.into_inner().map_err(unwritable)?;
        self.table.push(end.len(), Content::Bytes(end));
        Ok(self.table)
    }
}

impl HeldTable {
    pub fn rows(&self) -> u64 {
        self.rows
    }

    fn push(&mut self, length: usize, content: Content) {
        let start = self.size();
        self.parts.push(Part { start, end: start + length as u64, content });
    }
}

impl VirtualFile for HeldTable {
    fn size(&self) -> u64 {
        self.parts.last().map_or(0, |it| it.end)
    }

    fn open(self: Arc<Self>) -> Box<dyn FileReader> {
        Box::new(HeldReader { table: self, encoder: None, encoded: None })
    }
}

struct HeldReader {
    table: Arc<HeldTable>,
    encoder: Option<Encoder>,
    /// The part whose messages the encoder still has.
    encoded: Option<usize>,
}

impl FileReader for HeldReader {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { table, encoder, encoded } = self;
        let at = table.parts.partition_point(|it| it.end <= offset);
        let Some(Part { start, end, content }) = table.parts.get(at) else { return Ok(0) };
        let (left, count) = ((end - offset) as usize, buffer.len().min((end - offset) as usize));
        let bytes = match (content, &table.spill) {
            (Content::Bytes(bytes), _) => bytes,
            (Content::Spilled(from), Some(file)) => {
                return file.read_at(&mut buffer[..count], from + offset - start);
            }
            (Content::Spilled(_), None) => return Err(io::ErrorKind::NotFound.into()),
            (Content::BodyOf(batch), _) => {
                let encoder = match encoder {
                    Some(encoder) => encoder,
                    none => none.insert(Encoder::new(&table.schema).map_err(io::Error::other)?),
                };
                if encoded.take() != Some(at) {
                    encoder.encode(batch).map_err(io::Error::other)?;
                }
                *encoded = Some(at);
                encoder.0.get_ref()
            }
        };
        buffer[..count].copy_from_slice(&bytes[bytes.len() - left..][..count]);
        Ok(count)
    }
}
