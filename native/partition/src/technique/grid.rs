//! Cells of equal area.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use crate::sample::WeightedPoint;

pub(crate) struct Grid;

impl Technique for Grid {
    fn divide(&self, _: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        let (columns, rows) = columns_and_rows(extent.edges(), count);
        Division::Tiles(tiles(extent, columns, rows))
    }
}

pub(crate) fn columns_and_rows(extent: Rect, count: usize) -> (usize, usize) {
    let (mut columns, mut rows) = (1, 1);
    while columns * rows < count {
        if extent.width() / columns as f64 > extent.height() / rows as f64 {
            columns += 1;
        } else {
            rows += 1;
        }
    }
    (columns, rows)
}

pub(crate) fn tiles(extent: Region, columns: usize, rows: usize) -> Vec<Region> {
    let (xs, ys) = (edges(extent.span(0), columns), edges(extent.span(1), rows));
    ys.windows(2).flat_map(|y| xs.windows(2).map(|x| Region::new(x[0], y[0], x[1], y[1]))).collect()
}

/// Rising edges; fewer than asked where the span has too few doubles.
fn edges((low, high): (f64, f64), parts: usize) -> Vec<f64> {
    let mut edges = vec![low];
    for part in 1..parts {
        let (part, parts) = (part as f64, parts as f64);
        let offset = (high - low) * part / parts;
        let edge = if offset.is_finite() {
            low + offset
        } else {
            low / parts * (parts - part) + high / parts * part
        };
        if edges.last().is_some_and(|&last| last < edge) && edge < high {
            edges.push(edge);
        }
    }
    edges.push(high);
    edges
}
