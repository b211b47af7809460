//! An R-tree in memory, built once. It is cut from the top down, each time across the longer side,
//! so its nodes stay compact however skewed the boxes are.

use wide::f64x2;

use crate::distance::Metric;
use crate::rect::Rect;
use crate::sphere;

const BRANCHES: usize = 8;

/// The boxes stand edge by edge, so that several are compared at once.
#[derive(Debug, Clone)]
struct Node {
    /// NaN where there is no child, which no comparison accepts.
    edges: [[f64; BRANCHES]; 4],
    /// Nodes, or in a leaf the boxes' numbers.
    children: [u32; BRANCHES],
    count: u8,
    is_leaf: bool,
}

impl Node {
    const EMPTY: Self =
        Self { edges: [[f64::NAN; BRANCHES]; 4], children: [0; BRANCHES], count: 0, is_leaf: true };

    #[inline(always)]
    fn push(&mut self, bounds: Rect, child: u32) {
        let at = usize::from(self.count);
        self.edges.iter_mut().zip(<[f64; 4]>::from(bounds)).for_each(|(edge, it)| edge[at] = it);
        (self.children[at], self.count) = (child, self.count + 1);
    }

    #[inline(always)]
    fn child_bounds(&self, at: usize) -> Rect {
        let [x1, y1, x2, y2] = &self.edges;
        Rect::new(x1[at], y1[at], x2[at], y2[at])
    }

    /// A bit for each child whose box meets the window.
    #[inline(always)]
    fn meeting(&self, window: &[f64x2; 4]) -> u32 {
        let pair = |at: usize| {
            let edge = |edge: usize| f64x2::from([self.edges[edge][at], self.edges[edge][at + 1]]);
            let in_x = edge(0).simd_le(window[2]) & window[0].simd_le(edge(2));
            (in_x & edge(1).simd_le(window[3]) & window[1].simd_le(edge(3))).to_bitmask() << at
        };
        (0..BRANCHES / 2).fold(0, |all, at| all | pair(2 * at))
    }
}

#[derive(Debug, Default)]
pub struct BoxTree {
    /// The root is first.
    nodes: Vec<Node>,
}

impl BoxTree {
    /// About how much it takes for each box, while it is built.
    pub const BYTES_PER_BOX: usize = size_of::<Node>() / (BRANCHES - 1) + size_of::<(Rect, u32)>();

    /// The boxes are numbered in their order. Empty ones are left out.
    pub fn new(boxes: impl Iterator<Item = Rect>) -> Self {
        let mut items: Vec<(Rect, u32)> = boxes.zip(0..).filter(|(it, _)| !it.is_empty()).collect();
        let mut tree = Self { nodes: Vec::with_capacity(items.len() / (BRANCHES - 1) + BRANCHES) };
        tree.add_node(&mut items);
        tree
    }

    fn add_node(&mut self, items: &mut [(Rect, u32)]) -> (Rect, u32) {
        let (number, is_leaf) = (self.nodes.len(), items.len() <= BRANCHES);
        self.nodes.push(Node { is_leaf, ..Node::EMPTY });
        let per_child = BRANCHES.pow(items.len().saturating_sub(1).max(1).ilog(BRANCHES));
        if !is_leaf {
            arrange(items, per_child);
        }
        let mut all = Rect::EMPTY;
        for items in items.chunks_mut(per_child) {
            let (bounds, child) = if is_leaf { items[0] } else { self.add_node(items) };
            self.nodes[number].push(bounds, child);
            all = all.union(&bounds);
        }
        (all, number as u32)
    }

    pub fn bounds(&self) -> Rect {
        let root = &self.nodes[0];
        (0..root.count.into()).fold(Rect::EMPTY, |all, at| all.union(&root.child_bounds(at)))
    }

    /// Whether `found` holds for a box that meets the window.
    #[inline(always)]
    pub fn any(&self, window: &Rect, mut found: impl FnMut(u32) -> bool) -> bool {
        self.any_under(0, &splat(window), &mut |leaf, at| found(leaf.children[at]))
    }

    fn any_under(
        &self,
        node: u32,
        window: &[f64x2; 4],
        found: &mut impl FnMut(&Node, usize) -> bool,
    ) -> bool {
        let node = &self.nodes[node as usize];
        places(node.meeting(window)).any(|at| match node.is_leaf {
            true => found(node, at),
            false => self.any_under(node.children[at], window, found),
        })
    }

    /// Fills the list with the boxes that meet the window; false if they are too many.
    pub fn shortlist(&self, window: &Rect, list: &mut Shortlist) -> bool {
        const MOST_NODES: usize = 12;
        list.0.clear();
        !self.any_under(0, &splat(window), &mut |leaf, at| {
            if list.0.last().is_none_or(|last| usize::from(last.count) == BRANCHES) {
                list.0.push(Node::EMPTY);
            }
            list.0
                .last_mut()
                .into_iter()
                .for_each(|it| it.push(leaf.child_bounds(at), leaf.children[at]));
            list.0.len() > MOST_NODES
        })
    }

    #[inline(always)]
    pub fn gather(&self, window: &Rect, found: &mut Vec<u32>) {
        self.any(window, |number| {
            found.push(number);
            false
        });
    }

    /// Offers the boxes within `reach` of `around`, roughly the nearest first. Each offer may
    /// answer with a shorter reach.
    #[inline(always)]
    pub fn offer_nearest(
        &self,
        metric: Metric,
        around: &Rect,
        mut reach: f64,
        mut offer: impl FnMut(u32) -> f64,
    ) {
        match metric {
            Metric::Plane => {
                let gap = |it: &Rect| Metric::Plane.gap(around, it);
                self.offer_under(0, &gap, &|_, _, _| false, &mut reach, &mut offer)
            }
            Metric::Sphere => {
                let is_beyond = |it: &Rect, rough: f64, reach: f64| {
                    rough >= sphere::FAR && sphere::far_gap(around, it) > reach
                };
                self.offer_under(
                    0,
                    &|it| sphere::rough_gap(around, it),
                    &is_beyond,
                    &mut reach,
                    &mut offer,
                )
            }
        }
    }

    /// `is_beyond` takes a closer look at a box whose `gap` is within reach.
    fn offer_under(
        &self,
        node: u32,
        gap: &impl Fn(&Rect) -> f64,
        is_beyond: &impl Fn(&Rect, f64, f64) -> bool,
        reach: &mut f64,
        offer: &mut impl FnMut(u32) -> f64,
    ) {
        let node = &self.nodes[node as usize];
        let gaps: [f64; BRANCHES] = std::array::from_fn(|at| gap(&node.child_bounds(at)));
        // Gaps sort as their bits do, and the lowest bits make room for the child's place.
        const PLACE: u64 = BRANCHES as u64 - 1;
        let mut keys: [u64; BRANCHES] = std::array::from_fn(|at| {
            if at < node.count.into() { gaps[at].to_bits() & !PLACE | at as u64 } else { u64::MAX }
        });
        while let Some(&least) = keys.iter().min().filter(|&&it| it & !PLACE <= reach.to_bits()) {
            let at = (least & PLACE) as usize;
            keys[at] = u64::MAX;
            if is_beyond(&node.child_bounds(at), gaps[at], *reach) {
                continue;
            }
            if node.is_leaf {
                *reach = offer(node.children[at]);
            } else {
                self.offer_under(node.children[at], gap, is_beyond, reach, offer);
            }
        }
    }
}

#[inline(always)]
fn splat(window: &Rect) -> [f64x2; 4] {
    <[f64; 4]>::from(*window).map(f64x2::splat)
}

/// Those of the bits that are set.
#[inline(always)]
fn places(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize % BRANCHES)?;
        bits &= bits - 1;
        Some(at)
    })
}

/// A few of a tree's boxes. Windows that lie close together share one search, and then scan these.
#[derive(Default)]
pub struct Shortlist(Vec<Node>);

impl Shortlist {
    #[inline(always)]
    pub fn gather(&self, window: &Rect, found: &mut Vec<u32>) {
        let window = splat(window);
        for node in &self.0 {
            places(node.meeting(&window)).for_each(|at| found.push(node.children[at]));
        }
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|node| &node.children[..node.count.into()]).copied()
    }
}

/// Orders the items so that each run of `group` of them lies close together.
fn arrange(items: &mut [(Rect, u32)], group: usize) {
    let groups = items.len().div_ceil(group);
    if groups < 2 {
        return;
    }
    /// So many show well enough which side is the longer.
    const SAMPLE: usize = 64;
    let sample = items.iter().step_by(items.len() / SAMPLE + 1);
    let spread = sample.fold(Rect::EMPTY, |all, (it, _)| all.union(&Rect::at(it.centre())));
    let middle = groups / 2 * group;
    if spread.width() >= spread.height() {
        items.select_nth_unstable_by(middle, |(a, _), (b, _)| {
            (a.x1 + a.x2).total_cmp(&(b.x1 + b.x2))
        });
    } else {
        items.select_nth_unstable_by(middle, |(a, _), (b, _)| {
            (a.y1 + a.y2).total_cmp(&(b.y1 + b.y2))
        });
    }
    let (low, high) = items.split_at_mut(middle);
    arrange(low, group);
    arrange(high, group);
}
