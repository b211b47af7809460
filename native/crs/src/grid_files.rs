//! The only files that PROJ may read: the grids in the directories of `PROJ_DATA`.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use gridwright_runtime::parallel::lock;

use crate::geotiff_grid::as_ntv2;

pub(crate) trait Grid: Read + Seek {}

impl<T: Read + Seek> Grid for T {}

pub(crate) type OpenGrid = Box<dyn Grid>;

pub(crate) fn directories() -> &'static [String] {
    static DIRECTORIES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let list = std::env::var("PROJ_DATA").unwrap_or_default();
        list.split(':').filter(|it| !it.is_empty()).map(Into::into).collect()
    });
    &DIRECTORIES
}

/// A database there may be of another version than ours, and settings could turn the network on.
fn is_grid(path: &str) -> bool {
    let is_in = |directory: &String| {
        let name = path.strip_prefix(directory).and_then(|it| it.strip_prefix('/'));
        name.is_some_and(|it| !it.contains('/') && !["proj.db", "proj.ini"].contains(&it))
    };
    directories().iter().any(is_in) && Path::new(path).is_file()
}

/// PROJ opens a grid many times, so each is converted once, and a failure is told once.
fn converted(path: &str) -> Option<Arc<[u8]>> {
    static CONVERTED: Mutex<BTreeMap<String, Option<Arc<[u8]>>>> = Mutex::new(BTreeMap::new());
    let convert = || Ok(as_ntv2(BufReader::new(File::open(path)?))?.into());
    lock(&CONVERTED).entry(path.into()).or_insert_with(|| unless_failed(path, convert())).clone()
}

fn unless_failed<T>(path: &str, outcome: Result<T, Box<dyn Error>>) -> Option<T> {
    outcome.inspect_err(|cause| log::warn!("the grid {path:?} is not used: {cause}")).ok()
}

pub(crate) fn open_grid(path: &str) -> Option<OpenGrid> {
    is_grid(path).then_some(())?;
    Some(match path.ends_with(".tif") {
        true => Box::new(Cursor::new(converted(path)?)),
        false => Box::new(unless_failed(path, File::open(path).map_err(Into::into))?),
    })
}
