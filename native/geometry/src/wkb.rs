//! WKB and EWKB: as bytes, or in hex as PostGIS dumps them.
//!
//! ```text
//! geometry = order type srid? body        order: 0 big-endian, 1 little-endian
//! type     = u32: 1 to 7, plus 1000 for Z, 2000 for M, 3000 for both; or with EWKB's flags
//! body     = vertex | count vertex* | count (count vertex*)* | count geometry*
//! ```
//!
//! The `wkb` crate is not used: it panics on a multi-point whose members' headers are damaged.

use crate::malformed::{MAX_NESTING, Malformed};
use crate::outline::{Axes, CURVES, Extent, Kind, Outline, Parsed, Part};
use crate::rect::Rect;

const HAS_Z: u32 = 1 << 31;
const HAS_M: u32 = 1 << 30;
const HAS_SRID: u32 = 1 << 29;

type Traced<T = ()> = Result<T, Malformed>;

/// How a little-endian point without Z or M starts. Its coordinates follow.
pub(crate) const POINT_START: [u8; 5] = [1, 1, 0, 0, 0];
pub const POINT_SIZE: usize = POINT_START.len() + 2 * size_of::<f64>();

pub fn trace_hex(text: &[u8], outline: &mut impl Outline) -> Traced {
    // A `bytea` column starts with `\x`, and COPY doubles the backslash.
    let digits = match text {
        [b'0' | b'\\', b'x' | b'X', digits @ ..] | [b'\\', b'\\', b'x', digits @ ..] => digits,
        _ => text,
    };
    Reader::<true>::trace(digits, outline)
}

pub fn trace(bytes: &[u8], outline: &mut impl Outline) -> Traced {
    Reader::<false>::trace(bytes, outline)
}

/// The coordinates, if the bytes are a point in the usual encoding.
#[inline]
pub fn plain_point(bytes: &[u8]) -> Option<[f64; 2]> {
    let ([x, y], []) = bytes.strip_prefix(&POINT_START)?.as_chunks::<8>() else { return None };
    Some([*x, *y].map(f64::from_le_bytes)).filter(|&point| Rect::at(point).is_usable())
}

#[inline]
pub fn bounds(bytes: &[u8]) -> Parsed {
    if let Some(point) = plain_point(bytes) {
        return Ok(Some(Rect::at(point)));
    }
    Extent::of(|extent| trace(bytes, extent))
}

/// Whether it is PostGIS's EWKB, and not ISO's WKB too.
#[inline]
pub fn is_extended(bytes: &[u8]) -> bool {
    matches!(bytes, [1, _, _, _, flags, ..] | [0, flags, ..] if *flags != 0)
}

/// A geometry's type, from its first bytes.
pub fn kind(bytes: &[u8]) -> Traced<(Kind, Axes)> {
    let mut reader = Reader::<false>::new(bytes);
    reader.header().map(|(kind, _)| (kind, reader.axes))
}

struct Reader<'a, const IS_HEX: bool> {
    rest: &'a [u8],
    is_little_endian: bool,
    axes: Axes,
}

impl<'a, const IS_HEX: bool> Reader<'a, IS_HEX> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, is_little_endian: true, axes: Axes::default() }
    }

    fn trace(bytes: &'a [u8], outline: &mut impl Outline) -> Traced {
        let mut reader = Self::new(bytes);
        reader.geometry(outline, None, 0)?;
        if reader.rest.is_empty() { Ok(()) } else { Err(Malformed::Geometry) }
    }

    /// The next bytes, least significant first.
    #[inline(always)]
    fn bytes<const N: usize>(&mut self) -> Traced<[u8; N]> {
        let mut bytes = [0; N];
        let next =
            self.rest.split_off(..if IS_HEX { 2 * N } else { N }).ok_or(Malformed::Geometry)?;
        if IS_HEX {
            hex::decode_to_slice(next, &mut bytes).or(Err(Malformed::Geometry))?;
        } else {
            bytes.copy_from_slice(next);
        }
        if !self.is_little_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn integer(&mut self) -> Traced<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// Returns the type and the SRID.
    fn header(&mut self) -> Traced<(Kind, Option<u32>)> {
        let [order @ (0 | 1)] = self.bytes()? else { return Err(Malformed::Geometry) };
        self.is_little_endian = order == 1;
        let code = self.integer()?;
        let plain = code & !(HAS_Z | HAS_M | HAS_SRID);
        self.axes = match plain / 1000 {
            0 => Axes { z: code & HAS_Z != 0, m: code & HAS_M != 0 },
            axes @ 1..=3 if code & (HAS_Z | HAS_M) == 0 => Axes { z: axes != 2, m: axes != 1 },
            _ => return Err(Malformed::Geometry),
        };
        let srid = (code & HAS_SRID != 0).then(|| self.integer()).transpose()?;
        let number = (plain % 1000).wrapping_sub(1) as usize;
        let curve = || CURVES.get(number - Kind::TYPES.len()).copied().map(Malformed::Curve);
        let kind = Kind::TYPES.get(number).ok_or_else(|| curve().unwrap_or(Malformed::Geometry))?;
        Ok((*kind, srid))
    }

    fn geometry(
        &mut self,
        outline: &mut impl Outline,
        expected: Option<Kind>,
        depth: usize,
    ) -> Traced {
        let (kind, srid) = self.header()?;
        srid.into_iter().for_each(|srid| outline.srid(srid));
        outline.axes(self.axes);
        outline.open(kind);
        match kind {
            _ if expected.is_some_and(|expected| expected != kind) => {
                return Err(Malformed::Geometry);
            }
            Kind::Point => match self.vertex()? {
                // This is how WKB spells POINT EMPTY.
                [x, y, ..] if x.is_nan() && y.is_nan() => {}
                vertex => report(vertex, self.axes, outline).map(|()| outline.end(Part::Point))?,
            },
            Kind::LineString => self.path(outline, Part::Line)?,
            Kind::Polygon => {
                for _ in 0..self.integer()? {
                    outline.open(Kind::Ring);
                    self.path(outline, Part::Ring)?;
                    outline.close();
                }
                outline.end(Part::Polygon);
            }
            Kind::GeometryCollection if depth == MAX_NESTING => return Err(Malformed::TooDeep),
            _ => (0..self.integer()?)
                .try_for_each(|_| self.geometry(outline, kind.member(), depth + 1))?,
        }
        outline.close();
        Ok(())
    }

    fn path(&mut self, outline: &mut impl Outline, part: Part) -> Traced {
        (0..self.integer()?).try_for_each(|_| report(self.vertex()?, self.axes, outline))?;
        outline.end(part);
        Ok(())
    }

    #[inline(always)]
    fn vertex(&mut self) -> Traced<[f64; 4]> {
        let mut vertex = [0.0; 4];
        for value in &mut vertex[..2 + usize::from(self.axes.z) + usize::from(self.axes.m)] {
            *value = f64::from_le_bytes(self.bytes()?);
        }
        Ok(vertex)
    }
}

#[inline(always)]
fn report([x, y, further @ ..]: [f64; 4], axes: Axes, outline: &mut impl Outline) -> Traced {
    Rect::point(x, y).is_usable().then(|| outline.vertex(x, y)).ok_or(Malformed::Number)?;
    outline.further(further.into_iter().take(usize::from(axes.z) + usize::from(axes.m)));
    Ok(())
}

pub fn write_point(out: &mut Vec<u8>, x: f64, y: f64) {
    out.extend_from_slice(&POINT_START);
    out.extend_from_slice([x, y].map(f64::to_le_bytes).as_flattened());
}
