//! Where a quoted field ends, and so where a record does.
//!
//! A quote opens a field only at its start. Inside, `""` is a quote, and under `Escape::Backslash`
//! so is `\"`. A field may hold a line break only if its closing quote also ends it: otherwise that
//! quote belongs to a later record, and the first was never closed.

use memchr::{memchr2, memchr3};
use serde::{Deserialize, Serialize};

use crate::dialect::{Dialect, Quoting};

/// How records are found where a search for LF would not do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordSyntax {
    pub dialect: Dialect,
    /// Whether a lone CR ends a line too.
    pub ends_in_return: bool,
}

/// How badly some text fits a way of quoting. Less is better.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuotingErrors {
    pub has_open_quote: bool,
    /// Those that neither open nor close a field. They are read as ordinary characters.
    pub stray_quotes: u64,
}

impl QuotingErrors {
    pub fn add(&mut self, other: Self) {
        self.has_open_quote |= other.has_open_quote;
        self.stray_quotes += other.stray_quotes;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scanned {
    /// Its length, without the one byte that ends it.
    Record(usize, QuotingErrors),
    /// More text is needed.
    Unfinished {
        is_in_quotes: bool,
    },
    Unclosed,
}

impl RecordSyntax {
    fn line_end(self) -> u8 {
        if self.ends_in_return { b'\r' } else { b'\n' }
    }

    pub(crate) fn has_line_break(self, text: &[u8]) -> bool {
        memchr2(b'\n', self.line_end(), text).is_some()
    }

    /// The record that `text` starts with. If it `is_last`, no more text follows.
    pub fn scan(self, mut text: &[u8], mut is_last: bool) -> Scanned {
        let (dialect, mut at, mut quoting_errors) = (self.dialect, 0, QuotingErrors::default());
        if !dialect.quoting.spans_lines
            && let Some(end) = memchr2(b'\n', self.line_end(), text)
        {
            (text, is_last) = (&text[..end], true);
        }
        let quote = if dialect.quotes { b'"' } else { b'\n' };
        while let Some(found) = memchr3(b'\n', self.line_end(), quote, &text[at..]) {
            let (before, rest) = text.split_at(at + found);
            if rest[0] != b'"' {
                return self.unless_garbled(before, quoting_errors);
            }
            let opens = dialect.starts_field(before);
            let length = match opens.then(|| dialect.quoted_length(rest)) {
                None => 1,
                Some(Some(length)) => length,
                Some(None) if !is_last => return Scanned::Unfinished { is_in_quotes: true },
                Some(None) if dialect.quoting.spans_lines => return Scanned::Unclosed,
                Some(None) => {
                    quoting_errors.has_open_quote = true;
                    break;
                }
            };
            if !opens || !dialect.ends_field(&rest[length..]) {
                if self.has_line_break(&rest[..length]) {
                    return Scanned::Unclosed;
                }
                quoting_errors.stray_quotes += 1;
            }
            at = before.len() + length;
        }
        match is_last {
            true => self.unless_garbled(text, quoting_errors),
            false => Scanned::Unfinished { is_in_quotes: false },
        }
    }

    /// Stray quotes suggest that a `\"` was misread, and that this has joined two records.
    fn unless_garbled(self, record: &[u8], quoting_errors: QuotingErrors) -> Scanned {
        let has_escape = || memchr::memmem::find(record, br#"\""#).is_some();
        match quoting_errors.stray_quotes > 0 && self.has_line_break(record) && has_escape() {
            true => Scanned::Unclosed,
            false => Scanned::Record(record.len(), quoting_errors),
        }
    }

    /// The whole records that `text` starts with, each with its last byte.
    pub fn records(
        self,
        mut text: &[u8],
        is_whole: bool,
    ) -> impl Iterator<Item = (&[u8], QuotingErrors)> {
        std::iter::from_fn(move || match self.scan(text, is_whole) {
            Scanned::Record(length, quoting_errors) if !text.is_empty() => {
                Some((text.split_off(..text.len().min(length + 1))?, quoting_errors))
            }
            _ => None,
        })
    }
}

impl RecordSyntax {
    pub fn with(self, quoting: Quoting) -> Self {
        Self { dialect: Dialect { quoting, ..self.dialect }, ..self }
    }

    /// For the start of a file, whose last record may be cut off.
    pub fn quoting_errors_of_start(self, text: &[u8], is_whole: bool) -> Option<QuotingErrors> {
        let (mut all, mut read, mut has_break) = (QuotingErrors::default(), 0, false);
        for (record, quoting_errors) in self.records(text, is_whole) {
            all.add(quoting_errors);
            has_break |= self.has_line_break(&record[..record.len() - 1]);
            read += record.len();
        }
        let is_readable = match self.scan(&text[read..], is_whole) {
            Scanned::Unfinished { is_in_quotes: true } => {
                has_break || !self.dialect.quoting.spans_lines
            }
            scanned => scanned != Scanned::Unclosed,
        };
        is_readable.then_some(all)
    }
}
