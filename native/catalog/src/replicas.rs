//! Which of a record's copies is reported.

use std::sync::Arc;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use serde::{Deserialize, Serialize};

use crate::master::DataFile;
use crate::snapshot::{Author, Snapshot};

/// The rule for one file of a replicating index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ReplicaRule {
    /// The file's region holds the lower left corner of what the record and the window share.
    Corner(Region),
    /// The rule for SpatialHadoop's boxes, which end at the largest coordinate and do not grow to
    /// hold what lies beyond `boundary`, the box of them all.
    #[serde(rename = "Legacy")]
    SpatialHadoop { bounds: Region, boundary: Region },
    /// Where gaps may swallow that corner: the file's cell is the first that the record touches.
    FirstTouched { cells: Arc<[Region]>, position: usize },
}

impl ReplicaRule {
    #[inline]
    pub fn reports(&self, record: &Rect, window: &Rect) -> bool {
        let shared = record.intersection(window);
        match self {
            Self::Corner(region) => region.holds(&Rect::point(shared.x1, shared.y1)),
            Self::SpatialHadoop { bounds, boundary } => (0..2).all(|axis| {
                let (low, high) = bounds.opened_along(boundary).span(axis);
                let (start, end) = Region::from_edges(*record).closed().span(axis);
                let corner = shared.span(axis).0.min(end);
                // A record with no extent on the upper edge is there only if it lies within the cell.
                low <= corner
                    && (corner < high || corner == high && record.span(axis) == (start, start))
            }),
            Self::FirstTouched { cells, position } => {
                let is_within = cells.get(*position).is_some_and(|own| own.holds(record));
                is_within || cells.iter().position(|cell| cell.touches(record)) == Some(*position)
            }
        }
    }
}

impl Snapshot {
    pub fn has_replicas(&self) -> bool {
        self.sindex().replicates() && !self.saved_schema().is_some_and(|it| it.has_only_points())
    }

    /// Whether a caller's own cells leave a gap in the window. The part of a record that lies there
    /// is in no file's region.
    pub fn has_gap_in(&self, window: Option<Rect>) -> bool {
        let area = window.map_or(Region::PLANE, |window| window.half_open());
        let manifest = self.manifest().filter(|_| self.sindex().replicates());
        manifest.is_some_and(|it| !area.is_covered_by(&it.partitioning.open_regions()))
    }

    /// The files that may hold a record that meets the window, each with its region, and with the
    /// rule under which every such record is reported once.
    pub fn files_meeting(
        &self,
        window: Option<Rect>,
    ) -> impl Iterator<Item = (&DataFile, &Region, Option<ReplicaRule>)> {
        let has_gap = self.has_gap_in(window);
        let (ids, cells) = if has_gap { self.cell_regions() } else { Default::default() };
        let cells: Arc<[Region]> = cells.into();
        let rule = move |file: &DataFile| match (&self.author, ids.binary_search(&file.cell)) {
            (&Author::SpatialHadoop { boundary }, _) => {
                ReplicaRule::SpatialHadoop { bounds: file.region(), boundary }
            }
            (_, Ok(position)) => ReplicaRule::FirstTouched { cells: cells.clone(), position },
            (_, Err(_)) => ReplicaRule::Corner(file.region()),
        };
        (self.files().iter().zip(&self.regions))
            .filter(move |(_, region)| has_gap || window.is_none_or(|it| region.touches(&it)))
            .map(move |(file, region)| {
                (file, region, self.sindex().replicates().then(|| rule(file)))
            })
    }
}
