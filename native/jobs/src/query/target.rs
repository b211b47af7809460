//! The geometries that `--intersects` names.

use std::sync::OnceLock;

use gridwright_crs::Crs;
use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::tree::Geometry;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_text::values::geometry_field;
use serde::{Deserialize, Serialize};

use crate::dataset::Dataset;
use crate::writer::options::RecordSettings;

/// It travels by name, and is read once in each process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    origin: TargetOrigin,
    #[serde(skip)]
    loaded: OnceLock<Loaded>,
}

#[derive(Serialize, Deserialize)]
enum TargetOrigin {
    Wkt(String),
    File(Box<Dataset>),
}

pub(crate) struct Loaded {
    pub geometries: GeometryList,
    pub tree: BoxTree,
}

impl Target {
    pub fn of_wkt(wkt: &str) -> Self {
        Self { origin: TargetOrigin::Wkt(wkt.trim().into()), loaded: OnceLock::new() }
    }

    pub fn of_file(store: &Store, path: &str) -> Result<Self> {
        let opened = Dataset::open(store, path, &RecordSettings::default(), 1, &Progress::new());
        let file = opened.map_err(|error| match error {
            Error::Input { path, problem } if problem.settings().next().is_some() => {
                let remedy = message![
                    ". Give such options to `gridwright index`, and that index to ",
                    Setting::Intersects
                ];
                Error::input(&path, message![problem, remedy])
            }
            other => other,
        })?;
        Ok(Self {
            origin: TargetOrigin::File(file.resolved(store)?.into()),
            loaded: OnceLock::new(),
        })
    }

    /// What messages call it, and its CRS.
    pub fn crs(&self, store: &Store) -> Result<(&str, Crs)> {
        match &self.origin {
            TargetOrigin::File(file) => Ok((&file.name, file.crs(store)?)),
            TargetOrigin::Wkt(wkt) => {
                let parsed = Geometry::of(|outline| geometry_field(wkt.as_bytes(), outline));
                let srid = parsed.ok().and_then(|geometry| geometry.srid);
                let crs = srid.map_or(Ok(Crs::Unknown), Crs::of_epsg_code).map_err(Error::usage)?;
                Ok(("the geometry to intersect", crs))
            }
        }
    }

    pub fn load(&self, store: &Store) -> Result<&Loaded> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let mut geometries = GeometryList::default();
        match &self.origin {
            TargetOrigin::Wkt(wkt) => {
                geometries.push(|list| geometry_field(wkt.as_bytes(), list)).map_err(|cause| {
                    Error::usage(format!("{cause}, in {:?}", excerpt(wkt.as_bytes())))
                })?;
            }
            TargetOrigin::File(file) => {
                let options = ReadOptions { form: RecordForm::Geometry, ..file.read_options() };
                let (name, reader) = (&file.name, file.schema.reader());
                let mut sink = Gatherer { name, reader, geometries: &mut geometries };
                for split in &file.splits {
                    let mut source = split.open(store, options)?;
                    while source.read(&mut sink)?.is_some() {}
                }
                file.check_unchanged(store)?;
            }
        }
        Ok(self
            .loaded
            .get_or_init(|| Loaded { tree: BoxTree::new(geometries.bounds()), geometries }))
    }
}

struct Gatherer<'a> {
    name: &'a str,
    reader: Box<dyn RecordReader>,
    geometries: &'a mut GeometryList,
}

impl BatchSink for Gatherer<'_> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        if self.geometries.bytes() > GeometryList::MOST_BYTES {
            return Err(Error::input(self.name, "it is too large for a query; use `join`"));
        }
        batch.records().try_for_each(|(bounds, record)| {
            let added = self.reader.add_geometry(record, bounds, self.geometries);
            added.map_err(|cause| Error::input(self.name, cause))
        })
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        Ok(())
    }
}
