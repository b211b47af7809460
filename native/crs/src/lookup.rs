//! What PROJ makes of the text of a CRS.

use std::sync::Mutex;

use gridwright_runtime::error::excerpt;
use gridwright_runtime::parallel::lock;
use serde_json::Value;

use crate::proj::{Context, Object};

/// Its PROJJSON. WKT becomes the registered system that it describes, if there is one.
pub(crate) fn definition_of(text: &str) -> Result<Value, String> {
    /// The files of one input mostly have the same text, and a search takes milliseconds.
    static LATEST: Mutex<Option<(String, Value)>> = Mutex::new(None);
    let mut latest = lock(&LATEST);
    if let Some((_, definition)) = latest.as_ref().filter(|it| it.0 == text) {
        return Ok(definition.clone());
    }
    let definition = look_up(text).map_err(|cause| {
        format!("{:?} is no CRS that PROJ knows ({cause})", excerpt(text.as_bytes()))
    })?;
    Ok(latest.insert((text.into(), definition)).1.clone())
}

fn look_up(text: &str) -> Result<Value, String> {
    const LONGEST: usize = 100_000;
    let is_wkt = text.split_once('[').is_some_and(|(keyword, _)| {
        keyword.trim_end().chars().all(|it| it.is_ascii_alphabetic() || it == '_')
    });
    let context = Context::new()?;
    let crs = match text {
        _ if text.len() > LONGEST => Err(format!("it is longer than {LONGEST} bytes")),
        _ if is_wkt => return registered(context.crs_of_wkt(text)?),
        _ if text.contains("proj=") || text.contains("init=") => {
            context.crs(&format!("{text} +type=crs"))
        }
        _ if text.contains(':') && !text.contains(char::is_whitespace) => context.crs(text),
        // PROJ would take any other word for the most similar name in its database.
        _ => Err("expected a code such as EPSG:4326, WKT, PROJJSON or a PROJ string".into()),
    };
    crs?.to_json()
}

/// It chooses as GDAL does for a `.prj`: the only sure match, or else the only one of EPSG.
fn registered(crs: Object) -> Result<Value, String> {
    /// PROJ's confidence that a system is equivalent, and that its name agrees too.
    const EQUIVALENT: i32 = 70;
    const SURE: i32 = 90;
    let mut own = crs.to_json()?;
    // Old writers add a shift to WGS 84 to every system, and PROJ knows better ones for a code.
    if let Some(source) = own.get("source_crs").filter(|it| it.get("id").is_some()) {
        return registered(crs.context().crs(&source.to_string())?);
    }
    let mut sure = Vec::new();
    for (found, confidence) in crs.matches().into_iter().filter(|it| it.1 >= EQUIVALENT) {
        let found = found.to_json()?;
        if own.get("id").is_some_and(|id| *id == found["id"]) {
            return Ok(found);
        }
        sure.extend((confidence >= SURE && found.get("id").is_some()).then_some(found));
    }
    if sure.len() > 1 {
        sure.retain(|it| it["id"]["authority"] == "EPSG");
    }
    // A code that the definition contradicts would make it pass for that system.
    own.as_object_mut().and_then(|it| it.remove("id"));
    Ok(<[Value; 1]>::try_from(sure).map_or(own, |[only]| only))
}

/// It ignores the order of their axes. What PROJ cannot read is equivalent to nothing.
pub(crate) fn are_equivalent(a: &str, b: &str) -> bool {
    let compare = || {
        let context = Context::new()?;
        let [a, b] = [a, b].map(|text| context.crs(text)?.with_x_first());
        Ok::<_, String>(a?.is_equivalent_to(&b?))
    };
    compare().inspect_err(|cause| log::debug!("a CRS cannot be compared: {cause}")) == Ok(true)
}
