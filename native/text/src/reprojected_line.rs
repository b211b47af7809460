//! Replaces the coordinates in a line of text, and leaves every other byte as it is.

use std::ops::Range;

use gridwright_crs::transformer::Transformer;
use gridwright_geometry::geojson::python_constants;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::write::write_number;
use gridwright_records::record_reader::RecordReader;

use crate::coordinates::halves;
use crate::json_keys::{members, visit};
use crate::layout::Layout;
use crate::layout::columns::{Columns, DecimalMark};
use crate::parser::Parser;

/// What is to stand in the place of some parts of a text.
struct Edits<'a> {
    text: &'a [u8],
    all: Vec<(Range<usize>, Vec<u8>)>,
}

impl Edits<'_> {
    /// `part` is a slice of the text.
    fn place_of(&self, part: &[u8]) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    fn replace(&mut self, part: &[u8], new: impl Into<Vec<u8>>) {
        self.all.push((self.place_of(part), new.into()));
    }

    /// `line` has the same length as the text.
    fn write(mut self, line: &[u8], out: &mut Vec<u8>) {
        self.all.sort_by_key(|it| it.0.start);
        let mut copied = 0;
        for (place, new) in self.all {
            out.extend_from_slice(&line[copied..place.start]);
            out.extend(new);
            copied = place.end;
        }
        out.extend_from_slice(&line[copied..]);
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut text = Vec::new();
    write(&mut text);
    text
}

fn number(value: f64) -> Vec<u8> {
    written(|out| write_number(out, value))
}

/// The geometry in the encoding that the `old` text has.
fn like(old: &[u8], geometry: &Geometry) -> Vec<u8> {
    match old {
        [b'{', rest @ ..] => {
            let quote: &[u8] = match rest.trim_ascii_start() {
                [b'"', b'"', ..] => b"\"\"",
                [b'\\', ..] => b"\\\"",
                _ => b"\"",
            };
            Vec::from_iter(written(|out| geometry.write_geojson(out)).split(|&it| it == b'"'))
                .join(quote)
        }
        [b'0' | b'\\', ..] => {
            let prefix = old.iter().position(|it| b"xX".contains(it)).map_or(0, |at| at + 1);
            let digits = hex::encode_upper(written(|out| geometry.write_wkb(out)));
            [&old[..prefix], digits.as_bytes()].concat()
        }
        _ => written(|out| geometry.write_wkt(out)),
    }
}

/// Edits a GeoJSON feature or geometry, which keeps its other members.
fn edit_object(json: &[u8], new: &[u8], bounds: &Rect, edits: &mut Edits) -> Option<()> {
    let (own, replacements) = (members(json)?, members(new)?);
    let is_feature = own.iter().any(|(key, value)| key == "type" && value.get() == "\"Feature\"");
    for (key, value) in own {
        let value = value.get().as_bytes();
        match (&*key, replacements.iter().find(|it| it.0 == key)) {
            ("geometry", _) if is_feature => edit_object(value, new, bounds, edits)?,
            ("bbox", _) => edits.replace(value, format!("[{bounds}]")),
            ("crs", _) => edits.replace(value, "null"),
            (_, Some((_, new))) if !is_feature => edits.replace(value, new.get()),
            _ => {}
        }
    }
    Some(())
}

pub struct LineReprojector {
    layout: Layout,
    parser: Parser,
    transformer: Transformer,
}

impl LineReprojector {
    pub fn new(layout: &Layout, transformer: Transformer) -> Self {
        Self { layout: layout.clone(), parser: Parser::new(layout), transformer }
    }

    /// The new box of a line whose own is `bounds`, and its geometry unless that is only numbers.
    fn moved(&mut self, line: &[u8], bounds: &Rect) -> Result<(Rect, Geometry), Malformed> {
        if let Some(point) = bounds.as_point().filter(|_| self.parser.box_is_exact()) {
            return Ok((Rect::at(self.transformer.point(point)?), Geometry::default()));
        }
        let own = <dyn RecordReader>::geometry(&self.parser, line, bounds)?;
        let moved = self.transformer.geometry(&own)?;
        Ok((moved.bounds().ok_or(Malformed::Untransformable)?, moved))
    }

    pub fn new_bounds(&mut self, line: &[u8], bounds: &Rect) -> Result<Rect, Malformed> {
        self.moved(line, bounds).map(|it| it.0)
    }

    /// Adds the line with its new coordinates to `out`, and gives their box.
    pub fn write(
        &mut self,
        line: &[u8],
        bounds: &Rect,
        out: &mut Vec<u8>,
    ) -> Result<Rect, Malformed> {
        let (mut moved, geometry) = self.moved(line, bounds)?;
        if self.layout.columns == Columns::GeoJson {
            return self.write_json(line, &moved, &geometry, out).map(|()| moved);
        }
        let fields = self.layout.dialect().split(line).collect::<Result<Vec<_>, _>>()?;
        let (mut edits, edges) = (Edits { text: line, all: Vec::new() }, <[f64; 4]>::from(moved));
        match self.layout.columns {
            Columns::Geometry(at) => edits.replace(fields[at], like(fields[at], &geometry)),
            columns @ (Columns::LatLon(at) | Columns::LonLat(at)) => {
                let axes = if columns == Columns::LatLon(at) { [1, 0] } else { [0, 1] };
                for (half, axis) in halves(fields[at]).ok_or(Malformed::Pair)?.into_iter().zip(axes)
                {
                    edits.replace(half, number(edges[axis]));
                }
            }
            Columns::Polygon => {
                let count = gridwright_geometry::number::whole(fields[0])
                    .ok_or(Malformed::Number)? as usize;
                let own = self.parser.whole_geometry(line)?;
                moved = Rect::EMPTY;
                for (pair, vertex) in fields[1..].chunks(2).zip(own.paths().flatten()).take(count) {
                    let point = self.transformer.point([vertex[0], vertex[1]])?;
                    pair.iter().zip(point).for_each(|(field, it)| edits.replace(field, number(it)));
                    moved = moved.union(&Rect::at(point));
                }
            }
            columns => {
                for (&at, value) in columns.numbers().iter().zip(edges) {
                    let is_quoted =
                        line[..edits.place_of(fields[at]).start].trim_ascii_end().ends_with(b"\"");
                    edits.replace(fields[at], self.coordinate(value, is_quoted));
                }
            }
        }
        edits.write(line, out);
        Ok(moved)
    }

    fn coordinate(&self, value: f64, is_quoted: bool) -> Vec<u8> {
        let mut text = number(value);
        if self.layout.decimal_mark == DecimalMark::Comma {
            text.iter_mut().filter(|it| **it == b'.').for_each(|it| *it = b',');
        }
        let needs_quotes = !is_quoted && text.contains(&(self.layout.separator as u8));
        if needs_quotes { [b"\"", &text[..], b"\""].concat() } else { text }
    }

    fn write_json(
        &self,
        line: &[u8],
        bounds: &Rect,
        geometry: &Geometry,
        out: &mut Vec<u8>,
    ) -> Result<(), Malformed> {
        // This copy is JSON, and has everything where the line has it.
        let mut json = line.to_vec();
        python_constants(line).into_iter().for_each(|place| json[place].fill(b'1'));
        let (mut edits, keys) = (Edits { text: &json, all: Vec::new() }, &self.layout.json_keys);
        if keys.is_empty() {
            edit_object(&json, &like(b"{", geometry), bounds, &mut edits)
                .ok_or(Malformed::Encoding)?;
        } else {
            visit(&json, &mut |key, value| {
                let (at, is_text) =
                    (keys.iter().position(|it| it == key), value.starts_with(b"\""));
                let old = if is_text { &value[1..value.len() - 1] } else { value };
                match at {
                    Some(_) if keys.len() == 1 => {
                        edits.replace(old, like(old.trim_ascii(), geometry))
                    }
                    Some(at) => edits.replace(old, number(<[f64; 4]>::from(*bounds)[at])),
                    None => {}
                }
                at.is_none() && keys.iter().any(|it| it.starts_with(key))
            })?;
        }
        edits.write(line, out);
        Ok(())
    }
}
