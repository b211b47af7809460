//! What a distance means for the coordinates at hand.

use std::str::FromStr;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_crs::Crs;
use gridwright_crs::unit::Unit;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;

/// A distance, of zero or more.
///
/// ```
/// use gridwright_core::Distance;
///
/// assert_eq!("1.5 km".parse(), Ok(Distance::Metres(1500.0)));
/// assert_eq!("0.01".parse(), Ok(Distance::Units(0.01)));
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Distance {
    /// In the plane, in the coordinates' own units.
    Units(f64),
    /// On the ground, along a great circle.
    Metres(f64),
    /// In the plane of a projected CRS, with that projection's distortion.
    MetresInPlane(f64),
}

impl FromStr for Distance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const UNITS: [(&str, f64); 3] = [("km", 1000.0), ("mi", 1609.344), ("m", 1.0)];
        let text = text.trim().to_ascii_lowercase();
        let with_unit =
            UNITS.iter().find_map(|(name, size)| Some((text.strip_suffix(name)?, *size)));
        let (number, size) = with_unit.unwrap_or((&text, 1.0));
        match number.trim().parse::<f64>().map(|number| number * size) {
            Ok(it @ 0.0..f64::INFINITY) if with_unit.is_some() => Ok(Self::Metres(it)),
            Ok(it @ 0.0..f64::INFINITY) => Ok(Self::Units(it)),
            _ => Err("expected zero or more, bare or with m, km or mi, such as 500m".into()),
        }
    }
}

/// Where distances are measured, if the user has said.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    /// The ground if the CRS is known, and otherwise the plane.
    Usual,
    Plane,
    Ground,
}

/// How distances are measured between the records of a CRS.
pub(crate) struct Measure {
    pub metric: Metric,
    /// The CRS that the records must be in for that, if it is known and the metric needs degrees.
    pub degrees: Option<Crs>,
}

impl Measure {
    pub const PLANE: Self = Self { metric: Metric::Plane, degrees: None };

    /// `crs` is asked only if it matters.
    pub fn on(surface: Surface, crs: impl FnOnce() -> Result<Crs>) -> Result<Self> {
        if surface == Surface::Plane {
            return Ok(Self::PLANE);
        }
        let crs = crs()?;
        match (crs.in_degrees().filter(|_| !crs.is_of_another_body()), surface) {
            (degrees @ Some(_), _) => Ok(Self { metric: Metric::Sphere, degrees }),
            (None, Surface::Ground) if crs.is_unknown() => {
                Ok(Self { metric: Metric::Sphere, degrees: None })
            }
            (None, _) if crs.is_unknown() => Ok(Self::PLANE),
            // The plan of a site is the ground itself.
            (None, _) if crs.unit() == Some(Unit::Metres(1.0)) && !crs.is_of_another_body() => {
                Ok(Self::PLANE)
            }
            (None, _) => Err(Error::Usage(message![
                "the CRS ",
                crs,
                " has no place on the Earth; ",
                use_plane()
            ])),
        }
    }
}

impl Distance {
    /// It gives the distance in the metric's own unit.
    pub(crate) fn measured_in(self, crs: impl FnOnce() -> Result<Crs>) -> Result<(Measure, f64)> {
        let (Self::Units(number) | Self::Metres(number) | Self::MetresInPlane(number)) = self;
        match self {
            _ if !(0.0..f64::INFINITY).contains(&number) => {
                Err(Error::usage(format!("a distance must be zero or more, and not {number}")))
            }
            Self::Units(units) => Ok((Measure::PLANE, units)),
            Self::Metres(metres) => Ok((Measure::on(Surface::Ground, crs)?, metres)),
            Self::MetresInPlane(metres) => match crs()?.unit() {
                Some(Unit::Metres(unit)) => Ok((Measure::PLANE, metres / unit)),
                _ => Err(Error::Usage(message![
                    "a distance with a unit needs a projected CRS under ",
                    Setting::Plane,
                    "; leave that out, or give a bare number"
                ])),
            },
        }
    }
}

fn use_plane() -> Message {
    message![
        "to measure in the coordinates' units, give a distance as a bare number, and pass ",
        Setting::Plane,
        " and not ",
        Setting::Sphere
    ]
}

pub(crate) fn checked_count(count: usize) -> Result<usize> {
    let problem = || Error::usage("ask for at least one nearest record");
    Some(count).filter(|&count| count > 0).ok_or_else(problem)
}

/// Refuses a record of the input called `name` that the metric cannot measure.
#[inline]
pub(crate) fn check_measurable(metric: Metric, name: &str, bounds: &Rect) -> Result<()> {
    match metric == Metric::Plane || DEGREES.holds(bounds) {
        true => Ok(()),
        false => Err(not_degrees(name, bounds)),
    }
}

fn not_degrees(name: &str, bounds: &Rect) -> Error {
    let place = bounds.as_point().map_or_else(|| bounds.to_string(), |[x, y]| format!("{x},{y}"));
    Error::input(
        name,
        message![
            place,
            " cannot be longitude and latitude. Name the true ",
            Setting::Crs,
            "; or ",
            use_plane()
        ],
    )
}

/// Refuses an input in an unknown CRS whose `extent` fits degrees, since the `other` is projected.
/// `setting` names its CRS.
pub(crate) fn check_may_meet(
    name: &str,
    extent: Option<Rect>,
    other: &Crs,
    setting: Setting,
) -> Result<()> {
    if extent.is_some_and(|it| DEGREES.holds(&it)) {
        let problem = format!(
            "its CRS is unknown and its coordinates fit degrees, but the other is in {other}. Name its own, as in "
        );
        return Err(Error::input(name, message![problem, setting.to("EPSG:4326")]));
    }
    Ok(())
}

/// An index is refused by its extent, since a search might never read the records beyond the globe.
pub(crate) fn check_index_measurable(index: &Snapshot, metric: Metric) -> Result<()> {
    /// SpatialHadoop's boxes may reach so far beyond their records.
    const MARGIN: f64 = 1.0;
    match extent_of(index) {
        Some(it) if metric == Metric::Sphere && !DEGREES.widened([MARGIN; 2]).holds(&it) => {
            Err(not_degrees(index.dir(), &it))
        }
        _ => Ok(()),
    }
}

pub(crate) fn extent_of(index: &Snapshot) -> Option<Rect> {
    Rect::around(index.files().iter().map(|file| file.region().closed()))
}
