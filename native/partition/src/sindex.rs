//! The kinds of index.

use std::fmt;
use std::str::FromStr;

use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

/// A kind of index, by SpatialHadoop's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sindex {
    /// Sort-tile-recursive cells; a record is stored once
    Str,
    /// As str, but a record is stored in every cell that it touches
    #[serde(rename = "str+")]
    StrPlus,
    /// As str, with an R-tree in each file
    RTree,
    /// As str+, with an R-tree in each file
    #[serde(rename = "r+tree")]
    RPlusTree,
    /// Cells of equal area; replicates
    Grid,
    /// Halves of equal load, along alternating axes; replicates
    KdTree,
    /// Quarters of the fullest cell; replicates
    QuadTree,
    /// Runs of the Z-order curve
    ZCurve,
    /// Runs of the Hilbert curve
    Hilbert,
    /// R*-Grove: balanced, squarish cells
    RsGrove,
    /// No spatial order
    Heap,
}

/// Each kind's name, and what `--help` says of it.
pub const KINDS: [(Sindex, &str, &str); 11] = [
    (Sindex::Str, "str", "Sort-tile-recursive cells; a record is stored once"),
    (Sindex::StrPlus, "str+", "As str, but a record is stored in every cell that it touches"),
    (Sindex::RTree, "rtree", "As str, with an R-tree in each file"),
    (Sindex::RPlusTree, "r+tree", "As str+, with an R-tree in each file"),
    (Sindex::Grid, "grid", "Cells of equal area; replicates"),
    (Sindex::KdTree, "kdtree", "Halves of equal load, along alternating axes; replicates"),
    (Sindex::QuadTree, "quadtree", "Quarters of the fullest cell; replicates"),
    (Sindex::ZCurve, "zcurve", "Runs of the Z-order curve"),
    (Sindex::Hilbert, "hilbert", "Runs of the Hilbert curve"),
    (Sindex::RsGrove, "rsgrove", "R*-Grove: balanced, squarish cells"),
    (Sindex::Heap, "heap", "No spatial order"),
];

impl Sindex {
    /// Whether a record is stored in every cell that its box touches, and not in just one.
    pub fn replicates(self) -> bool {
        matches!(self, Self::Grid | Self::StrPlus | Self::RPlusTree | Self::KdTree | Self::QuadTree)
    }

    /// The kind that has the same cells.
    #[doc(hidden)]
    pub fn without_trees(self) -> Self {
        match self {
            Self::RTree => Self::Str,
            Self::RPlusTree => Self::StrPlus,
            other => other,
        }
    }

    #[doc(hidden)]
    pub fn has_trees(self) -> bool {
        matches!(self, Self::RTree | Self::RPlusTree)
    }
}

impl fmt::Display for Sindex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(KINDS.iter().find(|(kind, ..)| kind == self).ok_or(fmt::Error)?.1)
    }
}

impl FromStr for Sindex {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = KINDS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name.trim()));
        found.map(|(kind, ..)| *kind).ok_or_else(|| {
            let known = KINDS.map(|(_, name, _)| name);
            Error::usage(format!("unknown sindex {name:?}; the kinds are {}", known.join(", ")))
        })
    }
}
