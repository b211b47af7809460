//! What makes a record of an input doubtful, though it parses. The start of the input decides these.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use serde::{Deserialize, Serialize};

/// Where degrees lie if their latitudes are taken for x.
pub const SWAPPED_DEGREES: Rect = Rect::new(-90.001, -180.001, 90.001, 180.001);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Doubts {
    /// Whether the CRS or the columns' names say degrees.
    pub expects_degrees: bool,
    /// The columns of x and y, if their order was guessed.
    pub guessed_order: Option<[usize; 2]>,
    /// Whether nothing has shown what a comma before three digits means.
    pub has_unsettled_commas: bool,
    /// A row of totals lies further from the origin than this.
    pub totals_beyond: Option<f64>,
}

impl Doubts {
    pub const NONE: Self = Self {
        expects_degrees: false,
        guessed_order: None,
        has_unsettled_commas: false,
        totals_beyond: None,
    };

    /// The box within which no record is doubtful. `None` for the whole plane.
    pub fn harmless_area(&self) -> Option<Rect> {
        let below_totals = self.totals_beyond.map(|it| Rect::new(-it, -it, it, it));
        let degrees = self.expects_degrees.then_some(DEGREES);
        below_totals.into_iter().chain(degrees).reduce(|a, b| a.intersection(&b))
    }

    #[inline(always)]
    pub fn check_degrees(&self, bounds: &Rect) -> Result<(), Malformed> {
        match self.guessed_order {
            _ if !self.expects_degrees || DEGREES.holds(bounds) => Ok(()),
            Some(columns) if SWAPPED_DEGREES.holds(bounds) => {
                Err(Malformed::LatitudeFirst(columns))
            }
            _ => Err(Malformed::BeyondDegrees),
        }
    }
}

impl Default for Doubts {
    fn default() -> Self {
        Self::NONE
    }
}
