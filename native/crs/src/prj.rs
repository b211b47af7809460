//! A Shapefile's `.prj`: WKT 1, mostly in Esri's spelling and without a code.
//!
//! GeoParquet needs PROJJSON. So the text is matched to the one EPSG definition that has its datum,
//! ellipsoid, method, parameters and unit. If there is none, the user must name the CRS.

use regex_lite::Regex;
use serde_json::Value;

use crate::Crs;

/// The codes that EPSG gives to systems.
const CODES: std::ops::Range<i32> = 2000..33_000;

/// A word of WKT 1's name for a projection method, and how EPSG's names for it may start. The
/// first that fits counts.
const METHODS: [(&str, &[&str]); 13] = [
    ("transversemercator", &["transversemercator"]),
    ("gausskruger", &["transversemercator"]),
    ("auxiliarysphere", &["popularvisualisation"]),
    ("obliquemercator", &["hotineoblique"]),
    ("mercator", &["mercator"]),
    ("lambertconformalconic", &["lambertconicconformal"]),
    ("albers", &["albers"]),
    ("lambertazimuthal", &["lambertazimuthal"]),
    ("pole", &["polarstereographic"]),
    ("stereographic", &["obliquestereographic", "polarstereographic"]),
    ("cassini", &["cassini"]),
    ("polyconic", &["americanpolyconic"]),
    ("cylindricalequalarea", &["lambertcylindrical"]),
];

/// The CRS of a file which may have an authority's code, WKT, both or neither.
pub fn of_code_or_wkt(
    authority: Option<&str>,
    code: i64,
    wkt: Option<&str>,
) -> Result<Crs, String> {
    let code = u32::try_from(code)
        .ok()
        .filter(|&it| it > 0 && authority.is_none_or(|it| it.eq_ignore_ascii_case("epsg")));
    match (code.map(Crs::of_epsg_code), wkt.filter(|it| !it.trim().is_empty())) {
        (Some(Ok(crs)), _) => Ok(crs),
        (_, Some(wkt)) => parse(wkt),
        (unknown_code, None) => unknown_code.unwrap_or(Ok(Crs::Unknown)),
    }
}

/// What decides where a coordinate is.
struct Definition {
    /// Of the datum and of the geographic system, each `simplified`.
    datum_names: [String; 2],
    semi_major_axis: f64,
    /// Empty if it is not projected.
    method: String,
    /// Sorted and distinct, without 0 and 1, which one spelling states and another leaves out.
    parameters: Vec<f64>,
    /// In metres, or 1 if it is not projected.
    unit: f64,
}

fn letters_and_digits(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// Makes `D_WGS_1984` and `WGS 84` alike, and `North_American_1983` and `North American Datum 1983`.
fn simplified(name: &str) -> String {
    let name = name.trim_start_matches("D_").trim_start_matches("GCS_").replace('+', "plus");
    letters_and_digits(&name).replace("datum", "").replace("19", "")
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(1.0)
}

fn significant(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.filter(|&it| it != 0.0 && it != 1.0).collect();
    values.sort_by(f64::total_cmp);
    values.dedup_by(|a, b| is_close(*a, *b));
    values
}

impl Definition {
    fn of_wkt(text: &str) -> Option<Self> {
        let entry = Regex::new(r#"(\w+)\s*\[\s*"([^"]*)"\s*(?:,\s*([-+.\deE]+))?"#).ok()?;
        let entries: Vec<_> = entry.captures_iter(text).collect();
        let all = |keyword: &'static str| entries.iter().filter(move |it| it[1] == *keyword);
        let numbers =
            |keyword| all(keyword).filter_map(|it| it.get(3)?.as_str().parse::<f64>().ok());
        let name = |keyword| Some(all(keyword).next()?[2].to_owned());
        let method = name("PROJECTION").map(|name| letters_and_digits(&name));
        Some(Self {
            datum_names: [name("DATUM")?, name("GEOGCS")?].map(|name| simplified(&name)),
            semi_major_axis: numbers("SPHEROID").next()?,
            unit: if method.is_some() { numbers("UNIT").nth(1)? } else { 1.0 },
            method: method.unwrap_or_default(),
            parameters: significant(numbers("PARAMETER")),
        })
    }

    fn of_projjson(crs: &Value) -> Option<Self> {
        let base = crs.get("base_crs").unwrap_or(crs);
        let datum = base.get("datum").or(base.get("datum_ensemble"))?;
        let axes = crs["coordinate_system"]["axis"].as_array().filter(|axes| axes.len() == 2)?;
        let method = crs["conversion"]["method"]["name"].as_str();
        let parameters = crs["conversion"]["parameters"].as_array().map_or(&[][..], Vec::as_slice);
        let axis = &datum["ellipsoid"]["semi_major_axis"];
        Some(Self {
            datum_names: [datum["name"].as_str()?, base["name"].as_str()?].map(simplified),
            semi_major_axis: axis.as_f64().or(axis["value"].as_f64())?,
            method: method.map(letters_and_digits).unwrap_or_default(),
            parameters: significant(parameters.iter().filter_map(|it| it["value"].as_f64())),
            unit: method.and(axes[0]["unit"]["conversion_factor"].as_f64()).unwrap_or(1.0),
        })
    }

    fn is(&self, known: &Self) -> bool {
        let has_method = match METHODS.iter().find(|(word, _)| self.method.contains(word)) {
            Some((_, starts)) => starts.iter().any(|start| known.method.starts_with(start)),
            None => self.method == known.method,
        };
        has_method
            && self.datum_names.iter().any(|name| known.datum_names.contains(name))
            && is_close(self.semi_major_axis, known.semi_major_axis)
            && is_close(self.unit, known.unit)
            && self.parameters.len() == known.parameters.len()
            && self.parameters.iter().zip(&known.parameters).all(|(a, b)| is_close(*a, *b))
    }
}

pub fn parse(text: &str) -> Result<Crs, String> {
    let unknown = || "its .prj matches no EPSG definition".to_owned();
    let own_code = Regex::new(r#"(?:AUTHORITY|ID)\["EPSG",\s*"?(\d+)"?\]\s*\]\s*$"#).ok();
    if let Some(code) = own_code.and_then(|it| it.captures(text)?[1].parse().ok()) {
        return Crs::of_epsg_code(code);
    }
    let wanted = Definition::of_wkt(text).ok_or_else(unknown)?;
    // Those that match differ only in the order of their axes, which GeoParquet overrides. The
    // highest code is the usual one, as 25832 is beside 3044.
    let texts = CODES.rev().filter_map(|code| epsg_utils::epsg_to_projjson(code).ok());
    let is_projected = !wanted.method.is_empty();
    let candidates = texts.filter(|text| text.contains("ProjectedCRS") == is_projected);
    let mut definitions = candidates.filter_map(|text| serde_json::from_str::<Value>(text).ok());
    let found = definitions.find(|it| Definition::of_projjson(it).is_some_and(|it| wanted.is(&it)));
    Crs::of_epsg_code(found.and_then(|it| it["id"]["code"].as_u64()).ok_or_else(unknown)? as u32)
}
