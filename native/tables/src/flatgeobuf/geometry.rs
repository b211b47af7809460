//! A feature's geometry as WKB. Both number their types alike.

use std::io;
use std::ops::Range;

use flatgeobuf::{Geometry, GeometryType};
use gridwright_geometry::outline::Axes;
use gridwright_records::codec::damage::invalid;

const DOUBLE: usize = size_of::<f64>();

/// The bytes of x and y, and of each further axis.
struct Vertices<'a> {
    planar: &'a [u8],
    further: [Option<&'a [u8]>; 2],
}

impl<'a> Vertices<'a> {
    fn of(geometry: &Geometry<'a>, axes: Axes) -> io::Result<Self> {
        let bytes =
            |values: Option<flatbuffers::Vector<'a, f64>>| values.map_or(&[][..], |it| it.bytes());
        let (planar, further) = (
            bytes(geometry.xy()),
            [axes.z.then(|| bytes(geometry.z())), axes.m.then(|| bytes(geometry.m()))],
        );
        let fits = planar.len().is_multiple_of(2 * DOUBLE)
            && further.iter().flatten().all(|it| 2 * it.len() == planar.len());
        if fits {
            Ok(Self { planar, further })
        } else {
            Err(invalid("a geometry's axes differ in their lengths"))
        }
    }

    fn len(&self) -> usize {
        self.planar.len() / (2 * DOUBLE)
    }

    fn write(&self, range: Range<usize>, out: &mut Vec<u8>) {
        if self.further == [None, None] {
            return out
                .extend_from_slice(&self.planar[2 * DOUBLE * range.start..2 * DOUBLE * range.end]);
        }
        for at in range {
            out.extend_from_slice(&self.planar[2 * DOUBLE * at..][..2 * DOUBLE]);
            self.further
                .iter()
                .flatten()
                .for_each(|axis| out.extend_from_slice(&axis[DOUBLE * at..][..DOUBLE]));
        }
    }

    /// The rings or lines. If there is only one, its end need not be given.
    fn paths(&self, geometry: &Geometry) -> io::Result<Vec<Range<usize>>> {
        let mut ends = Vec::from_iter(geometry.ends().iter().flatten().map(|it| it as usize));
        ends.extend((ends.is_empty() && self.len() > 0).then_some(self.len()));
        if !ends.is_sorted() || ends.last().is_some_and(|&last| last != self.len()) {
            return Err(invalid("a geometry's parts do not fit its vertices"));
        }
        Ok([&0].into_iter().chain(&ends).zip(&ends).map(|(&start, &end)| start..end).collect())
    }
}

fn write_header(kind: GeometryType, axes: Axes, out: &mut Vec<u8>) {
    let code = u32::from(kind.0) + 1000 * u32::from(axes.z) + 2000 * u32::from(axes.m);
    out.push(1);
    out.extend_from_slice(&code.to_le_bytes());
}

fn write_count(count: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(count as u32).to_le_bytes());
}

/// `declared` is the layer's type, which may leave it to each geometry.
pub(crate) fn write_wkb(
    geometry: &Geometry,
    declared: GeometryType,
    axes: Axes,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let kind = if declared == GeometryType::Unknown { geometry.type_() } else { declared };
    let vertices = Vertices::of(geometry, axes)?;
    write_header(kind, axes, out);
    match kind {
        GeometryType::Point if vertices.len() == 0 => {
            out.extend(f64::NAN.to_le_bytes().repeat(2 + usize::from(axes.z) + usize::from(axes.m)))
        }
        GeometryType::Point => vertices.write(0..vertices.len(), out),
        GeometryType::LineString | GeometryType::MultiPoint => {
            write_count(vertices.len(), out);
            if kind == GeometryType::LineString {
                vertices.write(0..vertices.len(), out);
                return Ok(());
            }
            for at in 0..vertices.len() {
                write_header(GeometryType::Point, axes, out);
                vertices.write(at..at + 1, out);
            }
        }
        GeometryType::Polygon | GeometryType::MultiLineString => {
            let paths = vertices.paths(geometry)?;
            write_count(paths.len(), out);
            for path in paths {
                if kind == GeometryType::MultiLineString {
                    write_header(GeometryType::LineString, axes, out);
                }
                write_count(path.len(), out);
                vertices.write(path, out);
            }
        }
        GeometryType::MultiPolygon | GeometryType::GeometryCollection if vertices.len() == 0 => {
            let member = if kind == GeometryType::MultiPolygon {
                GeometryType::Polygon
            } else {
                GeometryType::Unknown
            };
            write_count(geometry.parts().map_or(0, |it| it.len()), out);
            geometry
                .parts()
                .iter()
                .flatten()
                .try_for_each(|part| write_wkb(&part, member, axes, out))?;
        }
        // The header alone makes a malformed record, whose error names the type.
        _ => {}
    }
    Ok(())
}
