//! A geometry as ISO WKB, as WKT and as GeoJSON. Every coordinate reads back exactly.

use crate::outline::{Axes, Kind};
use crate::tree::{Geometry, Node, Vertex};

const NO_VERTEX: Vertex = [f64::NAN; 4];

fn values(vertex: &Vertex, Axes { z, m }: Axes) -> impl Iterator<Item = f64> {
    vertex.iter().zip([true, true, z, m]).filter_map(|(value, is_used)| is_used.then_some(*value))
}

fn has_vertices(kind: Kind) -> bool {
    matches!(kind, Kind::Point | Kind::LineString | Kind::Ring)
}

fn separated<T>(
    out: &mut Vec<u8>,
    separator: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    for (at, item) in items.into_iter().enumerate() {
        out.extend(separator.bytes().filter(|_| at > 0));
        write(out, item);
    }
}

fn number(out: &mut Vec<u8>, value: f64, unknown: &str) {
    let mut digits = ryu::Buffer::new();
    let text = if value.is_finite() { digits.format_finite(value) } else { unknown };
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

/// In the fewest digits that read back exactly.
pub fn write_number(out: &mut Vec<u8>, value: f64) {
    number(out, value, "NaN");
}

/// What `write_wkt` gives for a point, without a tree.
pub fn write_wkt_point(out: &mut Vec<u8>, [x, y]: [f64; 2]) {
    out.extend_from_slice(b"POINT (");
    number(out, x, "NaN");
    out.push(b' ');
    number(out, y, "NaN");
    out.push(b')');
}

impl Geometry {
    /// A null adds nothing.
    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        self.root.iter().for_each(|root| wkb(out, root, self.axes));
    }

    /// A null adds nothing.
    pub fn write_wkt(&self, out: &mut Vec<u8>) {
        self.root.iter().for_each(|root| wkt(out, root, self.axes));
    }

    /// A measure becomes a fourth number, after a null if there is no height.
    pub fn write_geojson(&self, out: &mut Vec<u8>) {
        match &self.root {
            Some(root) => geojson(out, root, Axes { z: self.axes.z | self.axes.m, ..self.axes }),
            None => out.extend_from_slice(b"null"),
        }
    }
}

fn wkb(out: &mut Vec<u8>, node: &Node, axes: Axes) {
    let vertex = |out: &mut Vec<u8>, vertex| {
        values(vertex, axes).for_each(|value| out.extend_from_slice(&value.to_le_bytes()));
    };
    if node.kind != Kind::Ring {
        let code = node.kind as u32 + 1000 * u32::from(axes.z) + 2000 * u32::from(axes.m);
        out.push(1);
        out.extend_from_slice(&code.to_le_bytes());
    }
    if node.kind == Kind::Point {
        return vertex(out, node.vertices.first().unwrap_or(&NO_VERTEX));
    }
    out.extend_from_slice(&((node.vertices.len() + node.members.len()) as u32).to_le_bytes());
    node.vertices.iter().for_each(|it| vertex(out, it));
    node.members.iter().for_each(|member| wkb(out, member, axes));
}

fn wkt(out: &mut Vec<u8>, node: &Node, axes: Axes) {
    out.extend(node.kind.name().to_ascii_uppercase().bytes());
    out.extend_from_slice(match (axes.z, axes.m) {
        (false, false) => b" ",
        (true, false) => b" Z ",
        (false, true) => b" M ",
        (true, true) => b" ZM ",
    });
    wkt_body(out, node, axes);
}

fn wkt_body(out: &mut Vec<u8>, node: &Node, axes: Axes) {
    if node.vertices.is_empty() && node.members.is_empty() {
        return out.extend_from_slice(b"EMPTY");
    }
    out.push(b'(');
    separated(out, ", ", &node.vertices, |out, vertex| {
        separated(out, " ", values(vertex, axes), |out, value| number(out, value, "NaN"));
    });
    let member = if node.kind == Kind::GeometryCollection { wkt } else { wkt_body };
    separated(out, ", ", &node.members, |out, it| member(out, it, axes));
    out.push(b')');
}

fn geojson(out: &mut Vec<u8>, node: &Node, axes: Axes) {
    let key = if node.kind == Kind::GeometryCollection { "geometries" } else { "coordinates" };
    out.extend(format!(r#"{{"type":"{}","{key}":"#, node.kind.name()).bytes());
    geojson_array(out, node, axes);
    out.push(b'}');
}

fn geojson_array(out: &mut Vec<u8>, node: &Node, axes: Axes) {
    let numbers = |out: &mut Vec<u8>, vertex| {
        separated(out, ",", values(vertex, axes), |out, value| number(out, value, "null"));
    };
    out.push(b'[');
    match node.kind {
        Kind::Point => node.vertices.iter().for_each(|vertex| numbers(out, vertex)),
        Kind::GeometryCollection => {
            separated(out, ",", &node.members, |out, it| geojson(out, it, axes))
        }
        kind if has_vertices(kind) => separated(out, ",", &node.vertices, |out, vertex| {
            out.push(b'[');
            numbers(out, vertex);
            out.push(b']');
        }),
        _ => separated(out, ",", &node.members, |out, it| geojson_array(out, it, axes)),
    }
    out.push(b']');
}
