//! A binary tree of axis-parallel cuts over any set of regions.
//!
//! One structure serves every kind of plan and a caller's own cells. A region that a cut crosses is
//! kept on both sides. The two children of a node are neighbours, and a leaf is its own lower
//! child, so many points can descend side by side without a branch.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;

#[derive(Clone, Copy)]
struct Node {
    /// Coordinates from here on go to the upper child. A leaf has infinity.
    at: f64,
    lower: u32,
    /// Whether it is y.
    axis: bool,
}

pub struct CutTree {
    regions: Vec<Region>,
    /// Padded to a power of two.
    nodes: Vec<Node>,
    /// For each leaf, the region that covers all of it, or `NO_REGION`.
    covers: Vec<u32>,
    /// For each leaf, its range of `members`: the regions that may touch it.
    ranges: Vec<(u32, u32)>,
    members: Vec<u32>,
    depth: usize,
}

pub(crate) const NO_REGION: u32 = u32::MAX;

struct Cut {
    axis: usize,
    at: f64,
    crossed: usize,
    cost: usize,
}

impl CutTree {
    pub fn new(regions: Vec<Region>) -> Self {
        let count = regions.len();
        let mut tree = Self {
            regions,
            nodes: Vec::new(),
            covers: Vec::new(),
            ranges: Vec::new(),
            members: Vec::new(),
            depth: 0,
        };
        // Bounds the tree's size even if all the regions overlap.
        let mut spare_copies = 4 * count + 64;
        let mut waiting =
            vec![(tree.add_leaf(), (0..count as u32).collect::<Vec<_>>(), Region::PLANE, 0)];
        while let Some((node, members, space, depth)) = waiting.pop() {
            tree.depth = tree.depth.max(depth);
            let Some(Cut { axis, at, crossed, .. }) = tree.best_cut(&members, &space, spare_copies)
            else {
                tree.fill_leaf(node, &members, &space);
                continue;
            };
            spare_copies -= crossed;
            let (lower, upper) = (tree.add_leaf(), tree.add_leaf());
            tree.nodes[node] = Node { at, lower: lower as u32, axis: axis == 1 };
            let span = |member: &u32| tree.regions[*member as usize].span(axis);
            let below = members.iter().copied().filter(|member| span(member).0 < at).collect();
            let above = members.iter().copied().filter(|member| span(member).1 > at).collect();
            let (low, high) = space.span(axis);
            waiting.push((upper, above, space.with_span(axis, at, high), depth + 1));
            waiting.push((lower, below, space.with_span(axis, low, at), depth + 1));
        }
        tree.nodes.resize(tree.nodes.len().next_power_of_two(), tree.nodes[0]);
        tree
    }

    fn add_leaf(&mut self) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node { at: f64::INFINITY, lower: node as u32, axis: false });
        self.covers.push(NO_REGION);
        self.ranges.push((0, 0));
        node
    }

    fn fill_leaf(&mut self, node: usize, members: &[u32], space: &Region) {
        let covers = |member: &u32| self.regions[*member as usize].intersection(space) == *space;
        self.covers[node] = members.iter().copied().find(covers).unwrap_or(NO_REGION);
        self.ranges[node] =
            (self.members.len() as u32, (self.members.len() + members.len()) as u32);
        self.members.extend(members);
    }

    /// The cut with the most even sides and the fewest regions crossed.
    fn best_cut(&self, members: &[u32], space: &Region, may_cross: usize) -> Option<Cut> {
        let mut best: Option<Cut> = None;
        for axis in (0..2).filter(|_| members.len() > 1) {
            let (mut lows, mut highs): (Vec<f64>, Vec<f64>) =
                members.iter().map(|&member| self.regions[member as usize].span(axis)).unzip();
            lows.sort_unstable_by(f64::total_cmp);
            highs.sort_unstable_by(f64::total_cmp);
            let mut ended = 0;
            for below in (1..lows.len())
                .filter(|&at| lows[at - 1] < lows[at] && lows[at] > space.span(axis).0)
            {
                let at = lows[below];
                ended += highs[ended..below].iter().take_while(|&&high| high <= at).count();
                let crossed = below - ended;
                let cost = below.max(members.len() - ended) + 2 * crossed;
                if ended > 0
                    && crossed <= may_cross
                    && best.as_ref().is_none_or(|best| cost < best.cost)
                {
                    best = Some(Cut { axis, at, crossed, cost });
                }
            }
        }
        best
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// For each point, a region that holds it, or `NO_REGION` if that takes a search.
    #[inline(always)]
    pub fn locate<const N: usize>(&self, points: &[[f64; 2]; N]) -> [u32; N] {
        // Masking a position spares its bounds check.
        let mask = self.nodes.len() - 1;
        let nodes = &self.nodes[..=mask];
        let mut positions = [0; N];
        for _ in 0..self.depth {
            for (position, point) in positions.iter_mut().zip(points) {
                let Node { at, lower, axis } = nodes[*position & mask];
                *position = lower as usize + usize::from(point[usize::from(axis)] >= at);
            }
        }
        positions.map(|position| self.covers[position])
    }

    /// Sets `found` to the regions that a closed shape touches, in order.
    pub fn touching(&self, shape: &Rect, found: &mut Vec<u32>) {
        found.clear();
        let (mut next, mut later) = (Some(0), Vec::new());
        while let Some(node) = next {
            let Node { at, lower, axis } = self.nodes[node as usize];
            if lower == node {
                let (from, to) = self.ranges[node as usize];
                let members = self.members[from as usize..to as usize].iter();
                found.extend(
                    members.filter(|&&member| self.regions[member as usize].touches(shape)),
                );
                next = later.pop();
                continue;
            }
            let (low, high) = shape.span(axis.into());
            next = Some(lower + u32::from(low >= at));
            if low < at && high >= at {
                later.push(lower + 1);
            }
        }
        found.sort_unstable();
        found.dedup();
    }

    /// Each pair of regions that share a point.
    pub fn overlaps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.regions.iter().enumerate().filter(|(_, bounds)| bounds.has_area()).flat_map(
            move |(first, bounds)| {
                let mut found = Vec::new();
                self.touching(&bounds.closed(), &mut found);
                let later =
                    move |&second: &usize| second > first && self.regions[second].has_area();
                found
                    .into_iter()
                    .map(|second| second as usize)
                    .filter(later)
                    .map(move |second| (first, second))
            },
        )
    }

    pub fn first_overlap(&self) -> Option<(usize, usize)> {
        // Regions that overlap are never parted by a cut.
        let is_shared = self.ranges.iter().any(|(from, to)| to - from > 1);
        is_shared.then(|| self.overlaps().next()).flatten()
    }
}
