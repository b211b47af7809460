//! One cell.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::technique::grid;

pub const MAX_CELLS: usize = 1_000_000;

/// A numbered, half-open box.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// From 1 to `i32::MAX`.
    pub id: u32,
    #[serde(rename = "box")]
    pub bounds: Rect,
    /// How much the sample says that it will hold.
    pub bytes: u64,
}

impl Cell {
    /// A cell of the caller's own.
    pub fn new(id: u32, bounds: Rect) -> Self {
        Self { id, bounds, bytes: 0 }
    }

    /// A uniform grid, numbered from 1, row by row from the lower left.
    pub fn grid(extent: Rect, columns: usize, rows: usize) -> Result<Vec<Self>> {
        if !extent.is_usable() || !(1..=MAX_CELLS).contains(&columns.saturating_mul(rows)) {
            let problem = format!("a grid needs a finite extent and 1 to {MAX_CELLS} cells");
            return Err(Error::usage(format!("{problem}, not {columns} x {rows} over {extent}")));
        }
        Ok(numbered(grid::tiles(Region::from_edges(extent).with_area(), columns, rows)))
    }

    /// The columns and rows of a grid with at least `count` cells, as near square as they can be.
    pub fn grid_shape(extent: Rect, count: usize) -> (usize, usize) {
        grid::columns_and_rows(extent, count.min(MAX_CELLS))
    }

    #[doc(hidden)]
    pub fn region(&self) -> Region {
        Region::from_edges(self.bounds)
    }
}

pub(crate) fn numbered(regions: Vec<Region>) -> Vec<Cell> {
    (1..).zip(regions).map(|(id, region)| Cell::new(id, region.edges())).collect()
}
