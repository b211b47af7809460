//! Formats that are not read. They are refused by name, with a command that converts them.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::setting::shell_word;
use memchr::memmem;

/// It keeps the coordinates as they are, and every build of GDAL has it.
pub(crate) const CONVERTER: &str = "ogr2ogr -f CSV -lco GEOMETRY=AS_WKT";

fn refusal(path: &str, format: &str) -> Error {
    let source = shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into() });
    let remedy = format!("convert it with GDAL: {CONVERTER} converted.csv {source}");
    Error::input(path, format!("it is {format}, which gridwright does not read; {remedy}"))
}

/// Looks at the first bytes of a file, once they are decoded.
pub fn check_start(path: &str, start: &[u8]) -> Result<()> {
    const NEAR_START: usize = 4096;
    let (text, first) = (start.trim_ascii_start(), &start[..start.len().min(NEAR_START)]);
    let has = |mark: &str| memmem::find(first, mark.as_bytes()).is_some();
    let is_json = text.starts_with(b"{") || text.starts_with(b"[");
    let has_esri_features = || {
        has("\"attributes\"")
            && has("\"geometry\"")
            && !has("\"coordinates\"")
            && !has("\"Feature\"")
    };
    let format = match text {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "an Excel workbook",
        [b'P', b'K', 3, 4, ..] if has("[Content_Types].xml") || has("xl/") => "an Excel workbook",
        [b'P', b'K', 3, 4, ..] if has("opendocument.spreadsheet") => "an OpenDocument spreadsheet",
        [b'P', b'K', 3, 4, ..] if has(".kml") => "zipped KML",
        [0, 0, 0, _, b'\n', ..] if has("OSMHeader") => "OpenStreetMap's PBF",
        [b'<', ..] if has("<kml") => "KML",
        [b'<', ..] if has("<gpx") => "GPX",
        [b'<', b'?', b'x', b'm', b'l', ..] => "XML",
        _ if is_json
            && has("\"type\"")
            && has("\"Topology\"")
            && (has("\"arcs\"") || has("\"objects\"")) =>
        {
            "TopoJSON"
        }
        _ if is_json && (has("\"esriGeometry") && !has("\"Feature\"") || has_esri_features()) => {
            "Esri JSON"
        }
        _ => return Ok(()),
    };
    Err(refusal(path, format))
}

/// Looks at the names in a zip archive.
pub(crate) fn check_archive<'a>(
    path: &str,
    mut names: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let format = |name: &str| match name {
        "xl/workbook.xml" => Some("an Excel workbook"),
        _ => name.ends_with(".gdbtable").then_some("a file geodatabase"),
    };
    names.find_map(format).map_or(Ok(()), |format| Err(refusal(path, format)))
}
