//! Builds an `.rtree` file: the records in Hilbert order, dealt evenly to the leaves.

use std::io::{self, Read, Write};

use gridwright_geometry::rect::Rect;
use gridwright_partition::curve::{Curve, Order};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::prefetch::prefetch;
use gridwright_runtime::units::KIB;

use super::{Header, MAX_SIZE, Node};
use crate::layout::Layout;
use crate::parser::Parser;
use crate::scan::Record;

const RECORDS_PER_LEAF: f64 = 64.0;
const MAX_DEGREE: f64 = 16.0;
/// How far a copy may read past a short record.
const STRIDE: usize = 32;
/// The bits of a sort key that hold the record's position. `MAX_SIZE` allows no more records.
const POSITION: u64 = (1 << 26) - 1;
/// Sorted records lie scattered in memory, so each is fetched this many places before its turn.
const AHEAD: usize = 32;

struct Item {
    bounds: Rect,
    offset: u32,
    /// With its LF.
    length: u32,
}

pub fn fits_one_tree(records: u64, bytes: u64, memory: usize) -> bool {
    let needed = bytes + records * (size_of::<Item>() + size_of::<u64>() + 1) as u64;
    needed <= memory.min(MAX_SIZE) as u64
}

/// Holds one file's tree. Its buffers serve file after file.
#[derive(Default)]
pub struct TreePacker {
    text: Vec<u8>,
    items: Vec<Item>,
    /// The high bits of each record's key, over its position in `items`. Once the nodes are built,
    /// its offset over its length, so that writing need not look it up again.
    order: Vec<u64>,
    /// The header and the nodes.
    head: Vec<u8>,
}

impl TreePacker {
    /// Takes `size` bytes of lines, whose boxes lie in `extent`.
    pub fn read_lines(
        &mut self,
        path: &str,
        text: &mut dyn Read,
        size: usize,
        extent: Rect,
        layout: &Layout,
    ) -> Result<()> {
        let parser = Parser::new(layout);
        self.text.reserve_exact((size + STRIDE).saturating_sub(self.text.len()));
        self.text.resize(size, 0);
        text.read_exact(&mut self.text).map_err(Error::io("write", path))?;
        let records = memchr::memchr_iter(b'\n', &self.text).count();
        self.items.clear();
        self.items.reserve_exact(records);
        parser.scan(&self.text, false, |Record { offset, text, bounds }| {
            self.items.extend(bounds.ok().flatten().map(|bounds| Item {
                bounds,
                offset: offset as u32,
                length: text.len() as u32 + 1,
            }));
            Ok::<_, Error>(())
        })?;
        if self.items.len() != records || records == 0 {
            return Err(Error::damaged(
                path,
                "a record's box cannot be read with the plan's columns; map and reduce need the same plan",
            ));
        }
        self.text.extend([0; STRIDE]);
        let curve = Curve { order: Order::Hilbert, extent };
        self.order.clear();
        self.order.reserve_exact(records);
        let keys = self.items.iter().map(|item| curve.key(item.bounds.centre()) & !POSITION);
        self.order.extend(keys.zip(0..).map(|(key, position)| key | position));
        self.order.sort_unstable();
        self.build_nodes();
        Ok(())
    }

    pub fn write_tree(&self, file: &mut (dyn Write + Send)) -> io::Result<()> {
        const BUFFER: usize = 256 * KIB;
        file.write_all(&self.head)?;
        let mut buffer = Vec::with_capacity(BUFFER + STRIDE);
        for (at, place) in self.order.iter().enumerate() {
            if let Some(later) = self.order.get(at + AHEAD) {
                prefetch(&self.text, (later >> 32) as usize);
                prefetch(&self.text, (later >> 32) as usize + STRIDE - 1);
            }
            let (record, length) = (&self.text[(place >> 32) as usize..], *place as u32 as usize);
            let end = buffer.len() + length;
            // A copy of fixed length makes no call, and takes a few instructions.
            buffer.extend_from_slice(&record[..STRIDE]);
            if length > STRIDE {
                buffer.extend_from_slice(&record[STRIDE..length]);
            }
            buffer.truncate(end);
            if end >= BUFFER {
                file.write_all(&buffer)?;
                buffer.clear();
            }
        }
        file.write_all(&buffer)
    }

    fn build_nodes(&mut self) {
        let records = self.items.len();
        let wanted = (records as f64 / RECORDS_PER_LEAF).max(1.0);
        let levels = if wanted < 2.0 { 0 } else { wanted.log(MAX_DEGREE).ceil() as u32 };
        let degree = (wanted.powf(1.0 / f64::from(levels.max(1))).round() as usize).max(2);
        let leaves = degree.pow(levels);
        let mut header =
            Header { size: 0, height: levels + 1, degree: degree as u32, records: records as u32 };
        header.size = header.text_offset() as u32;
        let leaf = |leaf: usize| {
            let mut node = Node { offset: header.size, bounds: Rect::EMPTY };
            for at in leaf * records / leaves..(leaf + 1) * records / leaves {
                if let Some(key) = self.order.get(at + AHEAD) {
                    // An item may end in the cache line where the next one starts.
                    prefetch(&self.items, (key & POSITION) as usize);
                    prefetch(&self.items, (key & POSITION) as usize + 1);
                }
                let item = &self.items[(self.order[at] & POSITION) as usize];
                self.order[at] = u64::from(item.offset) << 32 | u64::from(item.length);
                node.bounds = node.bounds.union(&item.bounds);
                header.size += item.length;
            }
            Node { bounds: node.bounds.half_open().edges(), ..node }
        };
        let bottom: Vec<Node> = (0..leaves).map(leaf).collect();
        let parent = |children: &[Node]| {
            children
                .iter()
                .fold(children[0], |all, it| Node { bounds: all.bounds.union(&it.bounds), ..all })
        };
        let above = |level: &Vec<Node>| {
            (level.len() > 1).then(|| level.chunks(degree).map(parent).collect())
        };
        let upwards: Vec<Vec<Node>> = std::iter::successors(Some(bottom), above).collect();
        self.head = header.encode();
        self.head.extend(upwards.iter().rev().flatten().flat_map(Node::encode));
    }
}
