//! A scanner for well-known text that allocates nothing.
//!
//! ```text
//! text     = ["SRID=" digits ";"] geometry
//! geometry = TAG ["Z" | "M" | "ZM"] ("EMPTY" | "(" member {"," member} ")")
//! vertex   = x y [z [m]]
//! ```
//!
//! A member is a vertex, a list of members or a geometry, as the tag says. Letter case is free.
//! Curves are refused.

use crate::malformed::{MAX_NESTING, Malformed};
use crate::outline::{Axes, CURVES, Kind, Outline, Part};
use crate::{number, number_pair};

const TAGS: [(&str, Kind); 11] = [
    ("POLYGON", Kind::Polygon),
    ("POINT", Kind::Point),
    ("LINESTRING", Kind::LineString),
    ("MULTIPOLYGON", Kind::MultiPolygon),
    ("MULTILINESTRING", Kind::MultiLineString),
    ("MULTIPOINT", Kind::MultiPoint),
    ("GEOMETRYCOLLECTION", Kind::GeometryCollection),
    ("LINEARRING", Kind::LineString),
    ("TRIANGLE", Kind::Polygon),
    ("POLYHEDRALSURFACE", Kind::MultiPolygon),
    ("TIN", Kind::MultiPolygon),
];

/// One bit for each count of numbers that some vertex of a list has.
type Sizes = u8;
const TWO_NUMBERS: Sizes = 1;
const FOUR_NUMBERS: Sizes = 4;

/// Reads the geometry that `text` starts with, and returns its length.
pub fn trace(text: &[u8], outline: &mut impl Outline) -> Result<usize, Malformed> {
    let mut scanner = Scanner { rest: text };
    if let Some(srid) = scanner.srid() {
        outline.srid(srid);
    }
    scanner.geometry(outline, 0)?;
    Ok(text.len() - scanner.rest.len())
}

/// If `text` starts as a geometry does, how far its brackets reach. The inside may be malformed.
pub fn bracketed_length(text: &[u8]) -> Option<usize> {
    let mut scanner = Scanner { rest: text };
    scanner.srid();
    if scanner.tag().is_none() {
        scanner.curve()?;
    }
    if scanner.word("EMPTY") {
        return Some(text.len() - scanner.rest.len());
    }
    scanner.symbol(b'(').then_some(())?;
    let mut depth = 1;
    let close = memchr::memchr2_iter(b'(', b')', scanner.rest).find(|&at| {
        depth += if scanner.rest[at] == b'(' { 1 } else { -1_isize };
        depth == 0
    });
    // A name such as `Point (north` does not take the rest of its line.
    let is_cut_off =
        || !scanner.rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic);
    close
        .map(|at| text.len() - scanner.rest.len() + at + 1)
        .or_else(|| is_cut_off().then_some(text.len()))
}

struct Scanner<'a> {
    rest: &'a [u8],
}

impl Scanner<'_> {
    #[inline(always)]
    fn skip_spaces(&mut self) {
        while let [b' ', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    #[inline(always)]
    fn symbol(&mut self, symbol: u8) -> bool {
        self.skip_spaces();
        self.rest.strip_prefix(&[symbol]).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    fn word(&mut self, word: &str) -> bool {
        self.skip_spaces();
        let found = self.rest.split_at_checked(word.len());
        let found = found.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn srid(&mut self) -> Option<u32> {
        self.word("SRID=").then_some(())?;
        let length = self.rest.iter().take_while(|c| c.is_ascii_digit() || **c == b'-').count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest.strip_prefix(b";").unwrap_or_default();
        str::from_utf8(digits).ok()?.parse().ok()
    }

    fn tag(&mut self) -> Option<(Kind, Axes)> {
        let (_, kind) = TAGS.iter().find(|(tag, _)| self.word(tag))?;
        Some((*kind, Axes { z: self.word("Z"), m: self.word("M") }))
    }

    #[cold]
    fn curve(&mut self) -> Option<&'static str> {
        let name = CURVES.into_iter().find(|tag| self.word(tag))?;
        _ = (self.word("Z"), self.word("M"));
        Some(name)
    }

    fn geometry(&mut self, outline: &mut impl Outline, depth: usize) -> Result<(), Malformed> {
        let (kind, axes) =
            self.tag().ok_or_else(|| self.curve().map_or(Malformed::Geometry, Malformed::Curve))?;
        outline.axes(axes);
        if kind == Kind::GeometryCollection && depth == MAX_NESTING {
            return Err(Malformed::TooDeep);
        }
        self.body(kind, outline, depth)
    }

    fn body(
        &mut self,
        kind: Kind,
        outline: &mut impl Outline,
        depth: usize,
    ) -> Result<(), Malformed> {
        outline.open(kind);
        if !self.symbol(b'(') {
            outline.close();
            return if self.word("EMPTY") { Ok(()) } else { Err(Malformed::Geometry) };
        }
        let mut sizes = 0;
        loop {
            match kind {
                Kind::Point => _ = self.vertex(outline)?,
                Kind::LineString | Kind::Ring => sizes = self.vertices(outline)?,
                Kind::Polygon => self.body(Kind::Ring, outline, depth)?,
                Kind::MultiPoint => sizes |= self.member_point(outline)?,
                Kind::MultiLineString => self.body(Kind::LineString, outline, depth)?,
                Kind::MultiPolygon => self.body(Kind::Polygon, outline, depth)?,
                Kind::GeometryCollection => self.geometry(outline, depth + 1)?,
            }
            if kind == Kind::Point || !self.symbol(b',') {
                break;
            }
        }
        if sizes == TWO_NUMBERS | FOUR_NUMBERS && outline.is_strict() {
            return Err(Malformed::MissingComma);
        }
        match kind {
            Kind::Point => outline.end(Part::Point),
            Kind::LineString => outline.end(Part::Line),
            Kind::Ring => outline.end(Part::Ring),
            Kind::Polygon => outline.end(Part::Polygon),
            _ => {}
        }
        outline.close();
        if self.symbol(b')') { Ok(()) } else { Err(Malformed::Geometry) }
    }

    /// The points of a MULTIPOINT come with or without brackets.
    fn member_point(&mut self, outline: &mut impl Outline) -> Result<Sizes, Malformed> {
        self.skip_spaces();
        if matches!(self.rest.first(), Some(b'(' | b'E' | b'e')) {
            return self.body(Kind::Point, outline, 0).map(|()| 0);
        }
        outline.open(Kind::Point);
        let size = self.vertex(outline)?;
        outline.end(Part::Point);
        outline.close();
        Ok(size)
    }

    fn vertices(&mut self, outline: &mut impl Outline) -> Result<Sizes, Malformed> {
        // A copy that does not escape stays in registers.
        let mut scanner = Scanner { rest: self.rest };
        let (mut sizes, mut is_first) = (0, true);
        loop {
            sizes |= scanner.vertex(outline)?;
            if !scanner.symbol(b',') {
                self.rest = scanner.rest;
                // A line of one vertex may be one of two.
                return Ok(if is_first { sizes | TWO_NUMBERS } else { sizes });
            }
            is_first = false;
        }
    }

    #[inline(always)]
    fn vertex(&mut self, outline: &mut impl Outline) -> Result<Sizes, Malformed> {
        self.skip_spaces();
        if let Some(([x, y], length)) = number_pair::prefix(self.rest, b' ') {
            self.rest = &self.rest[length..];
            outline.vertex(x, y);
        } else {
            let x = self.number()?;
            self.rest = self.rest.strip_prefix(b" ").ok_or(Malformed::Geometry)?;
            outline.vertex(x, self.number()?);
        }
        if self.rest.first() == Some(&b' ') {
            let after = after_z_and_m(self.rest);
            let words = self.rest[..self.rest.len() - after.len()].split(|&byte| byte == b' ');
            let numbers = words.filter(|word| !word.is_empty());
            outline.further(numbers.clone().map(|word| number::whole(word).unwrap_or(f64::NAN)));
            self.rest = after;
            return Ok(TWO_NUMBERS << numbers.count());
        }
        Ok(TWO_NUMBERS)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<f64, Malformed> {
        self.skip_spaces();
        let (value, length) = number::prefix(self.rest).ok_or(Malformed::Geometry)?;
        self.rest = &self.rest[length..];
        Ok(value)
    }
}

fn after_z_and_m(rest: &[u8]) -> &[u8] {
    let mut scanner = Scanner { rest };
    for _ in 0..2 {
        // An unknown measure is written as NaN.
        if scanner.rest.first() != Some(&b' ') || !(scanner.word("NaN") || scanner.number().is_ok())
        {
            break;
        }
    }
    scanner.rest
}
