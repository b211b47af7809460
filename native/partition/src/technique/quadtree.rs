//! A quadtree: the heaviest cell is quartered until there are enough.

use std::collections::BinaryHeap;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;

use super::division::{Division, Technique};
use super::grid;
use super::weights::total;
use crate::sample::WeightedPoint;

pub(crate) struct QuadTree;

impl Technique for QuadTree {
    fn divide(&self, points: &mut [WeightedPoint], extent: Region, count: usize) -> Division {
        let mut heaviest = BinaryHeap::from([(total(points), 0)]);
        let mut tiles = vec![(extent, points)];
        while tiles.len() < count
            && let Some((_, tile)) = heaviest.pop()
        {
            let (region, mut points) = (tiles[tile].0, std::mem::take(&mut tiles[tile].1));
            let quarters = grid::tiles(region, 2, 2);
            if quarters.len() == 1 || points.windows(2).all(|pair| pair[0].at == pair[1].at) {
                continue;
            }
            let quarter_of = |&WeightedPoint { at: [x, y], .. }: &WeightedPoint| {
                quarters.iter().position(|quarter| quarter.holds(&Rect::point(x, y)))
            };
            points.sort_unstable_by_key(quarter_of);
            for (number, &quarter) in quarters.iter().enumerate() {
                let (inside, rest) = points.split_at_mut(
                    points.partition_point(|point| quarter_of(point) <= Some(number)),
                );
                points = rest;
                heaviest.push((total(inside), if number == 0 { tile } else { tiles.len() }));
                if number == 0 {
                    tiles[tile] = (quarter, inside);
                } else {
                    tiles.push((quarter, inside));
                }
            }
        }
        Division::Tiles(tiles.into_iter().map(|(region, _)| region).collect())
    }
}
