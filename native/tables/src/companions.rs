//! The files that lie beside those of a desktop GIS's formats, and are no inputs of their own.

use std::collections::HashSet;

use gridwright_records::notes::{is_note, is_of_desktop_gis};
use gridwright_storage::path::{split_name, without_suffix};

use crate::{geopackage, shapefile};

/// The Shapefiles, GeoPackages and FlatGeobuf files among some inputs.
pub struct MainFiles<'a> {
    /// In lower case.
    paths: HashSet<String>,
    folders: HashSet<&'a str>,
}

impl<'a> MainFiles<'a> {
    pub fn among(paths: impl Iterator<Item = &'a str>) -> Self {
        let is_main = |path: &&str| {
            shapefile::is_main_file(path)
                || [".gpkg", ".fgb"].iter().any(|it| without_suffix(path, it).is_some())
        };
        let (paths, folders) =
            paths.filter(is_main).map(|it| (it.to_lowercase(), split_name(it).0)).unzip();
        Self { paths, folders }
    }

    /// Whether it is a part of one of them, or a note or a style beside one.
    pub fn have_companion(&self, path: &str) -> bool {
        let owner = shapefile::main_file_of(path)
            .or_else(|| geopackage::database_of(path).map(str::to_lowercase));
        owner.is_some_and(|it| self.paths.contains(&it))
            || self.folders.contains(split_name(path).0)
                && (is_note(path) || is_of_desktop_gis(path))
    }
}
