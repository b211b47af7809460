//! Checks an `.rtree` file's nodes against one another and against its records.

use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::FileSplit;
use gridwright_records::record_reader::RecordChecker;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::reader::Reader;

use super::read::{TreeFile, damaged};
use super::{Header, Node};

pub struct TreeChecker {
    header: Header,
    /// The leaves that are still to come; the current one is last.
    leaves: Vec<Node>,
    /// Where the next record starts.
    offset: u64,
}

impl TreeChecker {
    pub fn open(file: Reader, split: &FileSplit) -> Result<Self> {
        let open = || {
            let mut file = TreeFile::open(file, split)?;
            let header = file.header;
            let mut nodes = file.nodes(0, header.nodes_above(header.height))?;
            let fits = |(parent, children): (&Node, &[Node])| {
                let is_within = |child: &Node| parent.bounds.half_open().holds(&child.bounds);
                children[0].offset == parent.offset && children.iter().all(is_within)
            };
            let is_nested =
                nodes.iter().zip(nodes[1..].chunks(header.degree.max(1) as usize)).all(fits);
            let mut leaves = nodes.split_off(header.nodes_above(header.height - 1) as usize);
            let is_ordered = u64::from(leaves[0].offset) == header.text_offset()
                && leaves.is_sorted_by_key(|leaf| leaf.offset);
            leaves.reverse();
            if is_nested && is_ordered {
                Ok(Self { header, leaves, offset: header.text_offset() })
            } else {
                Err(damaged("a node does not fit its parent"))
            }
        };
        open().map_err(Error::io("read", &split.path))
    }
}

impl RecordChecker for TreeChecker {
    fn check(&mut self, length: usize, record: &Rect) -> Result<(), &'static str> {
        let start = self.offset;
        self.offset += length as u64 + 1;
        let next_start = |leaves: &[Node]| {
            leaves.iter().rev().nth(1).map_or(u64::MAX, |next| next.offset.into())
        };
        while next_start(&self.leaves) <= start {
            self.leaves.pop();
        }
        let is_whole = start + (length as u64) < next_start(&self.leaves);
        let is_held = self.leaves.last().is_some_and(|leaf| leaf.bounds.half_open().holds(record));
        if is_whole && is_held { Ok(()) } else { Err("lies outside its leaf of the R-tree") }
    }

    fn records(&self) -> u64 {
        self.header.records.into()
    }
}
