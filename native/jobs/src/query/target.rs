//! The geometries that a query's records must intersect.

use std::sync::OnceLock;

use gridwright_crs::Crs;
use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Extent;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::remedy::remedy_for;
use gridwright_runtime::setting::Setting;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_text::values::geometry_field;
use serde::{Deserialize, Serialize};

use crate::dataset::Dataset;
use crate::matching::add_reprojected;
use crate::writer::options::RecordSettings;

/// It travels by name, and is read once in each process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    origin: TargetOrigin,
    /// To the CRS that the records are tested in.
    pub reprojection: Option<Reprojection>,
    /// Whether what lies west of Greenwich is there again beyond 180, for longitudes that run to 360.
    pub repeats_eastwards: bool,
    /// Whether what lies beyond 180 is there again west of Greenwich.
    pub repeats_westwards: bool,
    #[serde(skip)]
    loaded: OnceLock<Loaded>,
}

#[derive(Serialize, Deserialize)]
enum TargetOrigin {
    Wkt(String),
    Box(Rect),
    File(Box<Dataset>),
}

pub(crate) struct Loaded {
    pub geometries: GeometryList,
    pub tree: BoxTree,
}

impl Target {
    fn new(origin: TargetOrigin) -> Self {
        Self {
            origin,
            reprojection: None,
            repeats_eastwards: false,
            repeats_westwards: false,
            loaded: OnceLock::new(),
        }
    }

    pub fn of_wkt(wkt: &str) -> Self {
        Self::new(TargetOrigin::Wkt(wkt.trim().into()))
    }

    pub fn of_box(bounds: Rect) -> Self {
        Self::new(TargetOrigin::Box(bounds))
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
        Ok(Self::new(TargetOrigin::File(file.resolved(store)?.into())))
    }

    /// That which it names itself.
    pub fn crs(&self) -> Result<Crs> {
        match &self.origin {
            TargetOrigin::File(file) => Ok(file.schema.known_crs()),
            TargetOrigin::Wkt(wkt) => {
                let srid = Extent::srid_of(|outline| geometry_field(wkt.as_bytes(), outline));
                srid.map_or(Ok(Crs::Unknown), Crs::of_srid).map_err(Error::usage)
            }
            TargetOrigin::Box(_) => Ok(Crs::Unknown),
        }
    }

    /// The error for a window, a point or a geometry that was typed, and cannot be reprojected.
    pub fn refusal(cause: Malformed) -> Error {
        let remedy = match cause {
            Malformed::Ballpark => remedy_for(cause),
            _ => message!["Check it, and ", Setting::FilterCrs],
        };
        Error::input("the filter", message![cause, ". ", remedy])
    }

    pub fn load(&self, store: &Store) -> Result<&Loaded> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let mut transformer = self.reprojection.as_ref().map(Transformer::new).transpose()?;
        let mut geometries = GeometryList::default();
        let typed = match &self.origin {
            TargetOrigin::Wkt(wkt) => {
                let parsed = Geometry::of(|outline| geometry_field(wkt.as_bytes(), outline));
                Some(parsed.map_err(|cause| {
                    Error::usage(format!("{cause}, in {:?}", excerpt(wkt.as_bytes())))
                })?)
            }
            TargetOrigin::Box(bounds) => {
                Some(Geometry::of_bounds(bounds)).filter(|_| bounds.is_usable())
            }
            TargetOrigin::File(file) => {
                let options = ReadOptions { form: RecordForm::Geometry, ..file.read_options() };
                let (reader, transformer) = (file.schema.reader(), transformer.take());
                let mut sink =
                    Gatherer { store, file, reader, transformer, geometries: &mut geometries };
                for split in &file.splits {
                    let mut source = split.open(store, options)?;
                    while source.read(&mut sink)?.is_some() {}
                }
                file.check_unchanged(store).map(|()| None)?
            }
        };
        if let Some(geometry) = typed {
            let moved = transformer.as_mut().map(|it| it.geometry(&geometry)).transpose();
            geometries.push_geometry(&moved.map_err(Self::refusal)?.unwrap_or(geometry));
        }
        for at in 0..geometries.len() {
            let Rect { x1, x2, .. } = geometries.get(at).bounds;
            for (is_repeated, turn) in [
                (self.repeats_eastwards && x1 < 0.0, 360.0),
                (self.repeats_westwards && x2 > 180.0, -360.0),
            ] {
                if is_repeated {
                    geometries.append(&GeometryList::shifted(&geometries.get(at), turn));
                }
            }
        }
        Ok(self
            .loaded
            .get_or_init(|| Loaded { tree: BoxTree::new(geometries.bounds()), geometries }))
    }
}

struct Gatherer<'a> {
    store: &'a Store,
    file: &'a Dataset,
    reader: Box<dyn RecordReader>,
    transformer: Option<Transformer>,
    geometries: &'a mut GeometryList,
}

impl BatchSink for Gatherer<'_> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        let Self { store, file, reader, transformer, geometries } = self;
        if geometries.bytes() > GeometryList::MOST_BYTES {
            return Err(Error::input(&file.name, "it is too large for a query; use `join`"));
        }
        batch.records().try_for_each(|(bounds, record)| match transformer {
            Some(transformer) => {
                add_reprojected(transformer, Some(&**reader), (bounds, record), geometries)
                    .map(drop)
                    .map_err(|cause| {
                        file.reread(store).refusal(transformer.reprojection(), bounds, cause)
                    })
            }
            None => reader
                .add_geometry(record, bounds, geometries)
                .map_err(|it| Error::input(&file.name, it)),
        })
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        Ok(())
    }
}
