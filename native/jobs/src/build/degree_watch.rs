//! Counts a mapper's records that cannot be longitude and latitude, and finds the first of them.

use gridwright_catalog::commit::degrees::{DegreeCheck, DegreeTally};
use gridwright_catalog::split::Split;
use gridwright_crs::Crs;
use gridwright_crs::unit::Unit;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::EachRecord;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;

use crate::sample::Sample;
use crate::writer::options::RecordSettings;

/// Longitudes may run from 0 to 360, and rounding may carry a pole a little further.
const USUAL: Rect = Rect::new(-360.001, -90.001, 360.001, 90.001);
const SWAPPED: Rect = Rect::new(-90.001, -180.001, 90.001, 180.001);
const NEAR: Rect = Rect::new(-720.0, -180.001, 720.0, 180.001);

/// `None` if the user has settled the matter, or the data is plainly projected.
pub(crate) fn degree_check(
    schema: &Schema,
    settings: &RecordSettings,
    sample: &Sample,
) -> Option<DegreeCheck> {
    let is_declared = match schema.known_crs().unit() {
        _ if settings.policy.valid.is_some() || settings.columns.crs == Some(Crs::Unknown) => {
            return None;
        }
        Some(Unit::Degree) => true,
        Some(_) => return None,
        None => false,
    };
    let near = sample.points.iter().filter(|point| NEAR.holds(&Rect::at(point.at))).count();
    let swapping_flags = schema.as_layout().swapping_flags();
    (is_declared || 2 * near >= sample.points.len())
        .then_some(DegreeCheck { is_declared, swapping_flags })
}

pub(crate) struct DegreeWatch {
    tally: DegreeTally,
    /// The one being read, until a record is outside.
    split: Option<Split>,
}

impl DegreeWatch {
    pub fn new(check: DegreeCheck) -> Self {
        Self { tally: DegreeTally { check, ..DegreeTally::default() }, split: None }
    }

    pub fn begin(&mut self, split: Split) {
        if self.tally.outside == 0 {
            self.split = Some(split);
        }
    }

    pub fn count(&mut self, boxes: &[Rect]) {
        // Four at a time, so that each comparison need not wait for the last.
        let (fours, rest) = boxes.as_chunks();
        let around_four = |[a, b, c, d]: &[Rect; 4]| a.union(b).union(&c.union(d));
        let Some(all) = Rect::around(fours.iter().map(around_four).chain(rest.iter().copied()))
        else {
            return;
        };
        self.tally.records += boxes.len() as u64;
        self.tally.rules_out_swap |= !SWAPPED.holds(&all);
        if !USUAL.holds(&all) {
            let outside = |range: Rect| boxes.iter().filter(|it| !range.holds(it)).count() as u64;
            self.tally.outside += outside(USUAL);
            self.tally.far_outside += outside(NEAR);
        }
    }

    /// A batch does not know its lines, so the split is read again, up to the record.
    pub fn finish(mut self, store: &Store, options: ReadOptions) -> Result<DegreeTally> {
        let Some(split) = self.split.filter(|_| self.tally.outside > 0) else {
            return Ok(self.tally);
        };
        let policy = RecordPolicy { valid: Some(USUAL), refuses_invalid: true, ..options.policy };
        let mut source =
            split.open(store, ReadOptions { policy, form: RecordForm::Geometry, ..options })?;
        loop {
            match source.read(&mut EachRecord(|_: &[u8]| Ok(()))) {
                Ok(Some(_)) => {}
                Err(Error::Record { place, cause: Malformed::OutsideValid, .. }) => {
                    self.tally.first = Some((split.file.path, split.file.start, place.to_string()));
                    return Ok(self.tally);
                }
                ended => return ended.map(|_| self.tally),
            }
        }
    }
}
