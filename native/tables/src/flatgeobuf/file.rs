//! The header and the features of a file. No length is trusted before the file is known to have it.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use flatbuffers::VerifierOptions;
use flatgeobuf::packed_r_tree::PackedRTree;
use flatgeobuf::{
    ColumnType, Feature, GeometryType, size_prefixed_root_as_feature_with_opts,
    size_prefixed_root_as_header_with_opts,
};
use gridwright_crs::Crs;
use gridwright_geometry::outline::Axes;
use gridwright_records::codec::damage::invalid;
use gridwright_runtime::units::KIB;
use gridwright_storage::reader::{Reader, Seekable};

use crate::rows::schema::free_name;

const MAGIC_SIZE: u64 = 8;
const LENGTH_SIZE: usize = size_of::<u32>();
/// A node of the R-tree is a box, and then an offset.
const NODE_SIZE: u64 = 40;

pub(crate) fn has_magic(start: &[u8]) -> bool {
    matches!(start, [b'f', b'g', b'b', _, b'f', b'g', b'b', ..])
}

/// What the header says of all the features.
pub(crate) struct Layer {
    /// The fields have only their names.
    pub columns: Vec<(Field, ColumnType)>,
    pub geometry_type: GeometryType,
    pub axes: Axes,
}

pub(crate) struct FlatGeobuf {
    file: BufReader<Seekable>,
    /// What is still to be read.
    unread: Range<u64>,
    buffer: Vec<u8>,
    pub layer: Arc<Layer>,
    pub crs: Result<Crs, String>,
    /// 0 if the writer did not know it.
    count: u64,
    has_tree: bool,
    /// Where the features are.
    features: Range<u64>,
}

/// The parts of a FlatBuffer may point to one another, so a few bytes could stand for very many.
fn limits(size: usize) -> VerifierOptions {
    VerifierOptions { max_tables: size, max_apparent_size: 8 * size, ..VerifierOptions::default() }
}

fn unsupported(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, problem)
}

/// Reads a FlatBuffer with its length, from the start of the `unread` range.
fn read_sized(
    file: &mut impl Read,
    unread: &mut Range<u64>,
    buffer: &mut Vec<u8>,
) -> io::Result<()> {
    let mut length = [0; LENGTH_SIZE];
    file.read_exact(&mut length)?;
    let size = LENGTH_SIZE + u32::from_le_bytes(length) as usize;
    unread.start += size as u64;
    if unread.start > unread.end {
        return Err(invalid("a part is declared longer than what is left"));
    }
    buffer.resize(size, 0);
    buffer[..LENGTH_SIZE].copy_from_slice(&length);
    file.read_exact(&mut buffer[LENGTH_SIZE..])
}

impl FlatGeobuf {
    pub fn open(file: Reader, size: u64) -> io::Result<Self> {
        const VERSION: u8 = 3;
        let (mut file, mut magic, mut buffer) =
            (Seekable(file, size), [0; MAGIC_SIZE as usize], Vec::new());
        file.read_exact(&mut magic)?;
        if !has_magic(&magic) {
            return Err(invalid("it has no FlatGeobuf header"));
        }
        if magic[3] != VERSION {
            return Err(unsupported(&format!(
                "it is FlatGeobuf {}, and gridwright reads {VERSION}; convert it with GDAL",
                magic[3]
            )));
        }
        let mut rest = MAGIC_SIZE..size;
        read_sized(&mut file, &mut rest, &mut buffer)?;
        let header = size_prefixed_root_as_header_with_opts(&limits(buffer.len()), &buffer)
            .map_err(invalid)?;
        if header.has_t() || header.has_tm() {
            return Err(unsupported("its vertices have times, which WKB cannot hold"));
        }
        let (count, node_size) = (header.features_count(), header.index_node_size());
        let has_tree = count > 0 && node_size > 0;
        if count > size / LENGTH_SIZE as u64 || has_tree && node_size < 2 {
            return Err(invalid("it declares more features than it has room for"));
        }
        rest.start +=
            if has_tree { PackedRTree::index_size(count as usize, node_size) as u64 } else { 0 };
        if rest.start > size {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let (mut fields, mut types) = (Vec::new(), Vec::new());
        for column in header.columns().iter().flatten() {
            if fields.len() == gridwright_text::layout::types::MAX_COLUMNS {
                return Err(unsupported("it has more than 10,000 columns"));
            }
            fields.push(Field::new(free_name(column.name(), &fields), DataType::Null, true));
            types.push(column.type_());
        }
        let axes = Axes { z: header.has_z(), m: header.has_m() };
        let layer = Arc::new(Layer {
            columns: fields.into_iter().zip(types).collect(),
            geometry_type: header.geometry_type(),
            axes,
        });
        let crs = header.crs().map_or(Ok(Crs::Unknown), |it| {
            let code =
                (it.code() > 0).then(|| it.code().to_string()).or(it.code_string().map(Into::into));
            Crs::of_code_or_wkt(
                code.map(|code| format!("{}:{code}", it.org().unwrap_or("EPSG"))),
                it.wkt(),
            )
        });
        let file = BufReader::with_capacity(64 * KIB, file);
        Ok(Self { file, unread: 0..0, buffer, layer, crs, count, has_tree, features: rest })
    }

    /// Goes to the features in a range of bytes.
    pub fn read_range(&mut self, range: Range<u64>) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(range.start))?;
        self.file.get_mut().0.expect(std::slice::from_ref(&range), 1);
        self.unread = range.start..range.end.min(self.features.end);
        Ok(())
    }

    pub fn read_all(&mut self) -> io::Result<()> {
        self.read_range(self.features.clone())
    }

    /// With its size.
    pub fn next_feature(&mut self) -> io::Result<Option<(Feature<'_>, usize)>> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        read_sized(&mut self.file, &mut self.unread, &mut self.buffer)?;
        let feature =
            size_prefixed_root_as_feature_with_opts(&limits(self.buffer.len()), &self.buffer)
                .map_err(invalid)?;
        if feature.columns().is_some_and(|it| !it.is_empty()) {
            return Err(unsupported(
                "a feature has columns of its own; convert the file with GDAL",
            ));
        }
        Ok(Some((feature, self.buffer.len())))
    }

    /// Where about so many `parts` start, and where the last ends: the offset, and the number of the feature.
    pub fn edges(&mut self, parts: u64) -> io::Result<Vec<(u64, u64)>> {
        let Range { start, end } = self.features;
        let mut edges = vec![(start, 0)];
        if self.has_tree {
            // The leaves come last, in the order of the features.
            for row in (1..parts.min(self.count)).map(|part| {
                (u128::from(self.count) * u128::from(part) / u128::from(parts.min(self.count)))
                    as u64
            }) {
                let (file, mut offset) = (self.file.get_mut(), [0; size_of::<u64>()]);
                file.0.offset = start - (self.count - row - 1) * NODE_SIZE - offset.len() as u64;
                file.read_exact(&mut offset)?;
                edges.push((start.saturating_add(u64::from_le_bytes(offset)), row));
            }
            edges.push((end, self.count));
            if edges.is_sorted_by(|a, b| a.0 < b.0) {
                return Ok(edges);
            }
            edges.truncate(1);
        }
        self.read_all()?;
        let (mut offset, mut row, spacing) = (start, 0, (end - start).div_ceil(parts));
        while offset < end {
            edges.extend(
                (edges.last().is_some_and(|last| offset >= last.0 + spacing))
                    .then_some((offset, row)),
            );
            let mut length = [0; LENGTH_SIZE];
            self.file.read_exact(&mut length)?;
            self.file.seek_relative(u32::from_le_bytes(length).into())?;
            (offset, row) =
                (offset + LENGTH_SIZE as u64 + u64::from(u32::from_le_bytes(length)), row + 1);
        }
        if offset > end || ![0, row].contains(&self.count) {
            return Err(invalid(format!(
                "it ends within or after its feature {row}, and declares {}",
                self.count
            )));
        }
        edges.push((end, row));
        Ok(edges)
    }
}
