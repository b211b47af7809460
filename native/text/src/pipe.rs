//! Input that arrives through a pipe.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::Path;

use gridwright_records::file_split::{
    ByteOrder, Origin, STANDARD_INPUT as NAME, SplitCrs, UserFile,
};
use gridwright_records::framing::TextFraming;
use gridwright_records::source::{ReadWith, Source};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::standard_input::StandardInput;
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::digest::{Digest, Digested, Digester};
use gridwright_storage::local_scratch::LocalScratch;
use gridwright_storage::store::Store;

use crate::chunks::Chunks;
use crate::column_options::ColumnOptions;
use crate::features::{CrsMember, Features};
use crate::layout::columns::Columns;
use crate::layout::{Layout, Line};
use crate::line_filter::{LineFilter, LineTest};
use crate::parser::Parser;
use crate::scan::{is_blank, lines};
use crate::sniff::form::{Form, Sniffed, Stream, sniff, without_mark};
use crate::source::TextSource;
use crate::split::TextSplit;
use crate::unpack::extension_by_magic;

/// The lines of a pipe, after the first `preamble`.
fn chunks_of(text: Stream<'_>, preamble: usize, max_line: usize) -> Chunks<'_> {
    let framing = TextFraming::Stream { preamble };
    let split = TextSplit { path: NAME.into(), start: 0, end: 0, framing, origin: Origin::Pipe };
    Chunks::over(&Store::local(), split, text, max_line)
}

/// A whole file's bytes as lines, and whether those end in CR.
fn lines_of<'a>(
    pipe: impl Read + Send + 'a,
    allows_json: bool,
    utf16: Option<ByteOrder>,
    max_record: usize,
    crs: &CrsMember,
) -> Result<(Stream<'a>, bool)> {
    let Sniffed { form, ends_in_return, text } =
        sniff(NAME, without_mark(pipe, utf16), allows_json)?;
    let is_document = form == Form::JsonDocument;
    Ok((
        if is_document {
            Box::new(Features::new(text, max_record).noting_crs_in(crs))
        } else {
            text
        },
        ends_in_return,
    ))
}

type ByMagic = fn(&[u8]) -> Option<&'static str>;

/// A copy of standard input, which can be sampled and then read. Dropping it removes it.
pub struct Spool {
    _scratch: LocalScratch,
    path: String,
    size: u64,
    crs: CrsMember,
    /// The length and the digest of the bytes that came, before they were made into lines.
    pub received: (u64, Digest),
}

impl Spool {
    /// `table_extension` knows the first bytes of tables, which are copied as they are.
    pub fn fill(
        dir: &Path,
        columns: &ColumnOptions,
        max_record: usize,
        table_extension: ByMagic,
        progress: &Progress,
    ) -> Result<Self> {
        Self::copy(dir, columns, max_record, table_extension, progress)
            .map_err(|error| progress.explain(error))
    }

    /// Holds what `write` gives, as if that had come through standard input.
    pub fn of_written(
        dir: &Path,
        extension: &str,
        write: impl FnOnce(&mut (dyn Write + Send), &str) -> Result<()>,
    ) -> Result<Self> {
        let scratch = LocalScratch::new(dir)?;
        let path = scratch.path(&format!("input.{extension}"));
        let mut file = io::BufWriter::with_capacity(
            MIB,
            File::create_new(&path).map_err(Error::io("create", &path))?,
        );
        write(&mut file, &path)?;
        let size = file.stream_position().map_err(Error::io("write", &path))?;
        // No later input is the same as this one.
        let received = (size, Digest::of(path.as_bytes()));
        Ok(Self { _scratch: scratch, path, size, crs: CrsMember::default(), received })
    }

    fn copy(
        dir: &Path,
        columns: &ColumnOptions,
        max_record: usize,
        table_extension: ByMagic,
        progress: &Progress,
    ) -> Result<Self> {
        let dir_name = dir.display().to_string();
        let failed = || Error::io("copy standard input into", &dir_name);
        const MAGIC_LENGTH: u64 = 8;
        let scratch = LocalScratch::new(dir)?;
        let mut digester = Digester::new(0, 0);
        let (mut start, mut stdin) = (Vec::new(), Digested(StandardInput(progress), &mut digester));
        stdin
            .by_ref()
            .take(MAGIC_LENGTH)
            .read_to_end(&mut start)
            .map_err(Error::io("read", NAME))?;
        columns.check_against_mark(NAME, &start)?;
        let extension = extension_by_magic(&start).or(table_extension(&start));
        let path = scratch.path(&format!("input{}", extension.unwrap_or_default()));
        let mut file = File::create_new(&path).map_err(failed())?;
        let (mut size, crs) = (0, CrsMember::default());
        let mut bytes = io::Cursor::new(start).chain(stdin);
        let mut add = |bytes: &[u8]| {
            size += bytes.len() as u64;
            file.write_all(bytes).map_err(failed()).and_then(|()| progress.check())
        };
        if extension.is_some() {
            let mut piece = vec![0; MIB];
            while let count @ 1.. = bytes.read(&mut piece).map_err(Error::io("read", NAME))? {
                add(&piece[..count])?;
            }
        } else {
            // By lines, so that one without an end is refused before it fills the disk.
            let mut chunks = chunks_of(
                lines_of(bytes, columns.allows_json(), columns.utf16(), max_record, &crs)?.0,
                0,
                max_record,
            );
            while chunks.advance()? {
                add(chunks.current().text)?;
            }
        }
        Ok(Self {
            _scratch: scratch,
            path,
            size,
            crs,
            received: (digester.offset, digester.digest()),
        })
    }

    pub fn file(&self) -> UserFile {
        UserFile {
            crs_member: self.crs.get().cloned(),
            ..UserFile::new(&self.path, self.size, Origin::Pipe)
        }
    }
}

/// Gives every line of a pipe to `each`, byte for byte, without its LF.
pub fn for_each_line(
    pipe: impl Read + Send,
    max_line: usize,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut chunks = chunks_of(Box::new(pipe), 0, max_line);
    while chunks.advance()? {
        lines(chunks.current().text).try_for_each(|(_, line)| each(line))?;
    }
    Ok(())
}

/// The records in a pipe. One that starts a file is given the titles and headers that it may have.
pub fn piped_source(
    pipe: impl Read + Send + 'static,
    preambles: Option<&[Line]>,
    options: ReadWith<&Layout>,
    test: Option<Box<dyn LineTest>>,
    crs: &SplitCrs,
) -> Result<Box<dyn Source>> {
    const MAX_PREAMBLE: usize = MIB;
    /// For the separators and blanks of a row that is empty.
    const MAX_BLANK_LINE: usize = KIB;
    let not_lines = || {
        let remedy = "use `gridwright submit`, or `plan --splits` and `map --splits`";
        Error::usage(format!("the records are not lines that end in LF; {remedy}"))
    };
    if options.schema.is_some_and(|layout| layout.quoting.spans_lines) {
        return Err(not_lines());
    }
    let (max_record, filter) =
        (options.policy.max_record, test.map(|it| LineFilter::new(it, None)).transpose()?);
    let (Some(known), Some(layout)) = (preambles, options.schema) else {
        return TextSource::boxed(
            chunks_of(Box::new(pipe), 0, max_record),
            options,
            filter,
            None,
            crs,
        );
    };

    let (text, ends_in_return) = lines_of(
        pipe,
        layout.columns == Columns::GeoJson,
        None,
        max_record,
        &CrsMember::default(),
    )?;
    let mut text = io::BufReader::with_capacity(256 * KIB, text);
    // A CR that no record follows is data.
    let parser = Parser::new(layout);
    let mut after_returns =
        text.fill_buf().map_err(Error::io("read", NAME))?.split(|&it| it == b'\r').skip(1);
    if ends_in_return && after_returns.any(|line| matches!(parser.bounds(line), Ok(Some(_)))) {
        return Err(not_lines());
    }
    let longest = known.iter().map(|line| line.0.len()).max().unwrap_or(0);
    let (mut start, mut preamble) = (Vec::new(), 0);
    // Put back afterwards, so that errors count lines from the true start.
    while start.len() < MAX_PREAMBLE {
        let from = start.len();
        let mut limited = text.by_ref().take((longest + MAX_BLANK_LINE) as u64);
        limited.read_until(b'\n', &mut start).map_err(Error::io("read", NAME))?;
        let line = start[from..].trim_ascii_end();
        let is_known = known.iter().any(|known| known.0.trim_ascii_end() == line);
        let is_gap = start[from..].ends_with(b"\n") && is_blank(line, layout.separator as u8);
        if start.len() == from || !(is_known || is_gap) {
            break;
        }
        preamble += 1;
    }
    let text = Box::new(io::Cursor::new(start).chain(text));
    TextSource::boxed(chunks_of(text, preamble, max_record), options, filter, None, crs)
}
