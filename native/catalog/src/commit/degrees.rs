//! Warns of coordinates that are legal, but that look like degrees gone wrong.

use serde::{Deserialize, Serialize};

/// What a plan knows of coordinates that may be longitude and latitude.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DegreeCheck {
    /// Whether the CRS or the columns' names say that they are.
    pub is_declared: bool,
    /// The options that exchange x and y, if any do.
    pub swapping_flags: Option<String>,
}

/// What one mapper has seen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DegreeTally {
    pub check: DegreeCheck,
    pub records: u64,
    pub outside: u64,
    /// Those that are so far outside that they cannot be the edge of planar data.
    pub far_outside: u64,
    /// Whether some record would be outside if x and y were exchanged.
    pub rules_out_swap: bool,
    /// The path and offset of the first split with such a record, and that record's place.
    pub first: Option<(String, u64, String)>,
}

impl DegreeTally {
    fn plus(self, other: Self) -> Self {
        Self {
            check: self.check,
            records: self.records.saturating_add(other.records),
            outside: self.outside.saturating_add(other.outside),
            far_outside: self.far_outside.saturating_add(other.far_outside),
            rules_out_swap: self.rules_out_swap || other.rules_out_swap,
            first: self.first.into_iter().chain(other.first).min(),
        }
    }

    fn warning(&self) -> Option<String> {
        /// One in so many is a few.
        const FEW: u64 = 20;
        let Self { check, records, outside, .. } = self;
        let is_minority = *outside < records.div_ceil(2);
        let are_strays = *outside <= (records / FEW).max(1) && self.far_outside > outside / 2;
        let may_be_swapped = !(self.rules_out_swap || check.is_declared && is_minority);
        if *outside == 0 || !(check.is_declared || may_be_swapped || is_minority && are_strays) {
            return None;
        }
        let swap = match &check.swapping_flags {
            Some(flags) => format!("If x and y are swapped, pass {flags}. "),
            None => "The input may have its latitudes first, and must then be rewritten. ".into(),
        };
        let advice = [
            (may_be_swapped, &*swap),
            (is_minority, "To set such records aside, pass --valid=-180,-90,180,90. "),
            (true, "If the coordinates are not degrees, name their --crs, or pass --crs unknown"),
        ];
        let advice: String = advice.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        let first =
            self.first.as_ref().map_or(String::new(), |it| format!("; the first is at {}", it.2));
        let problem = match may_be_swapped {
            true => "y is beyond 90, where x never is,",
            false => "the coordinates are outside the range of longitude and latitude",
        };
        Some(format!("{problem} in {outside} of {records} records{first}. {advice}"))
    }
}

pub(crate) fn warn<'a>(tallies: impl Iterator<Item = &'a DegreeTally>) {
    if let Some(warning) = tallies.cloned().reduce(DegreeTally::plus).and_then(|it| it.warning()) {
        log::warn!("{warning}");
    }
}
