//! SpatialHadoop's `.rtree` file. Everything is big-endian.
//!
//! ```text
//! signature   ff ff fe dc ba 98 76 f0
//! i32         the number of bytes that follow; offsets count from here
//! i32 x 3     height, degree, records
//! nodes       a complete tree in level order; the children of node i start at i * degree + 1
//! lines       the records, in leaf order
//!
//! node        i32 offset of its first record, then f64 x1, y1, x2, y2, half-open
//! ```

pub mod check;
pub mod pack;
pub mod read;

use gridwright_geometry::rect::Rect;
use gridwright_runtime::units::GIB;

/// A file of this much text, or less, keeps its offsets within an i32.
const MAX_SIZE: usize = GIB;

pub const SIGNATURE: [u8; 8] = [0xff, 0xff, 0xfe, 0xdc, 0xba, 0x98, 0x76, 0xf0];
/// The bytes before offset 0.
const PREFIX: u64 = 12;
const FIRST_NODE: u64 = 12;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    size: u32,
    height: u32,
    degree: u32,
    records: u32,
}

impl Header {
    const LENGTH: usize = 24;

    fn encode(&self) -> Vec<u8> {
        let numbers = [self.size, self.height, self.degree, self.records];
        SIGNATURE.into_iter().chain(numbers.into_iter().flat_map(u32::to_be_bytes)).collect()
    }

    /// `None` unless the nodes that it promises fit in its size.
    fn decode(bytes: &[u8]) -> Option<Self> {
        let [size, height, degree, records] =
            <[[u8; 4]; 4]>::try_from(bytes.strip_prefix(&SIGNATURE)?.as_chunks().0)
                .ok()?
                .map(u32::from_be_bytes);
        let header = Self { size, height, degree, records };
        let is_sound =
            size <= i32::MAX as u32 && (1..32).contains(&height) && (degree >= 2 || height == 1);
        (is_sound && header.text_offset() <= size.into()).then_some(header)
    }

    /// The number of nodes above a level, which is also the first node on it.
    fn nodes_above(&self, level: u32) -> u64 {
        (0..level)
            .fold(0, |nodes: u64, _| nodes.saturating_mul(self.degree.into()).saturating_add(1))
    }

    fn text_offset(&self) -> u64 {
        self.nodes_above(self.height).saturating_mul(Node::LENGTH as u64).saturating_add(FIRST_NODE)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    offset: u32,
    /// Written half-open, but read as closed, since SpatialHadoop's end at the largest coordinate.
    bounds: Rect,
}

impl Node {
    const LENGTH: usize = 36;

    fn encode(&self) -> impl Iterator<Item = u8> {
        self.offset
            .to_be_bytes()
            .into_iter()
            .chain(<[f64; 4]>::from(self.bounds).into_iter().flat_map(f64::to_be_bytes))
    }

    fn decode([a, b, c, d, edges @ ..]: &[u8; Self::LENGTH]) -> Self {
        let bounds = Rect::from([0, 1, 2, 3].map(|at| f64::from_be_bytes(edges.as_chunks().0[at])));
        Self { offset: u32::from_be_bytes([*a, *b, *c, *d]), bounds }
    }
}
