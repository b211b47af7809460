//! One GeoJSON feature or geometry. A `bbox` member is not trusted: the coordinates decide.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::malformed::{MAX_NESTING, Malformed};
use crate::number;
use crate::outline::{Kind, Outline, Part};

/// That of GeoJSON without a `crs`.
pub const WGS84_SRID: u32 = 4326;

/// Members come in any order, so those that `type` explains are kept as text until it is known.
#[derive(Deserialize)]
struct Object<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    geometry: Option<&'a RawValue>,
    geometries: Option<Vec<&'a RawValue>>,
    coordinates: Option<&'a RawValue>,
    crs: Option<&'a RawValue>,
}

pub fn trace(text: &[u8], outline: &mut impl Outline) -> Result<(), Malformed> {
    object(text, outline, None)
}

/// Where the text has Python's `NaN` and `Infinity`, which are no JSON.
pub fn python_constants(json: &[u8]) -> Vec<Range<usize>> {
    const CONSTANTS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let (mut places, mut at, mut is_in_string) = (Vec::new(), 0, false);
    while let Some(&byte) = json.get(at) {
        let found = CONSTANTS.iter().find(|it| !is_in_string && json[at..].starts_with(it));
        places.extend(found.map(|it| at..at + it.len()));
        is_in_string ^= byte == b'"';
        at += found.map_or(1 + usize::from(byte == b'\\'), |it| it.len());
    }
    places
}

/// Each of those becomes `null`.
pub fn without_python_constants(json: &[u8]) -> Cow<'_, [u8]> {
    let (mut mended, mut copied) = (Vec::new(), 0);
    for place in python_constants(json) {
        mended.extend_from_slice(&json[copied..place.start]);
        mended.extend_from_slice(b"null");
        copied = place.end;
    }
    if copied == 0 { json.into() } else { [&mended, &json[copied..]].concat().into() }
}

/// What a `crs` member says, in any of the forms that GeoJSON had before RFC 7946.
pub fn crs_name(member: &RawValue) -> Option<String> {
    let member: Value = serde_json::from_str(member.get()).ok()?;
    let text = |key: &str| member["properties"][key].as_str().map(String::from);
    let code = || text("code").or(member["properties"]["code"].as_u64().map(|it| it.to_string()));
    (member.as_str().map(String::from))
        .or_else(|| ["name", "urn", "href", "url"].into_iter().find_map(text))
        .or_else(code)
}

/// The code that such a name ends in. PostGIS gives each geometry a `crs` of its own.
pub fn srid_of(name: &str) -> Option<u32> {
    match name.rsplit([':', '/']).next()? {
        "CRS84" => Some(WGS84_SRID),
        code => code.parse().ok(),
    }
}

/// Why a line that is not one JSON object is refused.
#[cold]
pub fn cause_of_failure(line: &[u8]) -> Malformed {
    let line = without_python_constants(line);
    let mut values = serde_json::Deserializer::from_slice(&line).into_iter::<IgnoredAny>();
    let is_whole =
        matches!(values.next(), Some(Ok(_))) && line.trim_ascii_start().starts_with(b"{");
    match line[values.byte_offset()..].trim_ascii() {
        [b',' | b'{', ..] if is_whole => Malformed::SeveralFeatures,
        _ => Malformed::GeoJson,
    }
}

/// `depth` counts the collections around a geometry; a feature may only be at the top.
fn object(text: &[u8], outline: &mut impl Outline, depth: Option<usize>) -> Result<(), Malformed> {
    let read: Object = match serde_json::from_slice(text) {
        Ok(Some(read)) => read,
        Ok(None) => return Ok(()),
        Err(_) => match without_python_constants(text) {
            Cow::Owned(text) => return object(&text, outline, depth),
            Cow::Borrowed(_) => return Err(cause_of_failure(text)),
        },
    };
    if let Some(srid) = read.crs.and_then(|it| srid_of(&crs_name(it)?)) {
        outline.srid(srid);
    }
    let kind = match &*read.kind {
        "Point" => Kind::Point,
        "MultiPoint" => Kind::MultiPoint,
        "LineString" => Kind::LineString,
        "MultiLineString" => Kind::MultiLineString,
        "Polygon" => Kind::Polygon,
        "MultiPolygon" => Kind::MultiPolygon,
        "Feature" if depth.is_none() => {
            return read
                .geometry
                .map_or(Ok(()), |one| object(one.get().as_bytes(), outline, Some(0)));
        }
        "GeometryCollection" if depth == Some(MAX_NESTING) => return Err(Malformed::TooDeep),
        "GeometryCollection" => {
            let depth = Some(depth.unwrap_or(0) + 1);
            let members = read.geometries.ok_or(Malformed::GeoJson)?;
            outline.open(Kind::GeometryCollection);
            members.iter().try_for_each(|one| object(one.get().as_bytes(), outline, depth))?;
            outline.close();
            return Ok(());
        }
        _ => return Err(Malformed::GeoJson),
    };
    let mut rest = read.coordinates.ok_or(Malformed::GeoJson)?.get().as_bytes();
    coordinates(&mut rest, kind, outline).ok_or(Malformed::GeoJson)
}

fn coordinates(rest: &mut &[u8], kind: Kind, outline: &mut impl Outline) -> Option<()> {
    outline.open(kind);
    let has_members = match (kind, kind.member()) {
        (Kind::Point, _) => position(rest, outline),
        (_, None) => array(rest, |rest| position(rest, outline).map(drop)),
        (_, Some(member)) => array(rest, |rest| coordinates(rest, member, outline)),
    }?;
    match kind {
        Kind::Point if has_members => outline.end(Part::Point),
        Kind::LineString if has_members => outline.end(Part::Line),
        Kind::Ring if has_members => outline.end(Part::Ring),
        Kind::Polygon if has_members => outline.end(Part::Polygon),
        _ => {}
    }
    outline.close();
    Some(())
}

/// False if it is empty.
fn position(rest: &mut &[u8], outline: &mut impl Outline) -> Option<bool> {
    let (mut values, mut count) = ([f64::NAN; 5], 0);
    array(rest, |rest| {
        *rest = rest.trim_ascii_start();
        let (value, length) = match rest.starts_with(b"null") {
            true if count >= 2 => (f64::NAN, "null".len()),
            _ => number::prefix(rest)?,
        };
        (values[count.min(4)], count, *rest) = (value, count + 1, &rest[length..]);
        Some(())
    })?;
    if count >= 2 {
        outline.vertex(values[0], values[1]);
        outline.further(values[2..count.min(4)].iter().copied());
    }
    (count != 1).then_some(count > 0)
}

/// Reads each member of an array. False if it has none.
#[inline(always)]
fn array(rest: &mut &[u8], mut member: impl FnMut(&mut &[u8]) -> Option<()>) -> Option<bool> {
    take(rest, b'[')?;
    if take(rest, b']').is_some() {
        return Some(false);
    }
    loop {
        member(rest)?;
        if take(rest, b',').is_none() {
            return take(rest, b']').map(|()| true);
        }
    }
}

fn take(rest: &mut &[u8], symbol: u8) -> Option<()> {
    *rest = rest.trim_ascii_start().strip_prefix(&[symbol])?;
    Some(())
}
