//! The ways to divide a sample into cells, one in each file.

pub(crate) mod division;
pub(crate) mod grid;
mod hilbert;
mod kdtree;
mod quadtree;
mod rsgrove;
mod runs;
mod str;
mod weights;
mod zcurve;

use self::division::Technique;
use crate::sindex::Sindex;

pub(crate) fn of(sindex: Sindex) -> &'static dyn Technique {
    match sindex {
        Sindex::Grid | Sindex::Heap => &grid::Grid,
        Sindex::Str | Sindex::StrPlus | Sindex::RTree | Sindex::RPlusTree => {
            &str::SortTileRecursive
        }
        Sindex::KdTree => &kdtree::KdTree,
        Sindex::QuadTree => &quadtree::QuadTree,
        Sindex::ZCurve => &zcurve::ZCurve,
        Sindex::Hilbert => &hilbert::Hilbert,
        Sindex::RsGrove => &rsgrove::RsGrove,
    }
}
