//! How space is divided.

use std::collections::HashSet;

use gridwright_geometry::region::Region;
use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::cell::{Cell, MAX_CELLS, numbered};
use crate::curve::Runs;
use crate::cut_tree::CutTree;
use crate::sample::WeightedPoint;
use crate::sindex::Sindex;
use crate::technique;
use crate::technique::division::Division;

/// The cells, and the rule by which records go to them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Partitioning {
    pub sindex: Sindex,
    /// If present, a cell is a run of this curve, and its box only shows where the sample lay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub curve: Option<Runs>,
    pub cells: Vec<Cell>,
    /// The size that the cells were made to fit, unless their number was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_size: Option<u64>,
}

impl Partitioning {
    /// Cuts `extent` into about `count` cells that share the sample evenly. The sample's points
    /// are reordered, and those beyond the extent are moved onto its edge.
    pub fn cut(sindex: Sindex, sample: &mut [WeightedPoint], extent: Region, count: usize) -> Self {
        let inside = extent.closed();
        for WeightedPoint { at: [x, y], .. } in &mut *sample {
            (*x, *y) = (x.clamp(inside.x1, inside.x2), y.clamp(inside.y1, inside.y2));
        }
        let (curve, regions) = match technique::of(sindex).divide(sample, extent, count) {
            Division::Tiles(regions) => (None, regions),
            Division::Runs(runs, regions) => (Some(runs), regions),
        };
        Self { curve, ..Self::of_cells(sindex, numbered(regions)) }
    }

    pub fn of_cells(sindex: Sindex, cells: Vec<Cell>) -> Self {
        Self { sindex, curve: None, cells, block_size: None }
    }

    /// Each cell's region, made endless where it lies on the boundary of them all.
    pub fn open_regions(&self) -> Vec<Region> {
        let regions = || self.cells.iter().map(Cell::region);
        let boundary = Region::around(regions()).unwrap_or(Region::PLANE);
        regions().map(|region| region.opened_along(&boundary)).collect()
    }

    pub fn check(&self) -> Result<()> {
        let refuse = |problem: String| Err(Error::usage(problem));
        // A grid asked for the limit may overshoot it by part of a row.
        if self.cells.len() > 2 * MAX_CELLS {
            return refuse(format!("there are more than {MAX_CELLS} cells"));
        }
        let mut ids = HashSet::new();
        for Cell { id, bounds, .. } in &self.cells {
            if !(1..=i32::MAX as u32).contains(id) || !ids.insert(id) {
                return refuse(format!("cell id {} is repeated or below 1", *id as i32));
            }
            if !Region::from_edges(*bounds).is_finite_with_area() {
                return refuse(format!(
                    "cell {id} needs finite edges with x1 < x2 and y1 < y2, not {bounds}"
                ));
            }
        }
        match &self.curve {
            Some(runs) if !runs.fit(self.sindex, self.cells.len()) => refuse(format!(
                "the cells are runs of a curve, which a {} index cannot use",
                self.sindex
            )),
            _ => Ok(()),
        }
    }

    /// Replicas in overlapping cells would be reported twice.
    pub(crate) fn check_disjoint(&self, tree: &CutTree) -> Result<()> {
        match tree.first_overlap().filter(|_| self.sindex.replicates()) {
            None => Ok(()),
            Some((a, b)) => Err(Error::usage(format!(
                "cells {} and {} overlap, which those of a {} index may not; use str",
                self.cells[a].id, self.cells[b].id, self.sindex
            ))),
        }
    }
}
