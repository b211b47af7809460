//! `--plan`: the cells of a plan or an index, for another build.

use gridwright_catalog::scratch;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_geometry::region::Region;
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::router::Router;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::store::Store;

use super::plan::Plan;
use super::settings::{BuildSettings, CellChoice};
use crate::writer::options::RecordSettings;

pub(crate) fn with_saved_cells(
    store: &Store,
    mut settings: BuildSettings,
) -> Result<BuildSettings> {
    let CellChoice::Saved(path) = &settings.cells else { return Ok(settings) };
    let path = &scratch::current_index_dir(store, path)?;
    let mut partitioning = if store.existing(path)?.is_dir {
        let index = Snapshot::open(store, path)?;
        let Some(partitioning) =
            index.manifest().map(|it| it.partitioning.clone()).or_else(|| tiles_of(&index))
        else {
            log::warn!(
                "the boxes of {path:?} leave gaps or overlap, so only their kind and their number are kept"
            );
            let (sindex, count) =
                (settings.sindex.or(Some(index.sindex())), index.cell_regions().0.len());
            return Ok(BuildSettings {
                sindex,
                cells: CellChoice::Count(count.max(1)),
                ..settings
            });
        };
        partitioning
    } else {
        Plan::load(store, path)?.partitioning
    };
    partitioning.sindex = settings.sindex.unwrap_or(partitioning.sindex);
    if partitioning.cells.is_empty() {
        return Err(Error::input(path, "it has no cells to reuse"));
    }
    partitioning.check()?;
    settings.cells = CellChoice::Given(partitioning);
    Ok(settings)
}

/// For a writer, which has no sample to make others from.
pub fn saved_cells(store: &Store, path: &str) -> Result<Partitioning> {
    let settings = BuildSettings {
        cells: CellChoice::Saved(path.into()),
        ..BuildSettings::new(RecordSettings::default(), 1)
    };
    match with_saved_cells(store, settings)?.cells {
        CellChoice::Given(partitioning) => Ok(partitioning),
        _ => Err(Error::input(
            path,
            "its boxes leave gaps or overlap; make a plan with `gridwright plan`",
        )),
    }
}

/// SpatialHadoop saves no cells, but its boxes serve if they give every record one home.
fn tiles_of(index: &Snapshot) -> Option<Partitioning> {
    let (ids, regions) = index.cell_regions();
    let cells =
        ids.into_iter().zip(regions).map(|(id, region)| Cell::new(id, region.edges())).collect();
    let tiles = Partitioning::of_cells(index.sindex(), cells);
    let is_sound = tiles.check().is_ok() && Router::new(&tiles).is_ok();
    (is_sound && Region::PLANE.is_covered_by(&tiles.open_regions())).then_some(tiles)
}
