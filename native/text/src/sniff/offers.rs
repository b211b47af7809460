//! The options that a message offers when the columns are in doubt, the likeliest first.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;

use super::content::{self, Number, Row};
use crate::layout::columns::Columns;

pub(crate) const MOST_OFFERS: usize = 12;

pub(crate) fn ambiguous(offers: impl IntoIterator<Item = Message>) -> Message {
    let problem = "it is ambiguous which columns hold the geometry. Say which; the candidates are:";
    Message::join([problem.into()].into_iter().chain(offers), "\n  ")
}

/// The fields count in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likelihood {
    is_pair: bool,
    has_fractions: bool,
    /// Fractions are likelier as degrees, and whole numbers as metres.
    has_usual_range: bool,
    is_box: bool,
    fraction_digits: u8,
}

fn swapped(columns: Columns) -> Option<Columns> {
    match columns {
        Columns::Point([x, y]) => Some(Columns::Point([y, x])),
        Columns::Box([x1, y1, x2, y2]) => Some(Columns::Box([y1, x1, y2, x2])),
        Columns::LatLon(column) => Some(Columns::LonLat(column)),
        Columns::LonLat(column) => Some(Columns::LatLon(column)),
        _ => None,
    }
}

/// A few rows may be wrong.
fn mostly(values: &[Vec<Number>], holds: impl Fn(&[Number]) -> bool) -> bool {
    10 * values.iter().filter(|numbers| holds(numbers)).count() >= 9 * values.len()
}

/// The readings of some columns, in each order of the axes that their values allow.
fn readings(rows: &[Row], columns: Columns) -> Vec<(Likelihood, Columns)> {
    let values = |it: &Columns| -> Vec<_> {
        rows.iter().filter_map(|row| content::coordinates(row, it)).collect()
    };
    let are_degrees = |columns: &Columns| {
        mostly(&values(columns), |it| {
            it.chunks(2).all(|it| DEGREES.holds(&Rect::point(it[0].value, it[1].value)))
        })
    };
    let (own, mut orders) =
        (values(&columns), Vec::from_iter([columns].into_iter().chain(swapped(columns))));
    let is_in_degrees = orders.iter().any(are_degrees);
    orders.retain(|order| !is_in_degrees || are_degrees(order));
    let is_box = matches!(columns, Columns::Box(_));
    if is_box && !mostly(&own, |it| it[0].value <= it[2].value && it[1].value <= it[3].value) {
        return Vec::new();
    }
    let most_digits =
        |axis: usize| own.iter().map(|it| it[axis].fraction_digits).max().unwrap_or(0);
    let fraction_digits = (0..own.first().map_or(0, Vec::len)).map(most_digits).min().unwrap_or(0);
    let has_fractions = fraction_digits > 0;
    let likelihood = || Likelihood {
        is_pair: !columns.is_plain(),
        has_fractions,
        has_usual_range: has_fractions == is_in_degrees,
        is_box,
        fraction_digits,
    };
    orders.into_iter().map(|order| (likelihood(), order)).collect()
}

pub(crate) fn ranked(rows: &[Row]) -> Vec<Columns> {
    /// Columns with fractions pair up even if others stand between them, if there are few.
    const MOST_APART: usize = 6;
    let has_fractions = |&at: &usize| {
        rows.iter().any(|row| {
            row.get(at).and_then(|it| it.as_number()).is_some_and(|it| it.fraction_digits > 0)
        })
    };
    let fractional: Vec<usize> =
        (0..content::width(rows)).filter(has_fractions).take(MOST_APART).collect();
    let apart = fractional.iter().flat_map(|&x| {
        fractional.iter().filter(move |&&y| y > x + 1).map(move |&y| Columns::Point([x, y]))
    });
    let apart = apart.filter(|it| content::is_usual(rows, it, content::could_be_coordinates));
    let mut all: Vec<_> =
        content::number_columns(rows).chain(apart).flat_map(|it| readings(rows, it)).collect();
    all.sort_by(|a, b| b.0.cmp(&a.0));
    all.into_iter().take(MOST_OFFERS).map(|(_, columns)| columns).collect()
}

impl Columns {
    /// The settings that choose them.
    pub fn settings(&self, name: impl Fn(usize) -> String) -> Message {
        match *self {
            Self::Point([x, y]) => message![Setting::X.to(name(x)), " ", Setting::Y.to(name(y))],
            Self::Box(edges) => Setting::Box.to(edges.map(name).join(",")).into(),
            Self::LatLon(column) => Setting::LatLon.to(name(column)).into(),
            Self::LonLat(column) => Setting::LonLat.to(name(column)).into(),
            Self::Geometry(column) => Setting::Geometry.to(name(column)).into(),
            Self::Polygon => Setting::Shape.to("polygon").into(),
            Self::GeoJson => Setting::Shape.to("geojson").into(),
        }
    }

    /// The settings that choose them by their names, where those are safe to type, and else by their numbers.
    pub(crate) fn settings_among(&self, names: &[String]) -> Message {
        let is_safe = |name: &&String| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || "_-. ()".contains(c))
                && names.iter().filter(|other| other == name).count() == 1
        };
        self.settings(|at| names.get(at).filter(is_safe).map_or(at.to_string(), String::clone))
    }
}
