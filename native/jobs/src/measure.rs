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
    /// Along a great circle between longitudes and latitudes, or in the plane of a projected CRS.
    Metres(f64),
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

impl Distance {
    pub(crate) fn measured_in(self, crs: &Crs) -> Result<(Metric, f64)> {
        let (Self::Units(number) | Self::Metres(number)) = self;
        match (self, crs.unit()) {
            _ if !(0.0..f64::INFINITY).contains(&number) => {
                Err(Error::usage(format!("a distance must be zero or more, and not {number}")))
            }
            (Self::Units(units), _) => Ok((Metric::Plane, units)),
            (Self::Metres(metres), Some(Unit::Metres(unit))) => Ok((Metric::Plane, metres / unit)),
            (Self::Metres(metres), _) => Ok((metric_for(true, crs)?, metres)),
        }
    }
}

fn use_units() -> Message {
    message![
        "give the distance as a bare number in the coordinates' units, and leave out ",
        Setting::Sphere
    ]
}

pub(crate) fn metric_for(is_on_sphere: bool, crs: &Crs) -> Result<Metric> {
    match crs.unit() {
        _ if !is_on_sphere => Ok(Metric::Plane),
        None | Some(Unit::Degree) => Ok(Metric::Sphere),
        Some(_) => {
            Err(Error::Usage(message!["the CRS ", crs, " is not in degrees; ", use_units()]))
        }
    }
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
    Error::input(name, message![place, " cannot be longitude and latitude; ", use_units()])
}

/// The CRS of two inputs, if either knows it.
pub(crate) fn common_crs([(name, crs), (other_name, other)]: [(&str, &Crs); 2]) -> Result<Crs> {
    if !crs.is_unknown() && !other.is_unknown() && !crs.is_same_as(other) {
        let remedy = "gridwright does not reproject; if both mean the same, say so with ";
        let problem = message![
            format!("its CRS is {other}, and that of {name} is {crs}. "),
            remedy,
            Setting::Crs
        ];
        return Err(Error::input(other_name, problem));
    }
    Ok(if crs.is_unknown() { other } else { crs }.clone())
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
