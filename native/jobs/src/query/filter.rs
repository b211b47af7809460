//! Which records a query wants.

use gridwright_crs::Crs;
use gridwright_crs::reprojection::TargetCrs;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::{Error, Result};

use crate::measure::{Distance, Surface};

/// Which records are wanted: all, or those in a window. A [`Search`] can ask for more.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Query {
    window: Option<Rect>,
    by_boxes: bool,
    #[serde(skip)]
    threads: Option<usize>,
}

impl Query {
    /// Every record in a cell.
    pub fn all() -> Self {
        Self::default()
    }

    /// The records whose geometry meets a closed window. In degrees, one with x1 > x2 crosses 180.
    pub fn window(window: Rect) -> Self {
        Self { window: Some(window), ..Self::default() }
    }

    /// Compares the records' boxes only.
    pub fn by_boxes(self, by_boxes: bool) -> Self {
        Self { by_boxes, ..self }
    }

    /// Reads with so many threads, and not one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }
}

/// Which records are wanted, by a geometry, a distance or their rank.
///
/// ```
/// use gridwright_core::{Distance, Index, IndexOptions, Progress, Search, Store, index};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = |name: &str| scratch.path().join(name).display().to_string();
/// # std::fs::write(path("towns.csv"), "name,lon,lat\nUlm,9.99,48.4\nOslo,10.75,59.91\n").unwrap();
/// # let store = Store::local();
/// # index(&store, &[path("towns.csv")], &path("towns"), &IndexOptions::default(), &Progress::new())?;
/// let towns = Index::open(&store, &path("towns"))?;
/// let near_munich = Search::within(11.58, 48.14, Distance::Metres(150_000.0));
/// assert_eq!(towns.count_matches(&near_munich)?, 1);
///
/// towns.search(&Search::nearest_on_sphere(5.32, 60.39, 1), |lines| {
///     assert_eq!(lines, b"Oslo,10.75,59.91\n");
///     Ok(())
/// })?;
/// # Ok::<(), gridwright_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Search {
    #[doc(hidden)]
    pub filter: Filter,
    #[doc(hidden)]
    pub by_boxes: bool,
    #[doc(hidden)]
    pub threads: Option<usize>,
    pub(crate) filter_crs: Option<Crs>,
    pub(crate) target: TargetCrs,
    pub(crate) skips_bad: bool,
}

#[derive(Debug, Clone)]
pub enum Filter {
    /// Every record that is well formed, even if it has no geometry.
    Everything,
    InCells,
    Window(Rect),
    Wkt(String),
    File(String),
    Within([f64; 2], Distance),
    Nearest {
        point: [f64; 2],
        count: usize,
        surface: Surface,
    },
}

impl From<Query> for Search {
    fn from(Query { window, by_boxes, threads }: Query) -> Self {
        Self { by_boxes, threads, ..Self::new(window.map_or(Filter::InCells, Filter::Window)) }
    }
}

impl Search {
    fn new(filter: Filter) -> Self {
        Self {
            filter,
            by_boxes: false,
            threads: None,
            filter_crs: None,
            target: TargetCrs::default(),
            skips_bad: false,
        }
    }

    /// Every record that is well formed, even if it has no geometry.
    pub fn everything() -> Self {
        Self::new(Filter::Everything)
    }

    /// The records that share a point with a geometry.
    pub fn intersecting_wkt(wkt: &str) -> Self {
        Self::new(Filter::Wkt(wkt.into()))
    }

    /// The records that share a point with any geometry of an input or an index, which must fit in memory.
    pub fn intersecting_file(path: &str) -> Self {
        Self::new(Filter::File(path.into()))
    }

    /// The records that come at least so close to a point.
    pub fn within(x: f64, y: f64, distance: Distance) -> Self {
        Self::new(Filter::Within([x, y], distance))
    }

    /// So many records, nearest first: on the ground if the CRS is known, and otherwise in the plane.
    pub fn nearest(x: f64, y: f64, count: usize) -> Self {
        Self::new(Filter::Nearest { point: [x, y], count, surface: Surface::Usual })
    }

    /// So many records, nearest first, by distance in the plane.
    pub fn nearest_in_plane(x: f64, y: f64, count: usize) -> Self {
        Self::new(Filter::Nearest { point: [x, y], count, surface: Surface::Plane })
    }

    /// So many records, nearest first, by great-circle distance.
    pub fn nearest_on_sphere(longitude: f64, latitude: f64, count: usize) -> Self {
        Self::new(Filter::Nearest { point: [longitude, latitude], count, surface: Surface::Ground })
    }

    /// The window, the point or the geometry is in this CRS, and not in that of the records.
    pub fn filter_crs(self, crs: Crs) -> Self {
        Self { filter_crs: Some(crs), ..self }
    }

    /// Gives the matches in this CRS.
    pub fn to_crs(self, crs: Crs) -> Self {
        Self { target: TargetCrs { crs: Some(crs), ..self.target }, ..self }
    }

    /// Accepts a transformation that ignores a difference of datums.
    pub fn allow_ballpark(self, allows_ballpark: bool) -> Self {
        Self { target: TargetCrs { allows_ballpark, ..self.target }, ..self }
    }

    /// Takes each record for its box.
    pub fn by_boxes(self, by_boxes: bool) -> Self {
        Self { by_boxes, ..self }
    }

    /// Reads with so many threads, and not one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The input that holds its geometries, if one does.
    #[doc(hidden)]
    pub fn file(&self) -> Option<&str> {
        if let Filter::File(path) = &self.filter { Some(path) } else { None }
    }

    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        match self.filter {
            Filter::Window(it)
                if it.y1 > it.y2 || <[f64; 4]>::from(it).iter().any(|it| it.is_nan()) =>
            {
                Err(Error::usage(format!("the window {it} must be four numbers, with y1 <= y2")))
            }
            Filter::Within([x, y], _) | Filter::Nearest { point: [x, y], .. }
                if !Rect::point(x, y).is_usable() =>
            {
                Err(Error::usage(format!("the point {x},{y} is not finite")))
            }
            _ => Ok(()),
        }
    }
}
