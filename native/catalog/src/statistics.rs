//! How good an index is, from its master alone.

use gridwright_geometry::rect::Rect;
use gridwright_partition::sindex::Sindex;
use serde::Serialize;

use crate::manifest::Manifest;
use crate::master::DataFile;

/// The measures of an index. Those of boxes take a cell's files together.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The kind of index.
    pub sindex: Sindex,
    /// The box of all the files, if there are any.
    pub extent: Option<Rect>,
    /// The cells that hold a record.
    pub cells: usize,
    /// The data files.
    pub files: usize,
    /// The records, each counted once. A replicating index from SpatialHadoop does not say.
    pub records: Option<u64>,
    /// The records in the files, replicas included.
    pub stored: u64,
    /// `stored` over `records`.
    pub replication: Option<f64>,
    /// The records in `_skipped` and `unplaced`.
    pub skipped: u64,
    /// The bytes in the files, before compression.
    pub bytes: u64,
    /// The bytes of the largest cell over those of the mean one.
    pub largest_to_mean: f64,
    /// The summed area of the cells.
    pub area: f64,
    /// The summed area that pairs of cells share.
    pub overlap: f64,
    /// The summed width and height of the cells.
    pub margin: f64,
}

impl Statistics {
    /// All but the measures of boxes.
    pub(crate) fn of_sizes(
        sindex: Sindex,
        files: &[DataFile],
        manifest: Option<&Manifest>,
    ) -> Self {
        let sum = |values: &mut dyn Iterator<Item = u64>| values.fold(0, u64::saturating_add);
        let cells = files.chunk_by(|a, b| a.cell == b.cell);
        let sizes: Vec<u64> =
            cells.map(|files| sum(&mut files.iter().map(|file| file.size))).collect();
        let (stored, bytes) =
            (sum(&mut files.iter().map(|file| file.records)), sum(&mut sizes.iter().copied()));
        let records = manifest.map(|it| it.indexed).or((!sindex.replicates()).then_some(stored));
        let ratio = |part: f64, whole: u64| if whole == 0 { 1.0 } else { part / whole as f64 };
        Self {
            sindex,
            extent: Rect::around(files.iter().map(|file| file.bounds)),
            cells: sizes.len(),
            files: files.len(),
            records,
            stored,
            replication: records.map(|records| ratio(stored as f64, records)),
            skipped: manifest.map_or(0, |it| it.skipped),
            bytes,
            largest_to_mean: ratio(
                sizes.iter().copied().max().unwrap_or(0) as f64 * sizes.len() as f64,
                bytes,
            ),
            area: 0.0,
            overlap: 0.0,
            margin: 0.0,
        }
    }
}
