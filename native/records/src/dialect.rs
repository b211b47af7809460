//! How a line divides into fields, and how a field is quoted.

use std::borrow::Cow;

use memchr::{memchr, memchr2};
use serde::{Deserialize, Serialize};
use wide::u8x16;

/// What stands before a quote inside a quoted field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Escape {
    #[default]
    Quote,
    Backslash,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quoting {
    pub escape: Escape,
    /// Whether a quoted field may hold a line break.
    pub spans_lines: bool,
}

impl Quoting {
    pub fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// How a line divides into fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub separator: u8,
    pub quotes: bool,
    pub quoting: Quoting,
    /// Whether separators inside unquoted WKT belong to the geometry.
    pub wkt: bool,
}

/// Most fields are so short that calling `memchr` would cost more than the search.
#[inline(always)]
pub fn find_nearby(wanted: u8, text: &[u8]) -> Option<usize> {
    const LANES: usize = 16;
    let mut start = 0;
    while start < 2 * LANES {
        let Some(bytes) = text[start..].first_chunk::<LANES>() else {
            return text[start..].iter().position(|&byte| byte == wanted).map(|at| start + at);
        };
        match u8x16::from(*bytes).simd_eq(u8x16::splat(wanted)).to_bitmask() {
            0 => start += LANES,
            found => return Some(start + found.trailing_zeros() as usize),
        }
    }
    memchr(wanted, &text[start..]).map(|at| start + at)
}

#[inline(always)]
fn doubled_length(text: &[u8]) -> Option<usize> {
    let mut end = 0;
    while text.get(end) == Some(&b'"') {
        end += 2 + find_nearby(b'"', &text[end + 1..])?;
    }
    Some(end)
}

fn escaped_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' && text.get(at + 1) != Some(&b'"') {
            return Some(at + 1);
        }
        at += 2;
    }
}

impl Dialect {
    /// That of the quoted text that `text` starts with, if it is closed.
    #[inline(always)]
    pub(crate) fn quoted_length(self, text: &[u8]) -> Option<usize> {
        match self.quoting.escape {
            Escape::Quote => doubled_length(text),
            Escape::Backslash => self.escaped_or_path_length(text),
        }
    }

    /// Some writers that escape quotes leave a path's last backslash as it is.
    fn escaped_or_path_length(self, text: &[u8]) -> Option<usize> {
        let (escaped, is_whole) =
            (escaped_length(text), |&it: &usize| self.ends_field(&text[it..]));
        let as_path =
            || doubled_length(text).filter(|it| !self.quoting.spans_lines && is_whole(it));
        escaped.filter(is_whole).or_else(as_path).or(escaped)
    }

    fn is_padding(self, byte: &u8) -> bool {
        matches!(byte, b' ' | b'\t') && !self.separates(*byte)
    }

    fn separates(self, byte: u8) -> bool {
        byte == self.separator || (self.separator, byte) == (b' ', b'\t')
    }

    pub(crate) fn ends_field(self, after: &[u8]) -> bool {
        let next = after.iter().find(|byte| !self.is_padding(byte));
        next.is_none_or(|&byte| self.separates(byte) || matches!(byte, b'\r' | b'\n'))
    }

    pub(crate) fn starts_field(self, before: &[u8]) -> bool {
        before.iter().rfind(|byte| !self.is_padding(byte)).is_none_or(|&it| self.separates(it))
    }

    /// What a whole quoted field stands for.
    pub(crate) fn unquoted(self, field: &[u8]) -> Cow<'_, [u8]> {
        let inner = &field[1..field.len() - 1];
        let has_escapes =
            self.quoting.escape == Escape::Backslash && escaped_length(field) == Some(field.len());
        unescaped(inner, has_escapes)
    }
}

/// The inside of a quoted field, with `""` and perhaps `\"` and `\\` as single characters.
pub fn unescaped(mut inner: &[u8], has_backslashes: bool) -> Cow<'_, [u8]> {
    if memchr2(b'"', if has_backslashes { b'\\' } else { b'"' }, inner).is_none() {
        return inner.into();
    }
    let mut value = Vec::with_capacity(inner.len());
    loop {
        let (byte, rest) = match inner {
            [b'"', byte @ b'"', rest @ ..] => (byte, rest),
            [b'\\', byte @ (b'"' | b'\\'), rest @ ..] if has_backslashes => (byte, rest),
            [byte, rest @ ..] => (byte, rest),
            [] => return value.into(),
        };
        value.push(*byte);
        inner = rest;
    }
}
