//! Which records are refused.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Parsed;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;
use gridwright_runtime::units::{GIB, MIB};
use serde::{Deserialize, Serialize};

use crate::batch::SetAside;
use crate::doubts::Doubts;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RecordPolicy {
    pub skip_bad: bool,
    pub max_record: usize,
    /// Records that are not wholly in it are set aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid: Option<Rect>,
    #[serde(default)]
    pub doubts: Doubts,
}

/// What becomes of a record that is not refused.
#[derive(Debug, Clone, Copy)]
pub enum Placement {
    At(Rect),
    Aside(SetAside),
}

impl Default for RecordPolicy {
    fn default() -> Self {
        Self { max_record: 64 * MIB, ..Self::STORED }
    }
}

impl RecordPolicy {
    /// For what an index holds: it was admitted once, under whatever limit.
    pub const STORED: Self =
        Self { skip_bad: false, max_record: GIB, valid: None, doubts: Doubts::NONE };

    /// The box within which every record is admitted as it is. `None` for the whole plane.
    pub fn harmless_area(&self) -> Option<Rect> {
        self.valid.into_iter().chain(self.doubts.harmless_area()).reduce(|a, b| a.intersection(&b))
    }

    /// The record's box, or why it is no good.
    #[inline(always)]
    pub fn check(&self, parsed: Parsed) -> Parsed {
        match parsed? {
            Some(bounds) if self.valid.is_some_and(|it| !it.holds(&bounds)) => {
                Err(Malformed::OutsideValid)
            }
            Some(bounds) => self.doubts.check_degrees(&bounds).map(|()| Some(bounds)),
            None => Ok(None),
        }
    }

    #[inline(always)]
    pub fn admit(&self, parsed: Parsed) -> Result<Placement, Malformed> {
        match self.check(parsed) {
            Ok(Some(bounds)) => Ok(Placement::At(bounds)),
            Ok(None) => Ok(Placement::Aside(SetAside::NoGeometry)),
            Err(Malformed::OutsideValid) => Ok(Placement::Aside(SetAside::Malformed)),
            Err(cause) if self.skip_bad && cause.can_be_skipped() => {
                Ok(Placement::Aside(SetAside::Malformed))
            }
            Err(cause) => Err(cause),
        }
    }
}
