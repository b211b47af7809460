//! The messages of an Arrow file or stream, whose declared sizes are checked before anything is
//! allocated for them.
//!
//! ```text
//! file    = "ARROW1" padding, message*, footer, i32 length, "ARROW1"
//! stream  = message*, end marker
//! message = marker, i32 length, header, body          end marker = marker, i32 0
//! ```

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use gridwright_records::codec::damage::invalid;
use gridwright_runtime::units::GIB;
use gridwright_storage::reader::Reader;

pub(super) const FILE_MAGIC: &[u8; 6] = b"ARROW1";
pub const MARKER: [u8; 4] = [0xff; 4];
/// The bytes of a batch once it is decompressed.
const LARGEST_BATCH: u64 = 16 * GIB as u64;

/// Where a batch or a dictionary is.
#[derive(Clone)]
pub(super) struct Message {
    pub start: u64,
    header: Range<u64>,
    pub end: u64,
    /// `None` unless it is a batch.
    pub rows: Option<u64>,
}

pub(super) struct IpcFile {
    file: Reader,
    size: u64,
    pub schema: SchemaRef,
    /// For a file, the starts of its dictionaries and of its batches.
    listed: Option<[Vec<u64>; 2]>,
    /// For a stream, the end of its schema.
    pub first: u64,
    dictionaries: HashMap<i64, ArrayRef>,
}

fn cut_short() -> io::Error {
    invalid("it ends before its end marker, so it is cut short, or what wrote it has failed")
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    invalid(cause.to_string().lines().next().unwrap_or_default())
}

fn schema_of(schema: Option<arrow_ipc::Schema>) -> io::Result<SchemaRef> {
    let schema = schema.ok_or_else(|| invalid("it has no schema"))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(invalid("its numbers are big-endian"));
    }
    Ok(try_fb_to_schema(schema).map_err(damaged)?.into())
}

/// Each compressed buffer starts with its size, which the library would allocate unchecked.
fn check_sizes(batch: &arrow_ipc::RecordBatch, body: &[u8]) -> io::Result<()> {
    /// Neither codec gets beyond this ratio.
    const MOST_COMPRESSION: u64 = 1 << 15;
    let declared = |buffer: &arrow_ipc::Buffer| {
        let size = body
            .get(usize::try_from(buffer.offset()).ok()?..)?
            .first_chunk()
            .filter(|_| buffer.length() > 0)?;
        u64::try_from(i64::from_le_bytes(*size)).ok()
    };
    let buffers = batch.compression().and(batch.buffers()).into_iter().flatten();
    let size = buffers.filter_map(declared).fold(0, u64::saturating_add);
    match size > LARGEST_BATCH.min(body.len() as u64 * MOST_COMPRESSION) {
        true => Err(invalid(format!(
            "a batch declares {size} bytes, which is more than it can have, or than the limit of 16 GiB"
        ))),
        false => Ok(()),
    }
}

impl IpcFile {
    pub fn open(file: Reader, size: u64) -> io::Result<Self> {
        let mut ipc = Self {
            file,
            size,
            schema: arrow_schema::Schema::empty().into(),
            listed: None,
            first: 0,
            dictionaries: HashMap::new(),
        };
        if ipc.bytes(0..FILE_MAGIC.len() as u64)?.as_slice() == FILE_MAGIC {
            ipc.read_footer()?;
        } else {
            let first = ipc.message_at(0)?.ok_or_else(|| invalid("it has no schema"))?;
            let header = ipc.bytes(first.header)?;
            (ipc.schema, ipc.first) = (
                schema_of(root_as_message(&header).map_err(damaged)?.header_as_schema())?,
                first.end,
            );
        }
        Ok(ipc)
    }

    pub fn is_stream(&self) -> bool {
        self.listed.is_none()
    }

    fn bytes(&mut self, range: Range<u64>) -> io::Result<Buffer> {
        (range.start <= range.end && range.end <= self.size).then_some(()).ok_or_else(cut_short)?;
        let mut bytes = MutableBuffer::from_len_zeroed((range.end - range.start) as usize);
        self.file.offset = range.start;
        self.file.read_exact(&mut bytes).map(|()| bytes.into())
    }

    fn word_at(&mut self, offset: u64) -> io::Result<[u8; 4]> {
        self.bytes(offset..offset.saturating_add(4))?.first_chunk().copied().ok_or_else(cut_short)
    }

    fn read_footer(&mut self) -> io::Result<()> {
        let magic = self.size - FILE_MAGIC.len() as u64;
        if magic < 4 || self.bytes(magic..self.size)?.as_slice() != FILE_MAGIC {
            return Err(cut_short());
        }
        let (end, length) = (magic - 4, u32::from_le_bytes(self.word_at(magic - 4)?));
        let footer = self.bytes(end.checked_sub(length.into()).ok_or_else(cut_short)?..end)?;
        let footer = root_as_footer(&footer).map_err(damaged)?;
        let mut starts = [footer.dictionaries(), footer.recordBatches()].map(|blocks| {
            Vec::from_iter(blocks.into_iter().flatten().map(|it| it.offset() as u64))
        });
        starts[1].sort_unstable();
        if starts[1].windows(2).any(|it| it[0] == it[1]) {
            return Err(invalid("its footer lists a batch twice"));
        }
        (self.schema, self.listed) = (schema_of(footer.schema())?, Some(starts));
        Ok(())
    }

    /// `None` for the end marker.
    fn message_at(&mut self, start: u64) -> io::Result<Option<Message>> {
        // Before version 0.15 a message had no marker.
        let at = if self.word_at(start)? == MARKER { start + 4 } else { start };
        let header = at + 4..at + 4 + u64::from(u32::from_le_bytes(self.word_at(at)?));
        if header.is_empty() {
            let more =
                || invalid("more bytes follow its end marker; give each stream a file of its own");
            return if header.end == self.size { Ok(None) } else { Err(more()) };
        }
        let bytes = self.bytes(header.clone())?;
        let message = root_as_message(&bytes).map_err(damaged)?;
        let end =
            u64::try_from(message.bodyLength()).ok().and_then(|it| it.checked_add(header.end));
        let rows =
            message.header_as_record_batch().map(|it| u32::try_from(it.length()).map(u64::from));
        Ok(Some(Message {
            start,
            header,
            end: end.filter(|&it| it <= self.size).ok_or_else(cut_short)?,
            rows: rows
                .transpose()
                .map_err(|_| invalid("a batch declares an impossible number of rows"))?,
        }))
    }

    /// Those that start in the range, after all the dictionaries of a file, or the first ones of a stream.
    pub fn messages(&mut self, range: Range<u64>) -> io::Result<Vec<Message>> {
        let mut all = Vec::new();
        if let Some([dictionaries, batches]) = self.listed.clone() {
            for start in
                dictionaries.into_iter().chain(batches.into_iter().filter(|it| range.contains(it)))
            {
                all.push(
                    self.message_at(start)?
                        .ok_or_else(|| invalid("its footer lists an end marker"))?,
                );
            }
            return Ok(all);
        }
        let mut next = self.first;
        while next < range.start
            && let Some(dictionary) = self.message_at(next)?.filter(|it| it.rows.is_none())
        {
            next = dictionary.end;
            all.push(dictionary);
        }
        next = next.max(range.start);
        while next < range.end
            && let Some(message) = self.message_at(next)?
        {
            next = message.end;
            all.push(message);
        }
        Ok(all)
    }

    /// Gives these `columns` of a batch. A dictionary is kept for the batches that follow it.
    pub fn decode(
        &mut self,
        message: &Message,
        columns: Option<&[usize]>,
    ) -> io::Result<Option<RecordBatch>> {
        let (header, body) =
            (self.bytes(message.header.clone())?, self.bytes(message.header.end..message.end)?);
        let header = root_as_message(&header).map_err(damaged)?;
        if let Some(batch) = header.header_as_record_batch() {
            check_sizes(&batch, &body)?;
            return read_record_batch(
                &body,
                batch,
                self.schema.clone(),
                &self.dictionaries,
                columns,
                &header.version(),
            )
            .map(Some)
            .map_err(damaged);
        }
        let dictionary = header
            .header_as_dictionary_batch()
            .ok_or_else(|| invalid("a message is neither a batch nor a dictionary"))?;
        dictionary.data().iter().try_for_each(|it| check_sizes(it, &body))?;
        read_dictionary(&body, dictionary, &self.schema, &mut self.dictionaries, &header.version())
            .map(|()| None)
            .map_err(damaged)
    }
}
