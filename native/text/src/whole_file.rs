//! A look at a whole file, after one of its records has shown that the first lines misled.

use gridwright_geometry::malformed::Malformed;
use gridwright_records::dialect::{Dialect, Quoting};
use gridwright_records::framing::TextFraming;
use gridwright_records::record_syntax::{QuotingErrors, RecordSyntax};
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use serde::{Deserialize, Serialize};

use crate::chunks::Chunks;
use crate::column_options::ColumnOptions;
use crate::file_start::FileStart;
use crate::layout::Layout;
use crate::layout::columns::Columns;

/// A record that could not be read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SuspectRecord {
    kind: Kind,
    /// What messages call its file.
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    Quoting,
    SeveralFeatures,
    LineBreakInTable,
    /// This line may be the inside of a quoted field.
    InnerLine(u64),
}

impl SuspectRecord {
    pub fn of(error: &Error) -> Option<Self> {
        let Error::Record { place, cause, .. } = error else { return None };
        let (name, line) = match place {
            Place::Line(name, line) => (name, Some(*line)),
            Place::Byte(name, _) => (name, None),
            Place::Row(name, _) | Place::Key(name, _)
                if *cause == Malformed::ValueWithLineBreak =>
            {
                return Some(Self { name: name.clone(), kind: Kind::LineBreakInTable });
            }
            _ => return None,
        };
        let kind = match cause {
            Malformed::OpenQuote | Malformed::UnclosedQuote | Malformed::BackslashQuote => {
                Kind::Quoting
            }
            Malformed::SeveralFeatures => Kind::SeveralFeatures,
            Malformed::TooLong(_) | Malformed::QuotedLineBreak | Malformed::Encoding => {
                return None;
            }
            _ => Kind::InnerLine(line?),
        };
        Some(Self { name: name.clone(), kind })
    }

    /// Whether it is a table's row that CSV can hold only if records may span lines.
    pub fn is_row_with_line_break(&self) -> bool {
        self.kind == Kind::LineBreakInTable
    }

    /// For a reader that cannot start again, and so looks first.
    pub fn of_quoting(name: &str) -> Self {
        Self { name: name.into(), kind: Kind::Quoting }
    }
}

impl FileStart {
    /// The options under which the whole file can be read, or a better error if there are none.
    pub fn inspect_whole_file(
        &self,
        suspect_record: &SuspectRecord,
        layout: &Layout,
        options: &ColumnOptions,
    ) -> Result<ColumnOptions> {
        let mut revised = options.clone();
        match suspect_record.kind {
            Kind::SeveralFeatures => revised.spans_lines = true,
            _ if layout.columns == Columns::GeoJson || !layout.quotes => {}
            // A stream is read in order, so the opening quote would have been met first.
            Kind::InnerLine(line)
                if self.mark.is_none() || !self.has_open_quote_before(layout, line)? => {}
            _ => {
                let Quoting { escape, spans_lines } = self.quoting_of_all(layout, options)?;
                revised.found_escape =
                    options.found_escape.filter(|&it| it > escape).or(Some(escape));
                revised.spans_lines |= spans_lines;
            }
        }
        Ok(revised)
    }

    fn records_under(&self, layout: &Layout, quoting: Quoting) -> Result<Chunks<'static>> {
        let syntax = self.syntax(layout.dialect()).with(quoting);
        self.open(TextFraming::RecordStream { syntax, preamble: self.titles(layout) })
    }

    fn has_open_quote_before(&self, layout: &Layout, line: u64) -> Result<bool> {
        let mut records =
            self.records_under(layout, Quoting { spans_lines: false, ..layout.quoting })?;
        while !layout.quoting.spans_lines
            && records.advance()?
            && records.current().lines_before < line
        {
            if records.quoting_errors.has_open_quote {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn quoting_of_all(&self, layout: &Layout, options: &ColumnOptions) -> Result<Quoting> {
        let mut unclosed = None;
        let quoting_errors = |quoting: Quoting| -> Result<Option<QuotingErrors>> {
            let mut records = self.records_under(layout, quoting)?;
            loop {
                match records.advance() {
                    Ok(true) if !records.quoting_errors.has_open_quote => {}
                    Ok(_) => return Ok(Some(records.quoting_errors)),
                    Err(error @ Error::Record { .. }) if quoting.spans_lines => {
                        unclosed.get_or_insert(error);
                        return Ok(None);
                    }
                    Err(error) => return Err(error),
                }
            }
        };
        match (options.best_quoting(quoting_errors)?, unclosed) {
            (Some((quoting, _)), _) => Ok(quoting),
            (None, Some(Error::Record { place, cause, excerpt, .. }))
                if !self.needs_quotes(layout, &place)? =>
            {
                let remedy = message![
                    "Close it, or pass ",
                    Setting::NoQuotes,
                    " if quotes are ordinary characters here"
                ];
                Err(Error::input(
                    &place.to_string(),
                    message![format!("{cause}, in {excerpt:?}. "), remedy],
                ))
            }
            (None, unclosed) => {
                Err(unclosed.unwrap_or_else(|| Error::Bug("no quoting was tried".into())))
            }
        }
    }

    /// Whether reading without quotes would go wrong somewhere else than at the `unclosed` one: a
    /// quote is left open on an earlier line, or a closed field holds a separator.
    fn needs_quotes(&self, layout: &Layout, unclosed: &Place) -> Result<bool> {
        let dialect = layout.dialect();
        let plain = Dialect { quotes: false, ..dialect };
        let one_line = RecordSyntax { dialect, ends_in_return: false }.with(Quoting::default());
        let mut lines = self.records_under(layout, Quoting::default())?;
        while lines.advance()? {
            let chunk = lines.current();
            for (number, (_, line)) in (chunk.lines_before + 1..).zip(chunk.records()) {
                let is_open = one_line
                    .records(line, true)
                    .any(|(_, quoting_errors)| quoting_errors.has_open_quote);
                let is_earlier = matches!(unclosed, Place::Line(_, at) if number < *at);
                let holds_separator = || dialect.split(line).count() != plain.split(line).count();
                if is_open && is_earlier || !is_open && holds_separator() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
