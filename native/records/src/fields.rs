//! The fields of a delimited line, as slices of it.
//!
//! A field that starts with `"` runs to its closing quote, as `quoting` says. Spaces around a
//! field are not part of it. With a space as the separator, any run of blanks separates.

use std::borrow::Cow;

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::wkt;
use gridwright_runtime::error::Result;
use memchr::{memchr, memchr2};

use crate::dialect::{Dialect, find_nearby};

impl Dialect {
    #[inline]
    pub fn split(self, line: &[u8]) -> Fields<'_> {
        let line = if self.separator == b' ' { line.trim_ascii() } else { line };
        Fields { rest: Some(line), dialect: self }
    }
}

pub struct Fields<'a> {
    rest: Option<&'a [u8]>,
    dialect: Dialect,
}

impl<'a> Fields<'a> {
    /// The line from the next field on.
    pub fn rest(&self) -> Option<&'a [u8]> {
        self.rest
    }

    /// Passes over a field of known length. False, with nothing passed, if the field goes on.
    pub fn pass(&mut self, length: usize) -> bool {
        let after = &self.rest.unwrap_or_default()[length..];
        let end = self.next_separator(after);
        let ends_here = after[..end.unwrap_or(after.len())].trim_ascii().is_empty();
        if ends_here {
            self.rest = end.map(|end| &after[end + 1..]);
        }
        ends_here
    }

    /// The next field as the line has it.
    #[inline(always)]
    pub fn next_verbatim(&mut self) -> Result<Option<&'a [u8]>, Malformed> {
        let Some(before) = self.rest else { return Ok(None) };
        self.next().transpose()?;
        let field = &before[..before.len() - self.rest.map_or(0, |rest| rest.len() + 1)];
        Ok(Some(if self.dialect.separator == b' ' { field.trim_ascii() } else { field }))
    }

    /// The next field as the value that it stands for: with its blanks, and without its quotes. An
    /// empty field is null unless it is quoted.
    #[inline]
    pub fn next_value(&mut self) -> Result<Option<Option<Cow<'a, [u8]>>>, Malformed> {
        let Some(field) = self.next_verbatim()? else { return Ok(None) };
        Ok(Some(match field.trim_ascii() {
            quoted @ [b'"', .., b'"']
                if self.dialect.quotes
                    && self.dialect.quoted_length(quoted) == Some(quoted.len()) =>
            {
                Some(self.dialect.unquoted(quoted))
            }
            _ => (!field.is_empty()).then_some(field.into()),
        }))
    }

    /// Fails if a quote among the remaining fields stays open.
    #[inline]
    pub fn check_quotes(mut self) -> Result<(), Malformed> {
        if self.dialect.quotes && self.rest.is_some_and(|rest| memchr(b'"', rest).is_some()) {
            self.try_for_each(|field| field.map(drop))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn next_separator(&self, text: &[u8]) -> Option<usize> {
        match self.dialect.separator {
            b' ' => memchr2(b' ', b'\t', text),
            separator => find_nearby(separator, text),
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<&'a [u8], Malformed>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut text = self.rest.take()?;
        while let [blank @ (b' ' | b'\t'), rest @ ..] = text
            && (*blank == b' ' || self.dialect.separator != b'\t')
        {
            text = rest;
        }
        let quoted = self.dialect.quotes && text.first() == Some(&b'"');
        let protected = if quoted {
            let Some(length) = self.dialect.quoted_length(text) else {
                return Some(Err(Malformed::OpenQuote));
            };
            length
        } else if self.dialect.wkt {
            wkt::bracketed_length(text).unwrap_or(0)
        } else {
            0
        };
        let end = self.next_separator(&text[protected..]).map(|end| protected + end);
        self.rest = end.map(|end| &text[end + 1..]);
        let field = text[..end.unwrap_or(text.len())].trim_ascii_end();
        let unquote = quoted && field.len() == protected;
        Some(Ok(if unquote { field[1..protected - 1].trim_ascii() } else { field }))
    }
}
