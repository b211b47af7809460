//! The CRS that both sides of a join are tested in: the left one, or its degrees for distances on the ground.

use gridwright_crs::reprojection::Reprojection;
use gridwright_geometry::sphere::DEGREES;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::setting::Setting;
use gridwright_runtime::side::Side;

use super::condition::Predicate;
use super::settings::Join;
use crate::dataset::Dataset;
use crate::matching::Matching;
use crate::measure::{check_index_measurable, check_may_meet};

/// The test, and how each side's records get to its CRS. A side whose own is unknown is taken to be
/// in the other's.
pub(crate) fn settle(join: &Join, sides: [&Dataset; 2]) -> Result<(Predicate, [Matching; 2])> {
    let mut all = sides.map(|it| it.schema.known_crs());
    for side in Side::BOTH {
        let (data, other) = (sides[side], all[side.other()].clone());
        if all[side].is_unknown() {
            if other.is_projected() {
                let extent = data.extent_until(&join.store, |it| !DEGREES.holds(it));
                extent
                    .and_then(|it| check_may_meet(&data.name, it, &other, Setting::Crs))
                    .map_err(|it| it.on_side(side))?;
            }
            all[side] = other;
        }
    }
    let (test, degrees) = join.condition.in_crs(&all[Side::Left])?;
    let matching = |side: Side| {
        let (data, allows_ballpark) = (sides[side], join.target.allows_ballpark);
        let reprojection = match &degrees {
            Some(degrees) => {
                Reprojection::to_degrees(&data.name, &all[side], degrees, allows_ballpark)?
            }
            None => {
                Reprojection::between(&data.name, &all[side], &all[Side::Left], allows_ballpark)?
            }
        };
        if let Some(index) = data.index.as_ref().filter(|_| reprojection.is_none()) {
            check_index_measurable(index, test.reach().0)?;
        }
        Ok(Matching::new(reprojection))
    };
    let [left, right] = Side::BOTH.map(|side| matching(side).map_err(|it: Error| it.on_side(side)));
    Ok((test, [left?, right?]))
}
