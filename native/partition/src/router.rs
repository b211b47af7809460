//! Which cells a record goes to. Partitioning are known here by their position in the plan.

use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::{Error, Result};

use crate::curve::Runs;
use crate::cut_tree::{CutTree, NO_REGION};
use crate::partitioning::Partitioning;
use crate::sample::WeightedPoint;
use crate::sindex::Sindex;

/// How many records are routed side by side, so that their memory reads overlap.
pub const BATCH_SIZE: usize = 128;

/// How many of them descend a tree together, each in a register.
const LANES: usize = 8;

pub enum Router {
    /// Everything goes to the first cell.
    Single,
    Curve(Runs),
    Regions {
        tree: CutTree,
        replicates: bool,
    },
}

impl Router {
    /// What `locate` gives for a record that needs `search`.
    const UNSURE: u32 = NO_REGION;

    pub fn new(partitioning: &Partitioning) -> Result<Self> {
        if let Some(runs) = &partitioning.curve {
            return Ok(Self::Curve(runs.clone()));
        }
        if partitioning.sindex == Sindex::Heap || partitioning.cells.is_empty() {
            return Ok(Self::Single);
        }
        let tree = CutTree::new(partitioning.open_regions());
        partitioning.check_disjoint(&tree)?;
        Ok(Self::Regions { tree, replicates: partitioning.sindex.replicates() })
    }

    /// Finds the one cell of each of up to `BATCH_SIZE` shapes, or `UNSURE`.
    #[inline]
    pub fn locate(&self, shapes: &[Rect], found: &mut [u32]) {
        match self {
            Self::Single => found.fill(0),
            Self::Curve(runs) => {
                found
                    .iter_mut()
                    .zip(shapes)
                    .for_each(|(cell, shape)| *cell = runs.locate(shape.centre()));
            }
            Self::Regions { tree, replicates } => {
                let mut centres = [[0.0; 2]; BATCH_SIZE];
                centres.iter_mut().zip(shapes).for_each(|(centre, shape)| *centre = shape.centre());
                for (found, centres) in found.chunks_mut(LANES).zip(centres.as_chunks::<LANES>().0)
                {
                    found
                        .iter_mut()
                        .zip(tree.locate(centres))
                        .for_each(|(cell, home)| *cell = home);
                }
                for (cell, shape) in found.iter_mut().zip(shapes).filter(|_| *replicates) {
                    if !tree.regions().get(*cell as usize).is_some_and(|region| region.holds(shape))
                    {
                        *cell = Self::UNSURE;
                    }
                }
            }
        }
    }

    /// Calls `each` for every copy of the shapes for which `locate` has `found` these cells: with the
    /// shape's place among them, its cell, and whether it is a replica. `touched` is scratch.
    #[inline(always)]
    pub fn route(
        &self,
        shapes: &[Rect],
        found: &[u32],
        touched: &mut Vec<u32>,
        mut each: impl FnMut(usize, u32, bool) -> Result<()>,
    ) -> Result<()> {
        for (at, &cell) in found.iter().enumerate() {
            if cell != Self::UNSURE {
                each(at, cell, false)?;
                continue;
            }
            self.search(&shapes[at], touched)?;
            for (copy, &cell) in touched.iter().enumerate() {
                each(at, cell, copy > 0)?;
            }
        }
        Ok(())
    }

    /// Sets `found` to all the cells of a shape: at least one.
    pub fn search(&self, shape: &Rect, found: &mut Vec<u32>) -> Result<()> {
        found.clear();
        match self {
            Self::Single => found.push(0),
            Self::Curve(runs) => found.push(runs.locate(shape.centre())),
            Self::Regions { tree, replicates } => {
                let [home] = tree.locate(&[shape.centre()]);
                match tree.regions().get(home as usize) {
                    Some(region) if !replicates || region.holds(shape) => found.push(home),
                    _ if *replicates => tree.touching(shape, found),
                    _ => {
                        let [x, y] = shape.centre();
                        tree.touching(&Rect::point(x, y), found);
                        if found.is_empty() {
                            tree.touching(shape, found);
                        }
                        found.truncate(1);
                    }
                }
            }
        }
        if found.is_empty() { Err(Error::Gap(*shape)) } else { Ok(()) }
    }
}

impl Partitioning {
    /// Notes in each cell how many bytes the sample sends there.
    pub fn weigh(&mut self, sample: &[WeightedPoint]) -> Result<()> {
        let router = Router::new(self)?;
        self.cells.iter_mut().for_each(|cell| cell.bytes = 0);
        let mut found = [0; BATCH_SIZE];
        for points in sample.chunks(BATCH_SIZE) {
            let shapes: Vec<Rect> =
                points.iter().map(|point| Rect::point(point.at[0], point.at[1])).collect();
            router.locate(&shapes, &mut found[..points.len()]);
            for (point, &position) in points.iter().zip(&found) {
                if let Some(cell) = self.cells.get_mut(position as usize) {
                    cell.bytes += point.weight;
                }
            }
        }
        Ok(())
    }
}
