//! Splits one cell in pieces, and leaves the routing of all other records as it was.

use std::collections::HashSet;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;

use crate::cell::Cell;
use crate::partitioning::Partitioning;
use crate::sample::WeightedPoint;
use crate::sindex::Sindex;

/// How one cell could be split.
pub struct Pieces {
    /// They route the cell's records as all the cells would after the split: a record that touches
    /// the cell touches the same pieces, whether or not those are open outwards.
    pub cells: Partitioning,
    position: usize,
    /// The region around all the cells afterwards. A curve's cells have none.
    boundary: Option<Region>,
}

impl Partitioning {
    /// The ids of the cells that take records. That of a cell which was split never returns.
    pub fn live_ids(&self) -> HashSet<u32> {
        let is_live =
            |position| self.curve.as_ref().is_none_or(|it| it.split_of(position).is_none());
        (0..)
            .zip(&self.cells)
            .filter(|(position, _)| is_live(*position))
            .map(|(_, cell)| cell.id)
            .collect()
    }

    /// Cuts a cell into about `count` pieces, by a sample of its records. `None` if no cut parts
    /// the sample.
    pub fn pieces_of(&self, id: u32, sample: &mut [WeightedPoint], count: usize) -> Option<Pieces> {
        let position = self.cells.iter().position(|cell| cell.id == id)?;
        let contents = Rect::around(sample.iter().map(|point| Rect::at(point.at)))?.half_open();
        let open = self.open_regions();
        let (kind, region, boundary) = match &self.curve {
            Some(runs) => (runs.kind(), contents, None),
            None => {
                let beyond = Some(contents.intersection(&open[position])).filter(Region::has_area);
                let boundary = Region::around(self.cells.iter().map(Cell::region).chain(beyond))?;
                // Pieces of equal area would not share the records.
                let kind = if matches!(self.sindex, Sindex::Grid | Sindex::QuadTree) {
                    Sindex::KdTree
                } else {
                    self.sindex
                };
                (kind, open[position].intersection(&boundary), Some(boundary))
            }
        };
        let mut pieces = Self { sindex: self.sindex, ..Self::cut(kind, sample, region, count) };
        if pieces.cells.len() < 2 || !region.is_finite_with_area() {
            return None;
        }
        let last_id = self.cells.iter().map(|cell| cell.id).max()?;
        pieces.cells.iter_mut().for_each(|piece| piece.id += last_id);
        Some(Pieces { cells: pieces, position, boundary })
    }

    /// Puts the pieces in the place of their cell, and gives them back.
    pub fn split(&mut self, Pieces { cells: pieces, position, boundary }: Pieces) -> Self {
        if let Some(boundary) = boundary {
            let open = self.open_regions();
            // Only cells on the boundary are open outwards, so they follow it as it grows.
            for (cell, open) in self.cells.iter_mut().zip(open) {
                cell.bounds = open.intersection(&boundary).edges();
            }
            self.cells.remove(position);
        }
        if let Some((runs, own)) = self.curve.as_mut().zip(pieces.curve.clone()) {
            runs.splits.push((position as u32, self.cells.len() as u32, own));
            runs.splits.sort_by_key(|it| it.0);
        }
        self.cells.extend(&pieces.cells);
        pieces
    }
}
