//! What a filter means for the records of one source: the test, the CRS that it is made in, and the
//! files that may pass.
//!
//! A filter in another CRS is tested in degrees: its own, or else the source's. Every projection leads
//! there, whereas a window need not have a shape in the source's CRS.

use std::sync::Arc;

use gridwright_catalog::split::Split;
use gridwright_crs::Crs;
use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_crs::unit::Unit;
use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::{DEGREES, with_whole_poles};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use super::filter::Search;
use super::searched::Searched;
use super::target::Target;
use super::task::RecordTest;
use crate::matching::Matching;
use crate::measure::{Distance, Measure, check_index_measurable, check_may_meet, check_measurable};

pub(crate) struct FilterTest {
    pub test: RecordTest,
    pub matching: Matching,
    pub files: Vec<(Rect, Split)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Filtering<'a> {
    pub searched: Searched<'a>,
    pub search: &'a Search,
}

const FILTER: &str = "the filter";

impl Filtering<'_> {
    pub fn all(self, test: RecordTest) -> Result<FilterTest> {
        Ok(FilterTest {
            test,
            matching: Matching::default(),
            files: self.searched.files_meeting(None)?,
        })
    }

    fn allows_ballpark(self) -> bool {
        self.search.target.allows_ballpark
    }

    /// That of the source, if the filter's is `named` and is another.
    fn other_source_crs(self, named: Option<&Crs>) -> Result<Option<Crs>> {
        let Some(named) = named.filter(|it| !it.is_unknown()) else { return Ok(None) };
        match self.searched.crs()? {
            own if own.is_unknown() && self.search.filter_crs.as_ref() == Some(named) => {
                let problem = message![
                    "its CRS is unknown, so ",
                    Setting::FilterCrs,
                    " has nothing to go to; name it with ",
                    Setting::Crs
                ];
                Err(Error::input(self.searched.name(), problem))
            }
            Crs::Unknown if named.is_projected() => {
                let extent = self.searched.extent_until(|it| !DEGREES.holds(it))?;
                check_may_meet(self.searched.name(), extent, named, Setting::Crs).map(|()| None)
            }
            own => Ok(Some(own).filter(|it| !it.is_unknown() && !it.is_same_as(named))),
        }
    }

    /// Refuses a filter that names no CRS, lies in `bounds` that fit degrees, and even with a
    /// `margin` of so many metres or units misses all of a projected source.
    fn check_is_not_in_degrees(self, bounds: &Rect, margin: f64) -> Result<()> {
        let meets = |extent: &Rect| extent.meets(&bounds.widened([margin; 2]));
        // An index's extent is at hand, and raw input's CRS is.
        let may_miss = match self.searched {
            Searched::Index(_) => self.searched.extent_until(meets)?.is_some_and(|it| !meets(&it)),
            Searched::Input(..) => true,
        };
        if self.search.filter_crs.is_some()
            || bounds.is_empty()
            || !DEGREES.holds(bounds)
            || !may_miss
        {
            return Ok(());
        }
        let crs = self.searched.crs()?;
        if crs.is_projected() && self.searched.extent_until(meets)?.is_some_and(|it| !meets(&it)) {
            let problem = format!(
                "it is in {crs}, and the filter, which looks like degrees, misses all of it. Name the filter's CRS, as in "
            );
            return Err(Error::input(
                self.searched.name(),
                message![problem, Setting::FilterCrs.to("EPSG:4326")],
            ));
        }
        Ok(())
    }

    pub fn window(self, window: Rect) -> Result<FilterTest> {
        let (named, Rect { x1, x2, .. }) = (self.search.filter_crs.as_ref(), window);
        let (source, crosses) = (self.other_source_crs(named)?, x1 > x2);
        let touches_pole =
            [window.y1, window.y2].iter().any(|y| (90.0..DEGREES.y2).contains(&y.abs()));
        let is_in_degrees = match named {
            Some(named) => named.is_in_degrees(),
            None => (crosses || touches_pole) && self.searched.crs()?.is_in_degrees(),
        };
        if crosses && !is_in_degrees {
            let remedy = message![
                "; if it is in degrees and crosses 180, name the CRS with ",
                Setting::Crs,
                " or ",
                Setting::FilterCrs
            ];
            return Err(Error::Usage(message![
                format!("the window {window} must have x1 <= x2"),
                remedy
            ]));
        }
        if let Some((named, source)) = named.zip(source) {
            let east = if crosses { x2 + 360.0 } else { x2 };
            let whole = if is_in_degrees {
                with_whole_poles(Rect { x2: east, ..window })
                    .intersection(&DEGREES.widened([180.0, 0.0]))
            } else {
                window
            };
            return self.in_degrees(Target::of_box(whole), named, &source);
        }
        self.check_is_not_in_degrees(&window, 0.0)?;
        let window = if is_in_degrees { with_whole_poles(window) } else { window };
        // Longitudes may also run from 0 to 360.
        let windows = match crosses {
            true => vec![Rect { x2: x2 + 360.0, ..window }, Rect { x1: x1 - 360.0, ..window }],
            false => vec![window],
        };
        let files = self.searched.files_meeting(Some(&windows))?;
        Ok(FilterTest { test: RecordTest::Windows(windows), matching: Matching::default(), files })
    }

    pub fn wkt(self, wkt: &str) -> Result<FilterTest> {
        let target = Target::of_wkt(wkt);
        let named =
            Some(target.crs()?).filter(|it| !it.is_unknown()).or(self.search.filter_crs.clone());
        if let Some((named, source)) = named.as_ref().zip(self.other_source_crs(named.as_ref())?) {
            return self.in_degrees(target, named, &source);
        }
        if named.is_none() {
            self.check_is_not_in_degrees(&target.load(self.searched.store())?.tree.bounds(), 0.0)?;
        }
        self.intersecting(target, Matching::default())
    }

    /// Its geometries go to the source's CRS as those of a join's right side do.
    pub fn file(self, path: &str) -> Result<FilterTest> {
        let mut target = Target::of_file(self.searched.store(), path)?;
        let named =
            Some(target.crs()?).filter(|it| !it.is_unknown()).or(self.search.filter_crs.clone());
        if let Some((named, source)) = named.as_ref().zip(self.other_source_crs(named.as_ref())?) {
            target.reprojection =
                Reprojection::between(path, named, &source, self.allows_ballpark())?;
        } else if named.is_none() && self.searched.crs()?.is_projected() {
            let extent =
                Some(target.load(self.searched.store())?.tree.bounds()).filter(|it| !it.is_empty());
            check_may_meet(path, extent, &self.searched.crs()?, Setting::FilterCrs)?;
        }
        self.intersecting(target, Matching::default())
    }

    fn matching_in(self, source: &Crs, degrees: &Crs) -> Result<Matching> {
        Reprojection::to_degrees(self.searched.name(), source, degrees, self.allows_ballpark())
            .map(Matching::new)
    }

    fn in_degrees(self, mut target: Target, named: &Crs, source: &Crs) -> Result<FilterTest> {
        let degrees = Some(named.clone())
            .filter(Crs::is_in_degrees)
            .or_else(|| source.in_degrees())
            .unwrap_or_else(|| source.clone());
        target.reprojection =
            Reprojection::to_degrees(FILTER, named, &degrees, self.allows_ballpark())?;
        target.repeats_westwards = degrees.is_in_degrees();
        target.repeats_eastwards = source.is_in_degrees()
            && match self.searched {
                Searched::Index(_) => {
                    self.searched.extent_until(|_| true)?.is_some_and(|it| it.x2 > 181.0)
                }
                Searched::Input(..) => true,
            };
        self.intersecting(target, self.matching_in(source, &degrees)?)
    }

    fn intersecting(self, target: Target, matching: Matching) -> Result<FilterTest> {
        let files = self.files_near(
            &matching,
            &target.load(self.searched.store())?.tree,
            Metric::Plane,
            0.0,
        )?;
        Ok(FilterTest { test: RecordTest::Intersects(Arc::new(target)), matching, files })
    }

    fn files_near(
        self,
        matching: &Matching,
        tree: &BoxTree,
        metric: Metric,
        distance: f64,
    ) -> Result<Vec<(Rect, Split)>> {
        match self.searched {
            Searched::Index(index) => matching.splits_near(index, tree, metric, distance),
            Searched::Input(..) if tree.bounds().is_empty() => Ok(Vec::new()),
            Searched::Input(..) if matching.is_reprojected() => self.searched.files_meeting(None),
            Searched::Input(..) => {
                self.searched.files_meeting(Some(&metric.windows(&tree.bounds(), distance)))
            }
        }
    }

    pub fn within(self, point: [f64; 2], distance: Distance) -> Result<FilterTest> {
        let (measure, limit) = distance.measured_in(|| self.searched.crs())?;
        let metres_of_unit = || {
            self.searched
                .crs()
                .map(|it| if let Some(Unit::Metres(it)) = it.unit() { it } else { 1.0 })
        };
        let margin =
            if measure.metric == Metric::Sphere { limit / metres_of_unit()? } else { limit };
        let (point, matching) = self.measuring_from(point, &measure, margin)?;
        let tree = BoxTree::new([Rect::at(point)].into_iter());
        let files = self.files_near(&matching, &tree, measure.metric, limit)?;
        Ok(FilterTest { test: RecordTest::Within(measure.metric, point, limit), matching, files })
    }

    /// The point in the CRS that distances are measured in, and how the records get there.
    pub fn measuring_from(
        self,
        point: [f64; 2],
        measure: &Measure,
        margin: f64,
    ) -> Result<([f64; 2], Matching)> {
        self.check_is_not_in_degrees(&Rect::at(point), margin)?;
        let named = self.search.filter_crs.as_ref();
        let (reprojection, matching) =
            match (&measure.degrees, named.zip(self.other_source_crs(named)?)) {
                (Some(degrees), _) => {
                    let source = self.searched.crs()?;
                    let own = Reprojection::to_degrees(
                        FILTER,
                        named.unwrap_or(&source),
                        degrees,
                        self.allows_ballpark(),
                    )?;
                    (own, self.matching_in(&source, degrees)?)
                }
                (None, Some((named, source))) => (
                    Reprojection::between(FILTER, named, &source, self.allows_ballpark())?,
                    Matching::default(),
                ),
                (None, None) => (None, Matching::default()),
            };
        let moved = reprojection
            .as_ref()
            .map(Transformer::new)
            .transpose()?
            .map_or(Ok(point), |mut it| it.point(point));
        let point = moved.map_err(Target::refusal)?;
        if let (Searched::Index(index), false) = (self.searched, matching.is_reprojected()) {
            check_index_measurable(index, measure.metric)?;
        }
        check_measurable(measure.metric, "the point to measure from", &Rect::at(point))?;
        Ok((point, matching))
    }
}
