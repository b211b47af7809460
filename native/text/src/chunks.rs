//! Reads a split as chunks of whole records.

use std::io::{self, Read};

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::{FileSplit, OpenSplit};
use gridwright_records::framing::TextFraming;
use gridwright_records::record_syntax::{QuotingErrors, RecordSyntax, Scanned};
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::read_ahead::ReadAhead;
use gridwright_runtime::units::{GIB, KIB};
use gridwright_storage::reader::Reader;
use gridwright_storage::store::Store;
use memchr::{memchr, memchr_iter, memrchr};

use crate::features::Features;
use crate::rtree::read::leaves;
use crate::scan::lines;
use crate::sniff::form::{Stream, without_mark};
use crate::split::TextSplit;
use crate::unpack::unpacked;

/// Small enough to stay in a core's cache between the read and the parse.
const CHUNK: usize = 256 * KIB;

/// The chunks of one split, in order.
pub(crate) struct Chunks<'a> {
    store: Store,
    split: TextSplit,
    bytes: Bytes<'a>,
    max_record: usize,
    buffer: Vec<u8>,
    /// The current chunk is `buffer[from..to]`, and `buffer[to..filled]` starts the next.
    from: usize,
    to: usize,
    filled: usize,
    /// The offset of `buffer[0]` in the text.
    base: u64,
    /// No record that starts here or later is ours.
    limit: u64,
    lines_to_drop: usize,
    /// Counted only where the text cannot be read again to count them.
    lines_before: u64,
    at_end: bool,
    /// Under a `RecordSyntax`, where each record of the chunk ends, and how all so far have fitted it.
    record_ends: Vec<usize>,
    pub(crate) quoting_errors: QuotingErrors,
}

/// Whole records, of which only a file's last may lack its LF.
pub(crate) struct Chunk<'a> {
    pub text: &'a [u8],
    store: &'a Store,
    pub split: &'a TextSplit,
    pub offset: u64,
    pub(crate) lines_before: u64,
    record_ends: &'a [usize],
}

enum Bytes<'a> {
    Seekable(Reader),
    Decoded(Stream<'a>),
}

impl<'a> Chunks<'a> {
    /// Given a window, it may leave out records whose boxes miss it.
    pub fn open(
        OpenSplit { store, split, file, origin }: OpenSplit,
        framing: TextFraming,
        max_record: usize,
        window: Option<Rect>,
    ) -> Result<Self> {
        let FileSplit { path, start, end, .. } = split;
        let text = TextSplit { path: path.clone(), start: *start, end: *end, framing, origin };
        let decoded = |file| match text.is_foreign() {
            true => unpacked(file, path, *end).map(|bytes| without_mark(bytes, split.utf16)),
            false => Ok(Box::new(file) as Stream),
        };
        let bytes = match framing {
            TextFraming::Lines { .. } | TextFraming::Records { .. } => Bytes::Seekable(file),
            TextFraming::Stream { .. } | TextFraming::RecordStream { .. } => {
                Bytes::Decoded(decoded(file)?)
            }
            TextFraming::Features => {
                Bytes::Decoded(Box::new(Features::new(decoded(file)?, max_record)))
            }
            TextFraming::Tree => Bytes::Decoded(Box::new(leaves(file, split, window)?)),
        };
        Ok(Self::new(store, text, bytes, max_record))
    }

    pub fn over(store: &Store, split: TextSplit, stream: Stream<'a>, max_record: usize) -> Self {
        Self::new(store, split, Bytes::Decoded(stream), max_record)
    }

    fn new(store: &Store, split: TextSplit, bytes: Bytes<'a>, max_record: usize) -> Self {
        let mut chunks = Self {
            store: store.clone(),
            split,
            bytes,
            max_record,
            buffer: Vec::new(),
            from: 0,
            to: 0,
            filled: 0,
            base: 0,
            limit: u64::MAX,
            lines_to_drop: 0,
            lines_before: 0,
            at_end: false,
            record_ends: Vec::new(),
            quoting_errors: QuotingErrors::default(),
        };
        match chunks.split.framing {
            TextFraming::Lines { .. } | TextFraming::Records { .. } => {
                chunks.move_to(chunks.split.start, chunks.split.end, chunks.split.framing)
            }
            TextFraming::Stream { preamble } | TextFraming::RecordStream { preamble, .. } => {
                chunks.lines_to_drop = preamble
            }
            TextFraming::Features | TextFraming::Tree => {}
        }
        chunks
    }

    /// Goes on with the lines that start in another range of a plain file.
    pub fn move_to(&mut self, start: u64, end: u64, framing: TextFraming) {
        (self.split.start, self.split.end) = (start, end);
        self.split.framing = framing;
        (self.from, self.to, self.filled, self.at_end) = (0, 0, 0, false);
        (self.base, self.limit) = (self.split.first_byte(), end);
        self.lines_to_drop = (start - self.base) as usize;
        if let Bytes::Seekable(file) = &mut self.bytes {
            file.offset = self.base;
            // The last line ends a little beyond the split.
            file.expect(std::slice::from_ref(&(self.base..end.saturating_add(4 * KIB as u64))), 1);
        }
    }

    /// The chunk that `advance` last reached.
    pub fn current(&self) -> Chunk<'_> {
        Chunk {
            text: &self.buffer[self.from..self.to],
            store: &self.store,
            split: &self.split,
            offset: self.base + self.from as u64,
            lines_before: self.lines_before,
            record_ends: &self.record_ends,
        }
    }

    /// Moves to the next chunk; false after the last.
    pub fn advance(&mut self) -> Result<bool> {
        self.pass(self.to);
        if let Some(syntax) = self.split.framing.syntax() {
            return self.advance_by(syntax);
        }
        while self.lines_to_drop > 0 && self.has_more() {
            match memchr(b'\n', &self.buffer[self.from..self.filled]) {
                Some(end) => {
                    self.lines_to_drop -= 1;
                    self.pass(self.from + end + 1);
                }
                None => {
                    self.pass(self.filled);
                    self.fill()?;
                }
            }
        }
        // How much of the first line is known to hold no LF.
        let mut searched = 0;
        while self.has_more() {
            let text = &self.buffer[self.from..self.filled];
            let end = memchr(b'\n', &text[searched..]).map(|at| searched + at);
            let first = &text[..end.unwrap_or(text.len())];
            if first.strip_suffix(b"\r").unwrap_or(first).len() > self.max_record {
                self.to = self.filled;
                return Err(self.current().error(0, Malformed::TooLong(self.max_record)));
            }
            if end.is_some() || self.at_end {
                self.to = self.from + self.whole_lines(text);
                return Ok(true);
            }
            searched = text.len();
            self.fill()?;
        }
        Ok(false)
    }

    /// Each record then ends in LF, even if it ended in CR.
    fn advance_by(&mut self, syntax: RecordSyntax) -> Result<bool> {
        self.record_ends.clear();
        while self.has_more() {
            let text = &self.buffer[self.to..self.filled];
            let is_ours = !text.is_empty() && self.base + (self.to as u64) < self.limit;
            let cause = match syntax.scan(text, self.at_end) {
                Scanned::Record(length, quoting_errors) if is_ours && length <= self.max_record => {
                    let end = self.to + length;
                    self.buffer[..self.filled].get_mut(end).into_iter().for_each(|it| *it = b'\n');
                    self.to = self.filled.min(end + 1);
                    if let Some(left) = self.lines_to_drop.checked_sub(1) {
                        self.lines_to_drop = left;
                        self.pass(self.to);
                    } else {
                        self.quoting_errors.add(quoting_errors);
                        self.record_ends.push(end - self.from);
                    }
                    continue;
                }
                _ if self.to > self.from => return Ok(true),
                Scanned::Unfinished { .. } if text.len() <= self.max_record => {
                    self.fill()?;
                    continue;
                }
                Scanned::Unclosed | Scanned::Unfinished { is_in_quotes: true } => {
                    Malformed::UnclosedQuote
                }
                _ => Malformed::TooLong(self.max_record),
            };
            self.to = self.filled;
            return Err(self.current().error(0, cause));
        }
        Ok(false)
    }

    fn has_more(&self) -> bool {
        self.base + (self.from as u64) < self.limit && !(self.at_end && self.from == self.filled)
    }

    /// The length of the lines of `text` that are ours. Only the first can be over the record limit.
    fn whole_lines(&self, text: &[u8]) -> usize {
        let ours = usize::try_from(self.limit - self.base - self.from as u64).unwrap_or(usize::MAX);
        let end_after = |at: usize| Some(at + memchr(b'\n', text.get(at..)?)? + 1);
        let reach = end_after(ours - 1).unwrap_or(text.len()).min(self.max_record);
        let last = memrchr(b'\n', &text[..reach]).map(|at| at + 1);
        last.or_else(|| end_after(0)).unwrap_or(text.len())
    }

    fn pass(&mut self, until: usize) {
        if !self.split.can_seek() {
            self.lines_before += memchr_iter(b'\n', &self.buffer[self.from..until]).count() as u64;
        }
        (self.from, self.to) = (until, until);
    }

    fn fill(&mut self) -> Result<()> {
        self.buffer.copy_within(self.from..self.filled, 0);
        self.base += self.from as u64;
        (self.filled, self.from, self.to) = (self.filled - self.from, 0, 0);
        // Past the split's end only one line is wanted, so reads start small and double.
        let left = self.limit.saturating_sub(self.base + self.filled as u64);
        let wanted = left.saturating_add(self.filled.max(512) as u64).min(CHUNK as u64) as usize;
        let target = self.filled + wanted;
        if self.buffer.len() < target {
            self.buffer.resize(target, 0);
        }
        while self.filled < target && !self.at_end {
            let room = &mut self.buffer[self.filled..target];
            let read = match &mut self.bytes {
                Bytes::Seekable(file) => file.read(room),
                Bytes::Decoded(stream) => stream.read(room),
            };
            match read {
                Ok(count) => (self.filled, self.at_end) = (self.filled + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::io("read", self.split.name())(error)),
            }
        }
        if self.at_end && self.split.can_seek() && self.base + (self.filled as u64) < self.limit {
            let problem =
                "it became shorter while it was read; run again when nothing writes to it";
            return Err(Error::input(self.split.name(), problem));
        }
        Ok(())
    }
}

impl Chunks<'static> {
    /// From now on another thread does the decoding.
    pub(crate) fn decode_ahead(&mut self) -> Result<()> {
        if let Bytes::Decoded(stream) = &mut self.bytes {
            let decoder = std::mem::replace(stream, Box::new(io::empty()));
            *stream = Box::new(ReadAhead::start(decoder).map_err(Error::io("start", "a thread"))?);
        }
        Ok(())
    }
}

impl<'a> Chunk<'a> {
    /// Each record with its offset, without its LF.
    pub fn records(&self) -> impl Iterator<Item = (usize, &'a [u8])> + use<'a> {
        let (text, mut next) = (self.text, 0);
        let known = self.record_ends.iter().map(move |&end| {
            let start = std::mem::replace(&mut next, end + 1);
            (start, &text[start..end])
        });
        known.chain(lines(if self.record_ends.is_empty() { text } else { &[] }))
    }

    /// About what share of its split lies before it.
    pub fn progress(&self) -> f32 {
        (self.offset.saturating_sub(self.split.start) as f32
            / (self.split.end - self.split.start).max(1) as f32)
            .min(1.0)
    }

    /// Where the record at `offset` in this chunk is.
    #[cold]
    pub fn place(&self, offset: usize) -> Place {
        let name = self.split.name().to_owned();
        let line = self.lines_before + memchr_iter(b'\n', &self.text[..offset]).count() as u64 + 1;
        match self.split.framing {
            TextFraming::Features => Place::Feature(name, line),
            _ if !self.split.can_seek() => Place::Line(name, line),
            _ => match self.count_earlier_lines() {
                Some(earlier) => Place::Line(name, earlier + line),
                None => Place::Byte(name, self.offset + offset as u64),
            },
        }
    }

    /// The error for the record at `offset` in this chunk.
    #[cold]
    pub fn error(&self, offset: usize, cause: Malformed) -> Error {
        let rest = &self.text[offset..];
        Error::record(
            self.place(offset),
            cause,
            rest[..memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end(),
        )
    }

    /// `None` if that would take long or fails: the byte offset then serves.
    fn count_earlier_lines(&self) -> Option<u64> {
        const MAX_COUNTED: u64 = GIB as u64;
        (self.offset <= MAX_COUNTED).then_some(())?;
        let mut earlier = self.store.open(&self.split.path).ok()?.take(self.offset);
        let ends_in_return = self.split.framing.syntax().is_some_and(|it| it.ends_in_return);
        let line_end = if ends_in_return { b'\r' } else { b'\n' };
        let (mut buffer, mut lines) = (vec![0; CHUNK], 0);
        while let count @ 1.. = earlier.read(&mut buffer).ok()? {
            lines += memchr_iter(line_end, &buffer[..count]).count() as u64;
        }
        Some(lines)
    }
}
