//! Columns by their usual names.

use gridwright_crs::Crs;
use gridwright_records::dialect::Dialect;
use gridwright_runtime::error::Result;

use super::columns::Columns;
use crate::encoding::TextEncoding;

/// For each way of naming a pair, the words for x and for y.
const FAMILIES: [[&[&str]; 2]; 3] = [
    [&["lon", "lng", "long", "longitude"], &["lat", "latitude"]],
    [&["x"], &["y"]],
    [&["easting"], &["northing"]],
];
/// What the names of a box's two corners differ in.
const CORNERS: [(&str, &str); 2] = [("min", "max"), ("1", "2")];
const SIDES: [[&str; 4]; 2] =
    [["west", "south", "east", "north"], ["left", "bottom", "right", "top"]];
const GEOMETRIES: [&str; 6] = ["wkt", "wkb", "geom", "geometry", "the_geom", "wkb_geometry"];

/// Other languages' words for latitude and longitude. `Breite` and `Länge` alone are sizes as often.
const LATITUDES: [&str; 14] = [
    "latitudine",
    "latitude",
    "latitud",
    "breitengrad",
    "breedtegraad",
    "breddegrad",
    "leveysaste",
    "enlem",
    "широта",
    "纬度",
    "緯度",
    "위도",
    "szerokość geograficzna",
    "geographische breite",
];
const LONGITUDES: [&str; 18] = [
    "longitudine",
    "longitude",
    "longitud",
    "längengrad",
    "laengengrad",
    "l\u{fffd}ngengrad",
    "lengtegraad",
    "lengdegrad",
    "pituusaste",
    "boylam",
    "долгота",
    "经度",
    "經度",
    "経度",
    "경도",
    "długość geograficzna",
    "geographische länge",
    "længdegrad",
];
/// A longer field is a value.
const LONGEST_NAME: usize = 256;

/// The names in a header line.
pub(crate) fn of(header: &[u8], dialect: Dialect, encoding: Option<TextEncoding>) -> Vec<String> {
    let decoded = encoding.and_then(|it| it.decode(header));
    let header = decoded.as_deref().map_or(header, str::as_bytes);
    let uncommented =
        header.strip_prefix(b"#").filter(|rest| rest.first() != Some(&dialect.separator));
    let fields = dialect.split(uncommented.unwrap_or(header)).map_while(Result::ok);
    let mut names: Vec<String> = fields.map(|name| String::from_utf8_lossy(name).into()).collect();
    while names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    names
}

/// Only GeoJSON, and columns that are named as longitude and latitude, say where they are.
pub fn crs_of(names: &[String], columns: Columns) -> Crs {
    let is_named_so = |(place, &column): (usize, &usize)| {
        let named =
            |name: &String| coordinate(column, name).or_else(|| coordinate(column, &loosely(name)));
        names.get(column).and_then(named).is_some_and(|it| (it.family, it.axis) == (0, place % 2))
    };
    match columns {
        Columns::GeoJson | Columns::LatLon(_) | Columns::LonLat(_) => Crs::Crs84,
        Columns::Point(_) | Columns::Box(_)
            if columns.numbers().iter().enumerate().all(is_named_so) =>
        {
            Crs::Crs84
        }
        _ => Crs::Unknown,
    }
}

pub fn geometry_columns(names: &[String]) -> Vec<Columns> {
    let usual = |name: &str| GEOMETRIES.iter().any(|usual| usual.eq_ignore_ascii_case(name));
    (0..names.len()).filter(|&at| usual(&names[at])).map(Columns::Geometry).collect()
}

/// A column whose name holds a word for a coordinate.
struct Coordinate {
    column: usize,
    axis: usize,
    family: usize,
    /// The name's other words: `le_latitude_deg` pairs with `le_longitude_deg`.
    context: Vec<String>,
}

/// The name with the word for a coordinate set apart, and in English.
fn loosely(name: &str) -> String {
    let name = name.get(..LONGEST_NAME.min(name.len())).unwrap_or_default().to_lowercase();
    let languages = [
        (&LATITUDES[..], " lat "),
        (&LONGITUDES, " lon "),
        (&["rechtswert", "xcoord"], " x "),
        (&["hochwert", "ycoord"], " y "),
    ];
    let translated = languages.iter().find_map(|(words, english)| {
        words.iter().find(|word| name.contains(**word)).map(|word| name.replacen(word, english, 1))
    });
    let at_an_end = |word: &&str| {
        name.strip_suffix(word).or(name.strip_prefix(word)).map(|rest| format!("{rest} {word}"))
    };
    translated.or_else(|| ["long", "lat", "lon", "lng"].iter().find_map(at_an_end)).unwrap_or(name)
}

/// The points and boxes that have names in other languages, or run together. It is asked only if nothing else is found.
pub fn loose_coordinate_columns(names: &[String]) -> Vec<Columns> {
    coordinate_columns(&names.iter().map(|name| loosely(name)).collect::<Vec<_>>())
}

/// Every point and box that the names offer.
pub fn coordinate_columns(names: &[String]) -> Vec<Columns> {
    /// Pairing takes time by their square, and with so many the user must choose anyway.
    const MOST_COORDINATES: usize = 256;
    let all = names.iter().enumerate().filter_map(|(at, name)| coordinate(at, name));
    let all: Vec<_> = all.take(MOST_COORDINATES).collect();
    let (xs, ys): (Vec<_>, Vec<_>) = all.iter().partition(|coordinate| coordinate.axis == 0);
    let mut pairs: Vec<(&Coordinate, &Coordinate)> = (xs.iter())
        .flat_map(|&x| ys.iter().map(move |&y| (x, y)))
        .filter(|(x, y)| x.context == y.context)
        .collect();
    if pairs.iter().any(|(x, y)| x.family == y.family) {
        pairs.retain(|(x, y)| x.family == y.family);
    }
    let mut found = Vec::new();
    for (low_x, low_y) in &pairs {
        for (high_x, high_y) in &pairs {
            if are_corners(&low_x.context, &high_x.context) {
                found.push(Columns::Box([low_x, low_y, high_x, high_y].map(|edge| edge.column)));
            }
        }
    }
    for (x, y) in pairs {
        if !found.iter().any(|it| matches!(it, Columns::Box(edges) if edges.contains(&x.column))) {
            found.push(Columns::Point([x.column, y.column]));
        }
    }
    for sides in SIDES {
        let find = |side| names.iter().position(|name| name.eq_ignore_ascii_case(side));
        if let [Some(x1), Some(y1), Some(x2), Some(y2)] = sides.map(find) {
            found.push(Columns::Box([x1, y1, x2, y2]));
        }
    }
    found
}

fn are_corners(low: &[String], high: &[String]) -> bool {
    let raised = |(from, to): (&str, &'static str)| {
        low.iter()
            .map(|word| if word == from { to } else { word })
            .eq(high.iter().map(String::as_str))
    };
    low != high && CORNERS.into_iter().any(raised)
}

fn coordinate(column: usize, name: &str) -> Option<Coordinate> {
    let mut context = words(Some(name).filter(|name| name.len() <= LONGEST_NAME)?);
    let mut mentions = context.iter().enumerate().filter_map(|(at, word)| {
        let has =
            |(family, axis): &(usize, usize)| FAMILIES[*family][*axis].contains(&word.as_str());
        Some((at, (0..FAMILIES.len()).flat_map(|family| [(family, 0), (family, 1)]).find(has)?))
    });
    let (at, (family, axis)) = mentions.next()?;
    if mentions.any(|(_, (_, other))| other != axis) {
        return None;
    }
    context.remove(at);
    // A bracket holds a unit, which may differ between the axes: `Lat (N)`, `Lon (E)`.
    context.truncate(words(name.split(['(', '[']).next().unwrap_or(name)).len().saturating_sub(1));
    Some(Coordinate { column, axis, family, context })
}

/// The lower-case words of `snake_case`, `camelCase`, `x1` or `xmin`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() || c.is_numeric() != previous.is_numeric() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    let spaced = spaced.replace("min", " min ").replace("max", " max ");
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}
