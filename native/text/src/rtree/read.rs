//! Reads the leaves of an `.rtree` file that meet a window. All reads move forwards, so a
//! compressed file serves too.

use std::io::{self, Read};
use std::ops::Range;

use gridwright_geometry::rect::Rect;
use gridwright_records::codec::Codec;
use gridwright_records::codec::damage::invalid;
use gridwright_records::file_split::FileSplit;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::KIB;
use gridwright_storage::reader::Reader;

use super::{FIRST_NODE, Header, Node, PREFIX};

const MAX_SKIPPED_GAP: u64 = 4 * KIB as u64;

pub(crate) struct TreeFile {
    /// Decoded already.
    bytes: Reader,
    pub header: Header,
}

pub(crate) fn damaged(what: &str) -> io::Error {
    invalid(format!("its R-tree is damaged: {what}; index the data again"))
}

impl TreeFile {
    pub fn open(file: Reader, split: &FileSplit) -> io::Result<Self> {
        let mut file =
            Self { bytes: file, header: Header { size: 0, height: 0, degree: 0, records: 0 } };
        file.header = Header::decode(&file.read_at(0, Header::LENGTH as u64)?)
            .ok_or_else(|| damaged("the header is impossible"))?;
        if Codec::of(&split.path) == Codec::None
            && PREFIX + u64::from(file.header.size) != split.end
        {
            return Err(damaged("the file is not as long as its header says"));
        }
        Ok(file)
    }

    /// The buffer grows with what is there, so a false length allocates nothing.
    fn read_at(&mut self, position: u64, length: u64) -> io::Result<Vec<u8>> {
        self.bytes.offset = position;
        let mut bytes = Vec::with_capacity((length as usize).min(64 * KIB));
        self.bytes.by_ref().take(length).read_to_end(&mut bytes)?;
        if (bytes.len() as u64) < length { Err(damaged("the file is cut off")) } else { Ok(bytes) }
    }

    pub fn nodes(&mut self, first: u64, count: u64) -> io::Result<Vec<Node>> {
        let bytes = self.read_at(
            PREFIX + FIRST_NODE + first * Node::LENGTH as u64,
            count * Node::LENGTH as u64,
        )?;
        Ok(bytes.as_chunks().0.iter().map(Node::decode).collect())
    }

    /// The offsets of the records that may meet the window, in order.
    fn search(&mut self, window: &Rect) -> io::Result<Vec<Range<u64>>> {
        let Header { size, height, degree, .. } = self.header;
        let (mut found, mut level) =
            (Vec::new(), vec![(0, self.header.text_offset()..size.into())]);
        for below in (0..height).rev() {
            for (parent, range) in std::mem::take(&mut level) {
                if below == 0 {
                    found.push(range);
                    continue;
                }
                let first = parent * u64::from(degree) + 1;
                let children = self.nodes(first, degree.into())?;
                let edges: Vec<u64> =
                    children.iter().map(|child| child.offset.into()).chain([range.end]).collect();
                if edges[0] != range.start || !edges.is_sorted() {
                    return Err(damaged("its offsets are out of order"));
                }
                for (at, child) in children
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.bounds.half_open().touches(window))
                {
                    if window.half_open().holds(&child.bounds) {
                        found.push(edges[at]..edges[at + 1]);
                    } else {
                        level.push((first + at as u64, edges[at]..edges[at + 1]));
                    }
                }
            }
        }
        found.sort_by_key(|range| (range.start, range.end));
        // One longer read costs less than two.
        found.dedup_by(|next, last| {
            (next.start <= last.end + MAX_SKIPPED_GAP).then(|| last.end = next.end).is_some()
        });
        Ok(found)
    }
}

pub struct Leaves {
    file: TreeFile,
    /// The next is last.
    ranges: Vec<Range<u64>>,
    is_whole: bool,
}

/// The lines of the leaves that meet `window`, or of all.
pub fn leaves(file: Reader, split: &FileSplit, window: Option<Rect>) -> Result<Leaves> {
    let open = || {
        let mut file = TreeFile::open(file, split)?;
        let all = file.header.text_offset()..file.header.size.into();
        let mut ranges =
            window.map_or_else(|| Ok(Vec::from([all])), |window| file.search(&window))?;
        ranges.reverse();
        Ok(Leaves { file, ranges, is_whole: window.is_none() })
    };
    open().map_err(Error::io("read", &split.path))
}

impl Read for Leaves {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ranges.pop_if(|range| range.is_empty()).is_some() {}
        let Some(range) = self.ranges.last_mut() else {
            // Reading to the end also makes a decoder compare its checksum.
            let has_more = self.is_whole && self.file.bytes.read(&mut [0])? > 0;
            return if has_more { Err(damaged("bytes follow its last record")) } else { Ok(0) };
        };
        self.file.bytes.offset = PREFIX + range.start;
        let count = self.file.bytes.by_ref().take(range.end - range.start).read(buffer)?;
        range.start += count as u64;
        if count == 0 && !buffer.is_empty() {
            Err(damaged("the file is cut off"))
        } else {
            Ok(count)
        }
    }
}
