//! The options that say which records a query wants.

use clap::Args;
use gridwright_crs::Crs;
use gridwright_geometry::outline::Kind;
use gridwright_geometry::rect::Rect;
use gridwright_jobs::join::condition::Condition;
use gridwright_jobs::query::filter::{Query, Search};

use crate::crs_options::ReprojectionOptions;
use crate::join_options::MeasureOptions;

#[derive(Debug, Args)]
#[command(about = None, long_about = None, group = clap::ArgGroup::new("filter"))]
#[command(mut_arg("distance", |it| it.requires("near")), mut_arg("nearest", |it| it.requires("near")))]
pub struct FilterOptions {
    /// A window; its edges belong to it, and in degrees X1 > X2 crosses 180 [default: every record, even those with no geometry]
    #[arg(
        long,
        value_name = "X1,Y1,X2,Y2",
        group = "filter",
        conflicts_with = "measure",
        value_parser = parse_window,
        allow_hyphen_values = true
    )]
    rect: Option<Rect>,
    /// A geometry, as WKT or hexadecimal WKB; or a file or index of them
    #[arg(long, value_name = "WKT|FILE", group = "filter", conflicts_with = "measure")]
    intersects: Option<String>,
    /// A point, for --distance or --nearest; x is the longitude
    #[arg(long, value_name = "X,Y", group = "filter", requires = "measure", value_parser = parse_point, allow_hyphen_values = true)]
    near: Option<[f64; 2]>,
    #[command(flatten)]
    measure: MeasureOptions,
    /// Compare the records' boxes, and not their geometries
    #[arg(long)]
    boxes: bool,
    /// The CRS of --rect, --near or --intersects [default: the source's]
    #[arg(long, value_name = "CRS", requires = "filter")]
    filter_crs: Option<Crs>,
    #[command(flatten)]
    reprojection: ReprojectionOptions,
}

impl FilterOptions {
    /// `all` is the search for when there is no filter.
    pub fn search(&self, all: Search) -> Search {
        let search = match (&self.intersects, self.near.zip(self.measure.condition())) {
            (Some(text), _) if looks_like_wkt(text) || looks_like_wkb(text) => {
                Search::intersecting_wkt(text)
            }
            (Some(path), _) => Search::intersecting_file(path),
            (_, Some(([x, y], Condition::Distance(distance)))) => Search::within(x, y, distance),
            (_, Some(([x, y], Condition::Nearest(count)))) => Search::nearest(x, y, count),
            (_, Some(([x, y], Condition::NearestInPlane(it)))) => {
                Search::nearest_in_plane(x, y, it)
            }
            (_, Some(([x, y], Condition::NearestOnSphere(it)))) => {
                Search::nearest_on_sphere(x, y, it)
            }
            _ => self.rect.map_or(all, |it| Query::window(it).into()),
        };
        let search = self.filter_crs.iter().cloned().fold(search, Search::filter_crs);
        let search = self.reprojection.to_crs.iter().cloned().fold(search, Search::to_crs);
        search.by_boxes(self.boxes).allow_ballpark(self.reprojection.allow_ballpark)
    }
}

/// Even if it is wrong, so that it gets the message for WKT. `polygon (1).csv` is a file.
fn looks_like_wkt(text: &str) -> bool {
    let text = text.trim().to_ascii_uppercase();
    let has_extension =
        text.rsplit_once('.').is_some_and(|(_, it)| it.starts_with(char::is_alphabetic));
    let has_body = |kind: &Kind| {
        let rest = text.strip_prefix(&kind.name().to_ascii_uppercase());
        let body = rest.map(|rest| rest.trim_start_matches([' ', 'Z', 'M']));
        body.is_some_and(|body| body.starts_with('(') || body == "EMPTY")
    };
    text.starts_with("SRID=") || !has_extension && Kind::TYPES.iter().any(has_body)
}

/// WKB in hexadecimal has at least 18 digits, and starts with its byte order.
fn looks_like_wkb(text: &str) -> bool {
    let starts_right = text.starts_with("00") || text.starts_with("01");
    text.len() >= 18 && starts_right && text.bytes().all(|it| it.is_ascii_hexdigit())
}

fn parse_point(text: &str) -> Result<[f64; 2], String> {
    let finite = |number: &str| number.trim().parse().ok().filter(|it: &f64| it.is_finite());
    let point = text.split_once(',').and_then(|(x, y)| Some([finite(x)?, finite(y)?]));
    point.ok_or_else(|| "expected two finite numbers, X,Y".into())
}

fn parse_window(text: &str) -> Result<Rect, String> {
    Some(Rect::of_edges(text)?)
        .filter(|it| it.y1 <= it.y2)
        .ok_or_else(|| format!("{text:?} must have Y1 <= Y2"))
}
