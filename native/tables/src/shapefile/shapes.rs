//! The geometries of a `.shp`, as Esri's white paper of 1998 describes them.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use gridwright_geometry::outline::{Axes, Kind, Outline};
use gridwright_geometry::tree::{Geometry, Vertex};
use gridwright_records::codec::damage::invalid;
use gridwright_runtime::units::KIB;

use super::parts::Part;
use super::rings::polygons;

const HEADER: u64 = 100;
const FILE_CODE: u32 = 9994;
/// Any number below it means that there is none.
const NO_DATA: f64 = -1e38;

pub(crate) struct Shapes {
    shp: BufReader<Box<dyn Part>>,
    /// Edits in place leave dead bytes between the records, which only this index passes over.
    shx: Option<BufReader<Box<dyn Part>>>,
    offset: u64,
    end: u64,
    record: Vec<u8>,
}

fn big_endian(file: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes).into())
}

/// Checks a header, and gives the file and the size that it declares.
fn after_header(part: Box<dyn Part>) -> io::Result<(BufReader<Box<dyn Part>>, u64)> {
    const WORDS: usize = HEADER as usize / 4;
    const SIZE_WORD: usize = 6;
    let mut file = BufReader::with_capacity(256 * KIB, part);
    let words = (0..WORDS).map(|_| big_endian(&mut file)).collect::<io::Result<Vec<_>>>()?;
    let is_shapefile = words[0] == u64::from(FILE_CODE);
    // Sizes and offsets count 16-bit words.
    if is_shapefile {
        Ok((file, 2 * words[SIZE_WORD]))
    } else {
        Err(invalid("it has no Shapefile header"))
    }
}

impl Shapes {
    pub fn open(shp: Box<dyn Part>, shx: Option<Box<dyn Part>>) -> io::Result<Self> {
        let (shp, end) = after_header(shp)?;
        let shx = shx.map(after_header).transpose()?.map(|(file, _)| file);
        Ok(Self { shp, shx, offset: HEADER, end, record: Vec::new() })
    }

    pub fn next(&mut self) -> io::Result<Option<Geometry>> {
        if let Some(shx) = &mut self.shx {
            if shx.fill_buf()?.is_empty() {
                return Ok(None);
            }
            let (start, _) = (2 * big_endian(shx)?, big_endian(shx)?);
            self.shp.seek_relative(start as i64 - self.offset as i64)?;
            self.offset = start;
        } else if self.offset >= self.end {
            return Ok(None);
        }
        let (_, length) = (big_endian(&mut self.shp)?, 2 * big_endian(&mut self.shp)?);
        self.record.clear();
        // The buffer grows with what is there, so a false length allocates nothing.
        if (&mut self.shp).take(length).read_to_end(&mut self.record)? as u64 != length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.offset += 8 + length;
        shape(Fields(&self.record)).map(Some)
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take<const N: usize>(&mut self, count: usize) -> io::Result<&'a [[u8; N]]> {
        let bytes = self.0.split_off(..count * N);
        Ok(bytes.ok_or_else(|| invalid("a shape declares more than it holds"))?.as_chunks().0)
    }

    fn count(&mut self) -> io::Result<usize> {
        Ok(u32::from_le_bytes(self.take(1)?[0]) as usize)
    }
}

fn shape(mut fields: Fields) -> io::Result<Geometry> {
    const MULTIPATCH: usize = 31;
    let (code, mut geometry) = (fields.count()?, Geometry::default());
    let kind = match code {
        0 => return Ok(geometry),
        1 | 11 | 21 => Kind::Point,
        3 | 13 | 23 => Kind::LineString,
        5 | 15 | 25 => Kind::Polygon,
        8 | 18 | 28 => Kind::MultiPoint,
        MULTIPATCH => {
            let problem = "it holds multipatches, which WKB cannot; convert them to polygons";
            return Err(io::Error::new(ErrorKind::Unsupported, problem));
        }
        _ => return Err(invalid(format!("a shape has the unknown type {code}"))),
    };
    // All but a point have ranges before their coordinates.
    let range = if kind == Kind::Point { 0 } else { 2 };
    fields.take::<8>(2 * range)?;
    let parts = if matches!(kind, Kind::LineString | Kind::Polygon) { fields.count()? } else { 0 };
    let count = if kind == Kind::Point { 1 } else { fields.count()? };
    let starts = fields.take(parts)?.iter().map(|it| u32::from_le_bytes(*it) as usize);
    let planar = fields.take::<8>(2 * count)?.as_chunks().0.iter();
    let mut vertices: Vec<Vertex> = planar
        .map(|[x, y]| [f64::from_le_bytes(*x), f64::from_le_bytes(*y), f64::NAN, f64::NAN])
        .collect();
    if kind == Kind::Point && vertices[0][..2].iter().all(|it| *it < NO_DATA || it.is_nan()) {
        return Ok(geometry);
    }
    let z = code / 10 == 1;
    for (axis, is_there) in [(2, z), (3, code > 10)] {
        // Measures are optional.
        if is_there && (axis == 2 || fields.0.len() >= size_of::<f64>() * (range + count)) {
            let values =
                fields.take(range + count)?[range..].iter().map(|it| f64::from_le_bytes(*it));
            let known = values.map(|it| if axis == 3 && it < NO_DATA { f64::NAN } else { it });
            vertices.iter_mut().zip(known).for_each(|(vertex, value)| vertex[axis] = value);
        }
    }
    let axes = Axes { z, m: vertices.iter().any(|it| !it[3].is_nan()) };
    let paths = starts
        .clone()
        .zip(starts.skip(1).chain([count]))
        .map(|(start, end)| vertices.get(start..end));
    let paths: Vec<&[Vertex]> =
        paths.collect::<Option<_>>().ok_or_else(|| invalid("a shape's parts are out of order"))?;
    geometry.axes(axes);
    let mut builder = Builder(&mut geometry, axes);
    match kind {
        Kind::Point => builder.path(kind, &vertices),
        Kind::MultiPoint => {
            builder.group(kind, vertices.chunks(1), |it, point| it.path(Kind::Point, point))
        }
        Kind::LineString => {
            builder.one_or_many(Kind::MultiLineString, &paths, |it, line| it.path(kind, line))
        }
        _ => builder.one_or_many(Kind::MultiPolygon, &polygons(&paths), |it, rings| {
            it.group(kind, rings, |it, &ring| it.path(Kind::Ring, paths[ring]));
        }),
    }
    Ok(geometry)
}

struct Builder<'a>(&'a mut Geometry, Axes);

impl Builder<'_> {
    fn path(&mut self, kind: Kind, vertices: &[Vertex]) {
        self.group(kind, vertices, |Builder(geometry, axes), &[x, y, z, m]| {
            geometry.vertex(x, y);
            geometry.further(axes.z.then_some(z).into_iter().chain(axes.m.then_some(m)));
        });
    }

    fn group<T>(
        &mut self,
        kind: Kind,
        members: impl IntoIterator<Item = T>,
        add: impl Fn(&mut Self, T),
    ) {
        self.0.open(kind);
        members.into_iter().for_each(|member| add(self, member));
        self.0.close();
    }

    fn one_or_many<T>(&mut self, many: Kind, members: &[T], add: impl Fn(&mut Self, &T)) {
        match members {
            [only] => add(self, only),
            _ => self.group(many, members, add),
        }
    }
}
