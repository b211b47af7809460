//! A coarse map of where boxes lie. One look at it rules out most points that are in none of them.

use crate::rect::Rect;

const BITS: usize = u64::BITS as usize;
/// The map then still fits a core's cache.
const MOST_SQUARES: usize = 2048;

#[derive(Debug)]
pub struct Occupancy {
    extent: Rect,
    /// Along each side.
    squares: usize,
    scale: [f64; 2],
    words: Vec<u64>,
}

impl Occupancy {
    /// The most that it takes for each box.
    pub const BYTES_PER_BOX: usize = 32;

    /// `None` if the boxes are so large that it would take long, and tell little.
    pub fn new(extent: Rect, count: usize, boxes: impl Iterator<Item = Rect>) -> Option<Self> {
        let affordable = (count * Self::BYTES_PER_BOX * u8::BITS as usize).isqrt();
        let squares = (affordable / BITS * BITS).clamp(BITS, MOST_SQUARES);
        let scale = [extent.width(), extent.height()].map(|length| squares as f64 / length);
        let mut map = Self { extent, squares, scale, words: vec![0; squares * squares / BITS] };
        let mut work_left = 16 * (count + squares * squares / BITS);
        for bounds in boxes.filter(|bounds| !bounds.is_empty()) {
            let [[x1, y1], [x2, y2]] =
                [[bounds.x1, bounds.y1], [bounds.x2, bounds.y2]].map(|it| map.square(it));
            work_left = work_left.checked_sub((y2 - y1 + 1) * (x2 / BITS - x1 / BITS + 1))?;
            for row in map.words.chunks_mut(squares / BITS).take(y2 + 1).skip(y1) {
                for (word, first) in
                    row[x1 / BITS..=x2 / BITS].iter_mut().zip((x1 / BITS * BITS..).step_by(BITS))
                {
                    *word |= u64::MAX << x1.saturating_sub(first)
                        & u64::MAX >> (first + BITS - 1).saturating_sub(x2);
                }
            }
        }
        scale.iter().all(|it| it.is_normal()).then_some(map)
    }

    /// Rounding keeps the order, so a point in a box is in one of that box's squares.
    #[inline(always)]
    fn square(&self, [x, y]: [f64; 2]) -> [usize; 2] {
        let steps = [(x - self.extent.x1) * self.scale[0], (y - self.extent.y1) * self.scale[1]];
        steps.map(|it| (it as u32 as usize).min(self.squares - 1))
    }

    #[inline(always)]
    pub fn may_hold(&self, point: [f64; 2]) -> bool {
        let [x, y] = self.square(point);
        self.words[(y * self.squares + x) / BITS] >> (x % BITS) & 1 == 1
    }
}
