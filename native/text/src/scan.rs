//! The records of a chunk of lines.

use gridwright_geometry::outline::Parsed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::{number, number_pair};
use gridwright_records::dialect::find_nearby;
use gridwright_runtime::error::Result;
use gridwright_runtime::units::KIB;
use gridwright_simd::{PointLine, leading_points};
use memchr::memchr;

use crate::parser::Parser;

pub struct Record<'a> {
    /// Where it starts in the chunk.
    pub offset: usize,
    /// Its bytes, without the line end.
    pub text: &'a [u8],
    pub bounds: Parsed,
}

/// Each line of `text` with its offset, without its LF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let unended = text.last().is_some_and(|&last| last != b'\n').then_some(text.len());
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).chain(unended).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, &text[start..end])
    })
}

/// Whether a line holds nothing but separators, empty quotes and blanks, and so is no record.
pub(crate) fn is_blank(line: &[u8], separator: u8) -> bool {
    // 0x1A is the end-of-file mark that DOS programs append.
    line.iter().all(|&c| c == separator || c == b'"' || c == 0x1a || c.is_ascii_whitespace())
}

impl Parser {
    /// Calls `each` for every record of `chunk`. With `crlf`, a CR before an LF is dropped.
    #[inline(always)]
    pub fn scan<'a, E>(
        &self,
        chunk: &'a [u8],
        crlf: bool,
        mut each: impl FnMut(Record<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        /// The vector parser takes only bare points. Where it finds none, it rests for so many bytes.
        const PAUSE: usize = KIB;
        let mut bare_lines = [PointLine::default(); 32];
        let (mut offset, mut next_try) =
            (0, if self.leading_numbers == 2 { 0 } else { usize::MAX });
        while offset < chunk.len() {
            let rest = &chunk[offset..];
            if offset >= next_try {
                let count = leading_points(rest, self.dialect.separator, &mut bare_lines);
                for &PointLine { point, length } in &bare_lines[..count] {
                    let (text, bounds) = (&chunk[offset..][..length], Ok(Some(Rect::at(point))));
                    each(Record { offset, text, bounds })?;
                    offset += length + 1;
                }
                next_try = offset + if count == 0 { PAUSE } else { 0 };
                continue;
            }
            let leading = self.leading_bounds(rest);
            if let Some((bounds, end)) = leading
                && rest.get(end) == Some(&b'\n')
            {
                each(Record { offset, text: &rest[..end], bounds: Ok(Some(bounds)) })?;
                offset += end + 1;
                continue;
            }
            let end = memchr(b'\n', rest).unwrap_or(rest.len());
            let dropped = crlf && end < rest.len() && rest[..end].ends_with(b"\r");
            let text = &rest[..end - usize::from(dropped)];
            match leading {
                Some((bounds, end)) if self.is_harmless(&text[end..]) => {
                    each(Record { offset, text, bounds: Ok(Some(bounds)) })?
                }
                _ => match self.plain_point(rest, text.len()) {
                    Some(point) => each(Record { offset, text, bounds: Ok(Some(point)) })?,
                    None => self.record(offset, text).map_or(Ok(()), &mut each)?,
                },
            }
            offset += end + 1;
        }
        Ok(())
    }

    /// The point of the line `source[..end]`, unless it has blanks, escapes or nulls to be dealt with.
    /// The bytes that follow the line let the searches and the numbers take their fast paths.
    /// Inlined, it would slow the loop for lines that start with their numbers.
    #[inline(never)]
    fn plain_point(&self, source: &[u8], end: usize) -> Option<Rect> {
        let ([x, y], separator) = (self.plain_columns?, self.dialect.separator);
        let (mut point, mut at, mut column) = ([0.0; 2], 0, 0);
        loop {
            let first = *source.get(at)?;
            let start = at + usize::from(first == b'"');
            at = if column == x || column == y {
                let (value, length) = number::prefix(&source[start..])?;
                point[usize::from(column == y)] = value;
                start + length
            } else if first == b'"' {
                start + find_nearby(b'"', &source[start..])?
            } else if first == b' ' || first == b'\t' && separator != b'\t' {
                return None;
            } else {
                find_nearby(separator, &source[start..])
                    .map_or(end, |length| end.min(start + length))
            };
            if first == b'"' {
                at += (source.get(at) == Some(&b'"')).then_some(1)?;
            }
            column += 1;
            let has_both = column > x.max(y);
            if at >= end {
                let fits = at == end && has_both && self.width.is_none_or(|width| column <= width);
                return fits.then(|| Rect::at(point));
            }
            at += (source[at] == separator).then_some(1)?;
            if has_both && self.width.is_none() && memchr(b'"', &source[at..end]).is_none() {
                return Some(Rect::at(point));
            }
        }
    }

    /// `None` for a blank row.
    #[inline(always)]
    pub(crate) fn record<'a>(&self, offset: usize, text: &'a [u8]) -> Option<Record<'a>> {
        match self.bounds(text) {
            Ok(None) | Err(_) if is_blank(text, self.dialect.separator) => None,
            bounds => Some(Record { offset, text, bounds }),
        }
    }

    /// The box of `source[..length]`, if that is only its numbers. The fast number parsers read
    /// beyond a number, which is why this takes more than the line.
    #[inline(always)]
    pub fn bounds_if_bare(&self, source: &[u8], length: usize) -> Option<Rect> {
        self.leading_bounds(source).filter(|&(_, end)| end == length).map(|(bounds, _)| bounds)
    }

    /// Numbers at the very start of a line need no search for its fields or its end.
    #[inline(always)]
    fn leading_bounds(&self, text: &[u8]) -> Option<(Rect, usize)> {
        if self.leading_numbers == 0 {
            return None;
        }
        let ([x, y], end) = self.two_numbers(text)?;
        if self.leading_numbers == 2 {
            return Some((Rect::point(x, y), end));
        }
        let ([x2, y2], length) =
            self.two_numbers(text[end..].strip_prefix(&[self.dialect.separator])?)?;
        (x <= x2 && y <= y2).then_some((Rect::new(x, y, x2, y2), end + 1 + length))
    }

    #[inline(always)]
    fn two_numbers(&self, text: &[u8]) -> Option<([f64; 2], usize)> {
        if let Some(found) = number_pair::prefix(text, self.dialect.separator) {
            return Some(found);
        }
        let (x, end) = number::prefix(text)?;
        let (y, length) = number::prefix(text[end..].strip_prefix(&[self.dialect.separator])?)?;
        Some(([x, y], end + 1 + length))
    }

    /// Whether what follows the leading numbers cannot make the record malformed.
    #[inline]
    fn is_harmless(&self, tail: &[u8]) -> bool {
        let [separator, columns @ ..] = tail else { return true };
        let may_shift = self.width.is_some() && columns.first().is_some_and(u8::is_ascii_digit);
        *separator == self.dialect.separator && !may_shift && memchr(b'"', columns).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::{Layout, Line, columns::Columns};

    #[test]
    fn the_fast_paths_agree_with_the_careful_one() {
        let fields = [
            "1.5",
            "-2",
            "\"3.25\"",
            "7e1",
            "8.",
            "a",
            "",
            " 4",
            "5 ",
            "\"a,b\"",
            "\"a\"\"b\"",
            "\"",
            "\"6\"x",
            " \",\"",
            "nan",
            "9\r",
        ];
        let (mut random, mut points) = (fastrand::Rng::with_seed(1), 0);
        let mut line = |_| {
            let field = |_| fields[random.usize(..fields.len()).min(random.usize(..fields.len()))];
            (0..5).map(field).collect::<Vec<_>>()[..random.usize(1..6)].join(",") + "\n"
        };
        let chunk: String = (0..20_000).map(&mut line).collect();
        for (columns, header) in
            [([1, 2], None), ([2, 0], Some("a,b,c,d")), ([0, 1], Some("a,b,c"))]
        {
            let header = header.map(|names: &str| Line(names.into()));
            let parser =
                Parser::new(&Layout { header, ..Layout::new(Columns::Point(columns), b',') });
            let Ok(()) = parser.scan(chunk.as_bytes(), true, |record| {
                assert_eq!(
                    record.bounds,
                    parser.bounds(record.text),
                    "{:?}",
                    str::from_utf8(record.text)
                );
                points += usize::from(matches!(record.bounds, Ok(Some(_))));
                Ok::<_, std::convert::Infallible>(())
            });
        }
        assert!(points > 5_000);
    }

    #[test]
    fn bare_points_are_read_as_the_standard_parser_reads_them() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut number = || {
            let is_odd = random.usize(..50) == 0;
            let sign = if is_odd {
                ["+", "--", "1-"][random.usize(..3)]
            } else {
                ["", "-"][random.usize(..2)]
            };
            let is_extreme = random.usize(..20) == 0;
            let [whole, fraction]: [String; 2] = [4, 9].map(|usual| {
                let length = if is_extreme { random.usize(..12) } else { random.usize(1..usual) };
                (0..length).map(|_| random.digit(10)).collect()
            });
            format!("{sign}{whole}.{fraction}")
        };
        // A line that the vector parser refuses puts it to rest, so each chunk is short.
        for _ in 0..5_000 {
            let lines: Vec<[String; 2]> = (0..8).map(|_| [number(), number()]).collect();
            let chunk: String = lines.iter().map(|[x, y]| format!("{x};{y}\n")).collect();
            let mut expected = lines.iter();
            let parser = Parser::new(&Layout::new(Columns::Point([0, 1]), b';'));
            let Ok(()) = parser.scan(chunk.as_bytes(), true, |record| {
                let line = expected.next().unwrap();
                assert_eq!(record.text, line.join(";").as_bytes());
                assert!(chunk.as_bytes()[record.offset..].starts_with(record.text));
                let [x, y] = line.each_ref().map(|it| it.parse().ok().map(f64::to_bits));
                let found =
                    record.bounds.ok().flatten().map(|it| (it.x1.to_bits(), it.y2.to_bits()));
                assert_eq!(found, x.zip(y), "{line:?}");
                Ok::<_, std::convert::Infallible>(())
            });
            assert_eq!(expected.next(), None);
        }
    }
}
