//! The two inputs of a join.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// One of the two inputs of a join.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    pub fn name(self) -> &'static str {
        ["left", "right"][self]
    }

    /// As left and right.
    #[inline(always)]
    pub fn in_order<T>(self, own: T, other: T) -> (T, T) {
        if self == Self::Left { (own, other) } else { (other, own) }
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}
