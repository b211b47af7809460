//! Which way of quoting a text was written in. Each is tried, and the first that fits best is taken.

use gridwright_geometry::malformed::Malformed;
use gridwright_records::dialect::{Dialect, Escape, Quoting};
use gridwright_records::record_syntax::{QuotingErrors, RecordSyntax};
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::Result;

use crate::chunks::Chunk;
use crate::column_options::ColumnOptions;

impl ColumnOptions {
    /// The ways that they leave open, the more usual first.
    fn quotings(&self) -> impl Iterator<Item = Quoting> {
        let escapes = move |spans_lines| {
            let all =
                [Escape::Quote, Escape::Backslash].map(|escape| Quoting { escape, spans_lines });
            all.into_iter().filter(move |it| self.escape.is_none_or(|escape| escape == it.escape))
        };
        [false, true].into_iter().filter(|&spans| spans || !self.spans_lines).flat_map(escapes)
    }

    #[doc(hidden)]
    pub fn usual_quoting(&self) -> Quoting {
        let escape = self.escape.or(self.found_escape).unwrap_or_default();
        Quoting { escape, spans_lines: self.spans_lines }
    }

    /// `None` if each leaves a quote open. `quoting_errors` gives `None` for a way that cannot be read at all.
    pub(crate) fn best_quoting(
        &self,
        mut quoting_errors: impl FnMut(Quoting) -> Result<Option<QuotingErrors>>,
    ) -> Result<Option<(Quoting, QuotingErrors)>> {
        let mut best: Option<(Quoting, QuotingErrors)> = None;
        let mut quotings: Vec<Quoting> = self.quotings().collect();
        quotings.sort_by_key(|it| (it.spans_lines, it.escape != self.usual_quoting().escape));
        for quoting in quotings {
            match quoting_errors(quoting)?.filter(|it| !it.has_open_quote) {
                Some(quoting_errors) if quoting_errors == QuotingErrors::default() => {
                    return Ok(Some((quoting, quoting_errors)));
                }
                Some(quoting_errors) if best.is_none_or(|(_, least)| quoting_errors < least) => {
                    best = Some((quoting, quoting_errors));
                }
                _ => {}
            }
        }
        Ok(best)
    }
}

/// Fails at a `\"` that the first lines did not foretell. Read wrongly, it shifts the columns.
pub(crate) fn check_escapes(chunk: &Chunk, dialect: Dialect, check: EscapeCheck) -> Result<()> {
    let has_one = |text: &[u8]| memchr::memmem::find(text, br#"\""#).is_some();
    if memchr::memchr(b'\\', chunk.text).is_none() || !has_one(chunk.text) {
        return Ok(());
    }
    let quoting_errors = |record: &[u8], escape| {
        let syntax = RecordSyntax { dialect, ends_in_return: false };
        syntax
            .with(Quoting { escape, ..dialect.quoting })
            .records(record, true)
            .next()
            .map(|it| it.1)
    };
    let is_doubtful = |record: &[u8]| {
        check == EscapeCheck::Every
            || quoting_errors(record, Escape::Backslash)
                .is_some_and(|it| Some(it) < quoting_errors(record, Escape::Quote))
    };
    match chunk.records().find(|(_, record)| has_one(record) && is_doubtful(record)) {
        Some((offset, _)) => Err(chunk.error(offset, Malformed::BackslashQuote)),
        None => Ok(()),
    }
}
