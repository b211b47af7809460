//! Stops a run whose two columns of numbers may be latitude and longitude, in that order. Only all
//! the records together show that, since any one of them can rule it out.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_records::doubts::SWAPPED_DEGREES;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_text::input::UnnamedPoint;
use serde::{Deserialize, Serialize};

/// What one reader has seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OrderTally {
    pub point: UnnamedPoint,
    /// Whether some record cannot be degrees in the other order.
    pub rules_out_swap: bool,
    /// Whether some record cannot be degrees as it was read.
    pub needs_swap: bool,
    /// The first such record: its split's path and offset, its place, and its start.
    pub first: Option<(String, u64, Place, String)>,
}

impl OrderTally {
    pub fn new(point: UnnamedPoint) -> Self {
        Self { point, rules_out_swap: false, needs_swap: false, first: None }
    }

    pub fn add(&mut self, boxes: &[Rect]) {
        if let Some(all) =
            (!self.rules_out_swap).then(|| Rect::around(boxes.iter().copied())).flatten()
        {
            self.rules_out_swap |= !SWAPPED_DEGREES.holds(&all);
            self.needs_swap |= !DEGREES.holds(&all);
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            point: self.point,
            rules_out_swap: self.rules_out_swap || other.rules_out_swap,
            needs_swap: self.needs_swap || other.needs_swap,
            first: self
                .first
                .into_iter()
                .chain(other.first)
                .min_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1))),
        }
    }
}

pub fn check(tallies: impl Iterator<Item = OrderTally>) -> Result<()> {
    let Some(OrderTally { point, rules_out_swap: false, needs_swap, first }) =
        tallies.reduce(OrderTally::plus)
    else {
        return Ok(());
    };
    let cause = match needs_swap {
        true => Malformed::LatitudeFirst(point.columns),
        false if point.is_in_middle => Malformed::EitherOrder(point.columns),
        false => return Ok(()),
    };
    let (name, line, start) = point.first_record;
    let (place, excerpt) = first.map_or((Place::Line(name, line), start), |it| (it.2, it.3));
    Err(Error::Record { place, cause, excerpt, side: None })
}
