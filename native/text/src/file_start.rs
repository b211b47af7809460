//! The start of a file of text: its form, its layout, and where its records begin.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use gridwright_records::dialect::{Dialect, Escape, Quoting};
use gridwright_records::file_split::{ByteOrder, FileSplit, OpenSplit, Origin, UserFile};
use gridwright_records::framing::{Framing, TextFraming};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::record_syntax::RecordSyntax;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::store::Store;

use crate::chunks::Chunks;
use crate::collection_crs;
use crate::column_options::ColumnOptions;
use crate::features::{CrsMember, Features};
use crate::input::{Content, Located, UnnamedPoint};
use crate::layout::columns::Columns;
use crate::layout::{Layout, Line};
use crate::parser::Parser;
use crate::scan::{is_blank, lines};
use crate::sniff::detect::detect;
use crate::sniff::form::{Form, Sniffed, sniff, without_mark};
use crate::sniff::head::Head;
use crate::sniff::preamble::preamble_length;
use crate::sniff::totals::least_reach_of_totals;
use crate::split::TextSplit;
use crate::unpack::{is_packed, unpacked};

/// So many decide a layout.
const FIRST_RECORDS: usize = 200;

/// Enough whole lines to decide a layout from, and whether they are all.
pub(crate) fn first_text(mut chunks: Chunks) -> Result<(Vec<u8>, bool)> {
    /// Even under a very long header.
    const FEWEST_LINES: usize = 3;
    let (mut text, mut lines, mut has_quotes) = (Vec::new(), 0, false);
    // With quotes, many lines may be one record.
    while lines < FEWEST_LINES || text.len() < MIB && (lines < FIRST_RECORDS || has_quotes) {
        if !chunks.advance()? {
            return Ok((text, true));
        }
        let chunk = chunks.current();
        lines += chunk.records().filter(|(_, line)| !line.trim_ascii().is_empty()).count();
        lines += usize::from(text.len() >= MIB);
        has_quotes |= chunk.text.contains(&b'"');
        text.extend_from_slice(chunk.text);
    }
    Ok((text, false))
}

pub struct FileStart {
    store: Store,
    split: TextSplit,
    policy: RecordPolicy,
    form: Form,
    ends_in_return: bool,
    /// The length of the byte-order mark, if the file can be read from any offset.
    pub mark: Option<u64>,
    /// Whole lines, as they are in the file.
    text: Vec<u8>,
    is_whole: bool,
    utf16: Option<ByteOrder>,
    /// That which stands before the features of a collection.
    crs_member: Option<String>,
}

/// With their last bytes.
type Records<'a> = Vec<&'a [u8]>;

impl FileStart {
    pub fn read(
        store: &Store,
        file: &UserFile,
        options: &ColumnOptions,
        policy: RecordPolicy,
    ) -> Result<Self> {
        let max_record = policy.max_record;
        let (path, end, framing) = (&file.path, file.size, TextFraming::Stream { preamble: 0 });
        let mut split =
            TextSplit { path: path.clone(), start: 0, end, framing, origin: file.origin };
        let (mut bytes, mut start) = (unpacked(store.open(path)?, path, end)?, Vec::new());
        bytes.by_ref().take(3).read_to_end(&mut start).map_err(Error::io("read", path))?;
        let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((UTF_8, 0));
        options.check_against_mark(file.name(), &start)?;
        // The copy of standard input is UTF-8 already, unless it is compressed.
        let utf16 = options.utf16().filter(|_| file.origin != Origin::Pipe || is_packed(path));
        let text = without_mark(io::Cursor::new(start).chain(bytes), utf16);
        let Sniffed { mut form, ends_in_return, mut text } =
            sniff(split.name(), text, options.allows_json())?;
        let crs_member = CrsMember::default();
        if form == Form::JsonDocument || form == Form::JsonLines && options.spans_lines {
            (form, split.framing) = (Form::JsonDocument, TextFraming::Features);
            text = Box::new(Features::new(text, max_record).noting_crs_in(&crs_member));
        }
        let (text, is_whole) = if ends_in_return {
            let mut start = Vec::new();
            text.take(MIB as u64).read_to_end(&mut start).map_err(Error::io("read", path))?;
            let is_whole = start.len() < MIB;
            (start, is_whole)
        } else {
            first_text(Chunks::over(store, split.clone(), text, max_record))?
        };
        // Some file systems give no true size until the file is read.
        let can_seek =
            !is_packed(path) && encoding == UTF_8 && utf16.is_none() && text.len() as u64 <= end;
        let (store, mark) = (store.clone(), can_seek.then_some(mark as u64));
        let crs_member = crs_member.get().or(file.crs_member.as_ref()).cloned();
        Ok(Self {
            store,
            split,
            policy,
            form,
            ends_in_return,
            mark,
            text,
            is_whole,
            utf16,
            crs_member,
        })
    }

    fn find_crs_member(&self) -> Result<Option<String>> {
        let TextSplit { path, end, .. } = &self.split;
        if self.crs_member.is_some() || self.is_whole || self.form != Form::JsonDocument {
            return Ok(self.crs_member.clone());
        }
        if self.mark.is_some() {
            return collection_crs::at_end_of_file(&self.store, path, *end);
        }
        let text = without_mark(unpacked(self.store.open(path)?, path, *end)?, self.utf16);
        collection_crs::at_end_of_stream(text, self.name(), self.policy.max_record)
    }

    /// Whether its bytes are those of the file, and it is one that can be opened again.
    pub fn is_plain_file(&self) -> bool {
        !is_packed(&self.split.path) && self.split.origin != Origin::Pipe
    }

    pub fn first_bytes(&self) -> &[u8] {
        &self.text
    }

    pub(crate) fn syntax(&self, dialect: Dialect) -> RecordSyntax {
        RecordSyntax { dialect, ends_in_return: self.ends_in_return }
    }

    fn syntax_for(&self, separator: u8, quoting: Quoting) -> RecordSyntax {
        self.syntax(Dialect { separator, quotes: true, quoting, wkt: false })
    }

    fn records(&self, separator: u8, quoting: Quoting) -> Records<'_> {
        let mut filled = 0;
        let is_wanted = |record: &&[u8]| {
            filled += usize::from(!record.trim_ascii().is_empty());
            filled <= FIRST_RECORDS
        };
        let records = self.syntax_for(separator, quoting).records(&self.text, self.is_whole);
        records.map(|(record, _)| record).take_while(is_wanted).collect()
    }

    fn head<'a>(&'a self, records: &Records<'a>, quoting: Quoting) -> Head<'a> {
        let bare = |record: &&'a [u8]| {
            let line = record.strip_suffix(b"\n").unwrap_or(record);
            line.strip_suffix(b"\r").unwrap_or(line)
        };
        let (lines, is_json) = (records.iter().map(bare).collect(), self.form != Form::Delimited);
        Head { path: self.split.name(), lines, is_json, quoting }
    }

    /// The way of quoting that fits the first lines best, and under which of the separators.
    fn quoting(&self, options: &ColumnOptions, separators: &[u8]) -> Result<(u8, Quoting)> {
        if self.form != Form::Delimited || options.no_quotes {
            return Ok((separators[0], Quoting::default()));
        }
        let mut fits = Vec::new();
        for &separator in separators.iter().filter(|_| self.text.contains(&b'"')) {
            let quoting_errors = |it| {
                Ok(self
                    .syntax_for(separator, it)
                    .quoting_errors_of_start(&self.text, self.is_whole))
            };
            fits.extend(
                options
                    .best_quoting(quoting_errors)?
                    .map(|(quoting, quoting_errors)| (quoting_errors, separator, quoting)),
            );
        }
        let best = fits.into_iter().min_by_key(|(quoting_errors, ..)| *quoting_errors);
        let (separator, mut quoting) =
            best.map_or((separators[0], options.usual_quoting()), |it| (it.1, it.2));
        // What the whole of a file showed counts for more than its start.
        quoting.escape = options.escape.or(options.found_escape).unwrap_or(quoting.escape);
        Ok((separator, quoting))
    }

    fn detect_by_quoting(&self, options: &ColumnOptions) -> Result<Layout> {
        let detect_under = |(separator, quoting)| {
            detect(&self.head(&self.records(separator, quoting), quoting), options)
        };
        let guess = self.quoting(options, &options.separators())?;
        let mut layout = detect_under(guess)?;
        let own = self.quoting(options, &[layout.separator as u8])?;
        if own.1 != guess.1 || own.1.spans_lines && own.0 != guess.0 {
            layout = detect_under(own)?;
        }
        Ok(layout)
    }

    /// How many lines stand above the header, or else above the first record. A title's quotes
    /// need not be closed.
    pub(crate) fn titles(&self, layout: &Layout) -> usize {
        let head = self.head(&self.records(layout.separator as u8, layout.quoting), layout.quoting);
        let options = ColumnOptions { encoding: layout.encoding, ..ColumnOptions::default() };
        let preamble = preamble_length(&head, layout, &options, head.path).unwrap_or(0);
        preamble.saturating_sub(usize::from(layout.header.is_some()))
    }

    pub(crate) fn open(&self, framing: TextFraming) -> Result<Chunks<'static>> {
        self.open_split(&self.whole(framing), framing)
    }

    fn whole(&self, framing: TextFraming) -> FileSplit {
        FileSplit { utf16: self.utf16, ..framing.split(&self.split.path, 0, self.split.end) }
    }

    fn open_split(&self, split: &FileSplit, framing: TextFraming) -> Result<Chunks<'static>> {
        let (store, origin) = (&self.store, self.split.origin);
        let open = OpenSplit { store, split, file: store.open(&split.path)?, origin };
        Chunks::open(open, framing, self.policy.max_record, None)
    }

    fn split_after(&self, preamble: &[&[u8]], layout: Option<&Layout>) -> Result<FileSplit> {
        let TextSplit { path, end, .. } = &self.split;
        let needs_syntax = |it: &&Layout| it.quoting.spans_lines || self.ends_in_return;
        let syntax = layout.filter(needs_syntax).map(|layout| self.syntax(layout.dialect()));
        let mark = match (self.form, self.mark) {
            (Form::JsonDocument, _) => return Ok(self.whole(TextFraming::Features)),
            (_, None) => {
                return Ok(self.whole(TextFraming::of(syntax, Some(preamble.len()))));
            }
            (_, Some(mark)) => mark,
        };
        let (framing, above) = (TextFraming::of(syntax, None), preamble.concat().len() as u64);
        let mut split = framing.split(path, (mark + above).min(*end), *end);
        if syntax.is_some() {
            split.record_starts = Some(self.record_starts(&split, framing)?.into());
        }
        Ok(split)
    }

    /// No offset shows whether it lies inside quotes. So the file is read from its start, and splits
    /// begin only where that found a record to begin.
    fn record_starts(&self, split: &FileSplit, framing: TextFraming) -> Result<Vec<u64>> {
        /// As many as a sample has windows, or for a small file enough to share among threads.
        const MOST: u64 = 4096;
        const FEWEST: u64 = 64;
        let spacing = (split.size() / MOST).max((split.size() / FEWEST).min(4 * KIB as u64));
        let (mut chunks, mut starts) = (self.open_split(split, framing)?, vec![split.start]);
        while chunks.advance()? {
            let chunk = chunks.current();
            for start in chunk.records().map(|(offset, _)| chunk.offset + offset as u64) {
                starts.extend(
                    (starts.last() < Some(&start.saturating_sub(spacing))).then_some(start),
                );
            }
        }
        Ok(starts)
    }
}

impl FileStart {
    /// What messages call it.
    pub fn name(&self) -> &str {
        self.split.name()
    }

    pub fn content(&self) -> Content {
        let lines = self.syntax_for(b',', Quoting::default()).records(&self.text, self.is_whole);
        match lines.filter(|(line, _)| !is_blank(line, b',')).take(2).count() {
            0 if self.is_whole => Content::Empty,
            0 | 1 => Content::OneRow,
            _ => Content::Records,
        }
    }

    pub fn detect_layout(&self, options: &ColumnOptions) -> Result<Layout> {
        let binary = message![
            "it holds zero bytes, so it is binary, or UTF-16 without a byte-order mark, which needs ",
            Setting::Encoding.to("utf-16le"),
            ". Export it as CSV or GeoJSON in UTF-8; a compressed file needs its extension, such as .gz"
        ];
        let explain =
            |error| if self.text.contains(&0) { Error::input(self.name(), binary) } else { error };
        let layout = Layout {
            encoding: options.line_encoding(),
            ..self.detect_by_quoting(options).map_err(explain)?
        };
        let escape = (layout.quoting.escape == Escape::Backslash).then_some(b'\\');
        let mut marks = escape.into_iter().chain([layout.separator as u8]);
        match layout
            .encoding
            .and_then(|it| Some((it, char::from(marks.find(|&mark| it.hides(mark))?))))
        {
            Some((encoding, mark)) => Err(Error::input(
                self.name(),
                format!(
                    "in {encoding}, its {mark:?} can be half of a character; convert it to UTF-8 with iconv"
                ),
            )),
            None => Ok(layout),
        }
    }

    /// Where its records are. There is no `layout` if the input called `decided_by` is a table.
    pub fn locate(
        &self,
        layout: Option<&Layout>,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<Located> {
        if self.content() == Content::Empty {
            let splits = vec![self.split_after(&[], layout)?];
            return Ok(Located { splits, lacks_records: true, ..Located::default() });
        }
        let Some(layout) = layout else {
            let problem = format!("it is text, and {decided_by} is a table; index the two apart");
            return Err(Error::input(self.name(), problem));
        };
        let records = self.records(layout.separator as u8, layout.quoting);
        let head = self.head(&records, layout.quoting);
        let length = preamble_length(&head, layout, options, decided_by)?;
        let preamble = head.lines[..length].iter().map(|line| Line(line.to_vec())).collect();
        let rows = Vec::from_iter(
            head.lines[length..].iter().copied().filter(|it| !is_blank(it, layout.separator as u8)),
        );
        let mut widths = rows.iter().map(|line| layout.dialect().split(line).count());
        let width = widths.next().filter(|&first| widths.all(|it| it == first));
        let is_all = self.is_whole && records.concat().len() == self.text.len();
        let lacks_records =
            is_all && head.lines[length..].iter().all(|it| is_blank(it, layout.separator as u8));
        let splits = vec![self.split_after(&records[..length], Some(layout))?];
        let filled = |line: &&[u8]| {
            let fields = (1..).zip(layout.column_fields(line).ok()?);
            fields.filter(|(_, field)| *field != Ok(b"")).last().map(|it| it.0)
        };
        let parser = Parser::new(layout);
        Ok(Located {
            crs_member: if options.crs.is_none() { self.find_crs_member()? } else { None },
            srid: rows.iter().find_map(|row| parser.srid_of(row)),
            splits,
            preamble,
            lacks_records,
            width,
            widest: rows.iter().filter_map(filled).max().unwrap_or(0),
            totals_beyond: least_reach_of_totals(layout, &rows),
            unnamed_point: self.unnamed_point(layout, &head.lines, &rows),
        })
    }

    /// `rows` are those of the `lines` that are records.
    fn unnamed_point(
        &self,
        layout: &Layout,
        lines: &[&[u8]],
        rows: &[&[u8]],
    ) -> Option<UnnamedPoint> {
        let (Columns::Point(columns), None, first) =
            (layout.columns, &layout.header, rows.first()?)
        else {
            return None;
        };
        let fields = || {
            rows.iter()
                .flat_map(|row| layout.dialect().split(row).map_while(Result::ok).enumerate())
        };
        let line = 1 + lines.iter().position(|it| it == first)? as u64;
        Some(UnnamedPoint {
            columns,
            is_in_middle: columns[0] > 0
                && fields().any(|(at, field)| at > columns[1] && !field.is_empty()),
            has_fractions: fields().any(|(at, field)| {
                columns.contains(&at) && field.iter().any(|it| b".,".contains(it))
            }),
            first_record: (self.name().into(), line, excerpt(first)),
        })
    }
}

/// About how many bytes a record has, in a file that is divisible.
pub fn mean_record_size(split: OpenSplit, policy: RecordPolicy) -> Result<u64> {
    let Framing::Text(framing) = split.split.framing else { return Ok(1) };
    let (text, _) = first_text(Chunks::open(split, framing, policy.max_record, None)?)?;
    Ok((text.len() / lines(&text).count().max(1)).max(1) as u64)
}
