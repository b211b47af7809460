//! From the tasks' fragments to the manifest and the master.

use std::collections::HashMap;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::block::Destination;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;

use super::fragment::{Fragment, TaskFile, inputs_of};
use crate::json::write_json;
use crate::log::input_list::InputList;
use crate::manifest::{History, Manifest, UnplacedFile};
use crate::master::{self, DataFile};
use crate::names;
use crate::summary::Summary;

/// Writes the manifest, the WKT table and last the master. The fragments of a user's job leave the
/// cells to its committer, which gives them as `partitioning`.
pub(crate) fn merge(
    store: &Store,
    dir: &str,
    fragments: Vec<Fragment>,
    partitioning: Option<&Partitioning>,
) -> Result<(Sindex, Summary)> {
    let mut inputs = inputs_of(&fragments);
    inputs.retain(|input| input.records > 0);
    let mut manifest = manifest_of(dir, fragments, partitioning)?;
    manifest.has_input_list = !inputs.is_empty();
    let master = master::text(&manifest.history.files);
    manifest.master_crc32 = Some(crc32fast::hash(master.as_bytes()));
    let (sindex, files) = (manifest.partitioning.sindex, &manifest.history.files);
    manifest.check_some_placed()?;
    if manifest.has_input_list {
        write_json(store, &join(dir, names::INPUTS), &InputList::of_build(&manifest, inputs))?;
    }
    write_json(store, &join(dir, names::MANIFEST), &manifest)?;
    store.write(&join(dir, &names::table(sindex)), master::table(files).as_bytes())?;
    store.sync(dir)?;
    store.write(&join(dir, &names::master(sindex)), master.as_bytes())?;
    store.sync(dir)?;
    Ok((sindex, Summary::new(files, &manifest)))
}

impl Manifest {
    pub fn check_some_placed(&self) -> Result<()> {
        let is_useless = self.history.files.is_empty() && self.skipped > 0;
        if is_useless { Err(Error::NothingPlaced(self.skipped)) } else { Ok(()) }
    }
}

/// Describes the index that holds just what the fragments list.
pub fn manifest_of(
    dir: &str,
    mut fragments: Vec<Fragment>,
    partitioning: Option<&Partitioning>,
) -> Result<Manifest> {
    let schema = common_schema(dir, &fragments)?;
    let filtered = fragments
        .iter()
        .flat_map(|it| &it.receipts)
        .fold(0, |sum: u64, it| sum.saturating_add(it.tally.filtered));
    let data_format = fragments.first().map_or_else(Format::default, |it| it.data_format);
    let mut carried = fragments.iter_mut().filter_map(|fragment| fragment.partitioning.take());
    let mut partitioning = (carried.next().or_else(|| partitioning.cloned())).ok_or_else(|| {
        Error::damaged(dir, "no fragment holds the cells; commit it through its job")
    })?;
    if carried.any(|other| other != partitioning)
        || fragments
            .iter()
            .any(|it| (it.sindex, it.data_format) != (partitioning.sindex, data_format))
    {
        let problem =
            "its writers had different cells, kinds or formats; give each index its own directory";
        return Err(Error::damaged(dir, problem));
    }
    let files = fragments.into_iter().flat_map(|fragment| fragment.files);
    let (mut files, aside): (Vec<_>, Vec<_>) =
        files.partition(|it| it.destination.cell().is_some());
    let skipped = aside.iter().map(|file| file.records).sum();
    let checksums = files
        .iter()
        .chain(&aside)
        .filter_map(|it| Some((it.name.clone(), it.checksum.clone()?)))
        .collect();
    let indexed = files.iter().map(|file| file.records.saturating_sub(file.replicas)).sum();
    let cells = add_regions(&mut partitioning, &mut files);
    if partitioning.cells.is_empty() && !partitioning.sindex.has_trees() {
        partitioning.sindex = Sindex::Heap;
    }
    let sindex = partitioning.sindex;
    let line = |TaskFile { name, destination, records, size, contents, .. }| {
        let cell = destination.cell()?;
        let bounds = master_region(sindex, cells.get(&cell), contents).edges();
        Some(DataFile { cell, bounds, records, size, name })
    };
    let mut lines: Vec<DataFile> = files.into_iter().filter_map(line).collect();
    master::sort(&mut lines);
    let (unplaced, hidden): (Vec<_>, Vec<_>) =
        aside.into_iter().partition(|file| file.destination == Destination::Unplaced);
    let skipped_files = hidden.into_iter().map(|file| file.name).collect();
    Ok(Manifest {
        format: data_format.version_for(schema.as_ref()),
        build: Some(Manifest::new_build_id()),
        built_at: Some(seconds_since_epoch()),
        data_format,
        schema,
        indexed,
        skipped,
        filtered,
        unplaced: unplaced
            .into_iter()
            .map(|TaskFile { name, records, size, .. }| UnplacedFile { name, records, size })
            .collect(),
        checksums,
        has_input_list: false,
        master_crc32: None,
        history: History { files: lines, skipped_files, ..History::default() },
        partitioning,
    })
}

/// `None` if some writer's records cannot be parsed.
fn common_schema(dir: &str, fragments: &[Fragment]) -> Result<Option<Schema>> {
    let with_records = fragments.iter().filter(|it| it.schema.is_some() || !it.files.is_empty());
    let schemas: Option<Vec<&Schema>> = with_records.map(|it| it.schema.as_ref()).collect();
    let Some([first, others @ ..]) = schemas.as_deref() else { return Ok(None) };
    let Some(other) = others.iter().find(|other| !other.reads_like(first)) else {
        return Ok(Some((*first).clone()));
    };
    let problem = format!("its tasks wrote different columns ({first}; {other})");
    Err(Error::damaged(dir, format!("{problem}; set gridwright.shape and gridwright.separator")))
}

struct CellRegions {
    own: Region,
    /// Endless on the sides where no cell follows.
    open: Region,
}

/// Numbers the regions that the tasks added, and gives every cell's regions by its id.
fn add_regions(
    partitioning: &mut Partitioning,
    files: &mut [TaskFile],
) -> HashMap<u32, CellRegions> {
    // The plan's cells stay as open as they were: records beyond them were routed so.
    let mut open = partitioning.open_regions();
    let mut ids = HashMap::new();
    let mut last = partitioning.cells.iter().map(|cell| cell.id).max().unwrap_or(0);
    for file in files {
        let Some(region) = file.region else { continue };
        file.destination =
            Destination::Cell(*ids.entry(region.edges().bits()).or_insert_with(|| {
                last += 1;
                partitioning.cells.push(Cell::new(last, region.edges()));
                last
            }));
    }
    open.extend(&partitioning.open_regions()[open.len()..]);
    let cells = partitioning.cells.iter().zip(open);
    cells.map(|(cell, open)| (cell.id, CellRegions { own: cell.region(), open })).collect()
}

fn master_region(sindex: Sindex, cell: Option<&CellRegions>, contents: Rect) -> Region {
    let contents = contents.half_open();
    match cell {
        Some(cell) if sindex == Sindex::Grid => cell.own.union(&cell.open.intersection(&contents)),
        Some(cell) if sindex.replicates() => cell.open.intersection(&contents),
        _ => contents,
    }
}
