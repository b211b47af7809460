//! Which records are refused.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Parsed;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;
use gridwright_runtime::units::{GIB, MIB};
use serde::{Deserialize, Serialize};

use crate::batch::SetAside;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RecordPolicy {
    pub skip_bad: bool,
    pub max_record: usize,
    /// Records that are not wholly in it are set aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid: Option<Rect>,
    /// Whether they are errors instead, which say where they are.
    #[serde(skip)]
    pub refuses_invalid: bool,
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
        Self { skip_bad: false, max_record: GIB, valid: None, refuses_invalid: false };

    #[inline(always)]
    pub fn admit(&self, parsed: Parsed) -> Result<Placement, Malformed> {
        match parsed {
            Ok(Some(bounds)) if self.valid.as_ref().is_some_and(|it| !it.holds(&bounds)) => {
                let aside = Placement::Aside(SetAside::Malformed);
                if self.refuses_invalid { Err(Malformed::OutsideValid) } else { Ok(aside) }
            }
            Ok(Some(bounds)) => Ok(Placement::At(bounds)),
            Ok(None) => Ok(Placement::Aside(SetAside::NoGeometry)),
            Err(cause) if self.skip_bad && cause.can_be_skipped() => {
                Ok(Placement::Aside(SetAside::Malformed))
            }
            Err(cause) => Err(cause),
        }
    }
}
