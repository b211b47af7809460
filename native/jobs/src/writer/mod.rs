//! SpatialHadoop's `GridRecordWriter`: records in, one file for each cell out.

pub mod options;
mod slots;

use gridwright_catalog::commit::fragment::Role;
use gridwright_catalog::commit::join_writers;
use gridwright_catalog::commit::replica_balance::ReplicaBalances;
use gridwright_catalog::json::write_json;
use gridwright_catalog::names;
use gridwright_catalog::ownership::has_versions;
use gridwright_geometry::rect::Rect;
use gridwright_partition::router::{BATCH_SIZE, Router};
use gridwright_records::batch::SetAside;
use gridwright_records::block::Destination;
use gridwright_records::policy::Placement;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{catching_panics, lock};
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;
use gridwright_text::shape::Shape;
use gridwright_text::written::WrittenBoxes;

use self::options::{RecordSettings, TASK_MEMORY, WriterOptions, check_honoured};
use self::slots::Slots;
use crate::build::shuffle::MapOutput;
use crate::commit::ReplicaCheck;
use crate::output::bins::Bins;
use crate::output::cell_files::CellFiles;
use crate::output::{CreatedPaths, TaskOutput};

/// Writes records into cells, and on `close` the master.
///
/// After any error the writer refuses every call, so an index never lacks a record that it was given.
/// One that fails, or is dropped without `close`, removes its files.
///
/// ```
/// use gridwright_core::{Cell, GridRecordWriter, Index, Rect, Shape, Sindex, Store, WriterOptions};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let dir = scratch.path().to_str().unwrap();
/// let cells = Cell::grid(Rect::new(0.0, 0.0, 10.0, 10.0), 2, 2)?;
/// let mut writer = GridRecordWriter::create(&Store::local(), dir, WriterOptions::new(Sindex::Grid, cells))?;
/// writer.write(Shape::text(b"1,2,home"))?;
/// writer.write_to(4, Shape::text(b"7,8,work"))?;
/// writer.close(|| Ok(()))?;
/// assert_eq!(Index::open(&Store::local(), dir)?.files().len(), 2);
/// # Ok::<(), gridwright_core::Error>(())
/// ```
pub struct GridRecordWriter {
    store: Store,
    dir: String,
    format: Format,
    router: Router,
    slots: Slots,
    bins: Bins,
    files: CellFiles,
    boxes: WrittenBoxes,
    touched: Vec<u32>,
    stored: u64,
    replicas: ReplicaBalances,
    failure: Option<String>,
    /// It comes after `files`, whose threads must end before their files go.
    unpublished: UnpublishedFiles,
}

impl GridRecordWriter {
    /// Opens a writer in `dir`, which it makes if need be.
    pub fn create(store: &Store, dir: &str, options: WriterOptions) -> Result<Self> {
        const CLOSING_THREADS: usize = 4;
        let WriterOptions {
            output,
            is_kind_chosen,
            records: RecordSettings { columns, policy, memory, durability, .. },
        } = options;
        let store = &store.limited_to(durability);
        let (partitioning, memory) = (&output.partitioning, memory.unwrap_or(TASK_MEMORY));
        partitioning.check()?;
        check_honoured(&columns)?;
        let router = Router::new(partitioning)?;
        if store.status(dir)?.is_some() {
            check_vacant(store, dir, &output)?;
        }
        store.make_lasting_dir(dir)?;
        // Cells close while the bins are in use, so the bins leave room for that.
        let (slots, bins) =
            (Slots::new(partitioning, is_kind_chosen), Bins::new(partitioning, memory / 2)?);
        let schema = output.schema.as_ref().filter(|_| output.format.stores_text());
        let boxes = WrittenBoxes::new(
            schema.map(Schema::as_text).transpose()?,
            columns,
            policy,
            partitioning.sindex.has_trees(),
        );
        let format = output.format;
        let files = CellFiles::create(store, dir, output, memory, CLOSING_THREADS)?;
        Ok(Self {
            store: store.clone(),
            dir: dir.into(),
            format,
            router,
            slots,
            bins,
            boxes,
            unpublished: UnpublishedFiles { store: store.clone(), paths: files.created_paths() },
            files,
            replicas: ReplicaBalances::default(),
            touched: Vec::new(),
            stored: 0,
            failure: None,
        })
    }

    /// Stores a record where the kind of index says: in one cell, or in all that it touches.
    pub fn write(&mut self, shape: Shape) -> Result<()> {
        self.place(shape, |writer, bounds| {
            writer.router.search(bounds, &mut writer.touched)?;
            (0..writer.touched.len()).try_for_each(|copy| {
                let at = writer.slots.routed(writer.touched[copy], &mut writer.bins)?;
                writer.push(at, shape, bounds, copy > 0)
            })
        })
    }

    /// Like `write` for each, but they are routed side by side.
    #[doc(hidden)]
    pub fn write_many(&mut self, shapes: &[Shape]) -> Result<()> {
        self.guarded(|writer| {
            let (mut boxes, mut places) = ([Rect::EMPTY; BATCH_SIZE], [0; BATCH_SIZE]);
            for shapes in shapes.chunks(BATCH_SIZE) {
                let mut count = 0;
                for (place, shape) in shapes.iter().enumerate() {
                    match writer.boxes.of(shape)? {
                        Placement::At(bounds) => {
                            (boxes[count], places[count]) = (bounds, place);
                            count += 1;
                        }
                        Placement::Aside(reason) => writer.push_aside(shape.line(), reason)?,
                    }
                }
                let Self { router, touched, slots, bins, files, stored, .. } = writer;
                let found = &mut [0; BATCH_SIZE][..count];
                router.locate(&boxes[..count], found);
                router.route(
                    &boxes[..count],
                    found,
                    touched,
                    #[inline(always)]
                    |at, cell, is_replica| {
                        let (slot, Shape { source, length, .. }) =
                            (slots.routed(cell, bins)?, shapes[places[at]]);
                        *stored += 1;
                        bins.push(slot, source, length, &boxes[at], is_replica, &mut |block| {
                            files.append(block)
                        })
                    },
                )?;
            }
            Ok(())
        })
    }

    /// Appends a record to one cell. If the index replicates, write it to every cell that it touches.
    pub fn write_to(&mut self, cell: u32, shape: Shape) -> Result<()> {
        self.place(shape, |writer, bounds| {
            let at = writer.slots.by_id(cell, &mut writer.bins)?;
            writer.push_keyed(at, shape, bounds)
        })
    }

    /// Appends a record to the cell with this box, which is added if it is new.
    pub fn write_in(&mut self, region: Rect, shape: Shape) -> Result<()> {
        self.place(shape, |writer, bounds| {
            let at = writer.slots.by_region(region, &mut writer.bins)?;
            writer.push_keyed(at, shape, bounds)
        })
    }

    /// Finishes a cell's file in the background. A later write to the cell starts another.
    pub fn close_cell(&mut self, cell: u32) -> Result<()> {
        self.close_cell_reporting(cell.into(), || Ok(()))
    }

    #[doc(hidden)]
    pub fn close_cell_reporting(
        &mut self,
        destination: Destination,
        mut progress: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        self.guarded(|writer| {
            let at = match destination {
                Destination::Cell(id) => writer.slots.by_id(id, &mut writer.bins)?,
                aside => writer.bins.position_aside(aside),
            };
            writer.bins.release(at, &mut |block| writer.files.append(block))?;
            writer.files.set_schema(writer.boxes.layout().cloned().map(Schema::Text));
            writer.files.close(destination, &mut progress)
        })
    }

    /// Closes every cell and writes the master, calling `progress` while it waits.
    pub fn close(mut self, mut progress: impl FnMut() -> Result<()>) -> Result<()> {
        self.guarded(|writer| writer.bins.release_all(&mut |block| writer.files.append(block)))?;
        self.files.set_schema(self.boxes.layout().cloned().map(Schema::Text));
        let mut fragment = self.files.finish(&mut progress)?;
        self.slots.mark_regions(&mut fragment.files);
        fragment.replicas = self.replicas;
        let (store, dir) = (&self.store, &self.dir);
        let check =
            |has_every_cell| ReplicaCheck { store, dir, partitioning: None, has_every_cell };
        if fragment.role == Role::Alone {
            let has_every_cell = fragment.prefix.is_empty() && !has_other_writers(store, dir)?;
            if let Some(problem) =
                check(has_every_cell).find_missing(std::slice::from_ref(&fragment))?
            {
                return Err(Error::input(dir, format!("no index is written, since {problem}")));
            }
        }
        // A task's files may be on a disk that its committer cannot sync.
        store.sync_all(dir, &fragment.written_names())?;
        // From here on, a commit may count on the files.
        lock(&self.unpublished.paths).clear();
        write_json(store, &join(dir, &names::fragment(&fragment.prefix)), &fragment)?;
        match fragment.role {
            Role::Alone => join_writers(store, dir, &|all| check(true).find_missing(all)),
            Role::Task | Role::Reducer { .. } => store.sync(dir),
        }
    }

    /// Decides the columns from more than the first record, if they are still open.
    #[doc(hidden)]
    pub fn preview<'a>(&mut self, shapes: impl Iterator<Item = Shape<'a>>) -> Result<()> {
        self.guarded(|writer| writer.boxes.decide(shapes))
    }

    /// Stores a record in no cell.
    #[doc(hidden)]
    pub fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        self.guarded(|writer| writer.push_aside(record, reason))
    }

    /// Takes what a mapper has sent.
    #[doc(hidden)]
    pub fn receive(&mut self, sent: MapOutput) -> Result<()> {
        self.guarded(|writer| {
            let block = match sent {
                MapOutput::Block(block) => block,
                MapOutput::ColumnTypes(types) => return writer.files.widen(types),
                MapOutput::Receipt(receipt) => {
                    writer.files.keep(receipt);
                    return Ok(());
                }
            };
            if let Destination::Cell(id) = block.destination {
                let at = writer.slots.by_id(id, &mut writer.bins)?;
                writer.slots.admit(at, &block.bounds)?;
            }
            writer.stored += block.stored();
            writer.files.append(block)
        })
    }

    /// How many records have gone into cells, replicas included.
    #[doc(hidden)]
    pub fn stored(&self) -> u64 {
        self.stored
    }

    #[inline(always)]
    fn guarded(&mut self, call: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(Error::FailedEarlier(failure.clone()));
        }
        let outcome = catching_panics(|| self.files.check().and_then(|()| call(self)));
        outcome.inspect_err(|error| self.failure = Some(error.to_string()))
    }

    #[inline(always)]
    fn place(
        &mut self,
        shape: Shape,
        place: impl FnOnce(&mut Self, &Rect) -> Result<()>,
    ) -> Result<()> {
        self.guarded(|writer| match writer.boxes.of(&shape)? {
            Placement::At(bounds) => place(writer, &bounds),
            Placement::Aside(reason) => writer.push_aside(shape.line(), reason),
        })
    }

    fn push_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        self.bins
            .push_aside(self.format.destination(reason), record, &mut |it| self.files.append(it))
    }

    fn push_keyed(&mut self, at: usize, shape: Shape, bounds: &Rect) -> Result<()> {
        let is_replica = self.slots.admit(at, bounds)?;
        if let Some(own) = self.slots.planned_cell_left_by(at, bounds)? {
            self.router.search(bounds, &mut self.touched)?;
            let touched = self.touched.iter().map(|&it| self.slots.id_at(it as usize));
            self.replicas.add_copy(shape.line(), own, touched);
        }
        self.push(at, shape, bounds, is_replica)
    }

    #[inline(always)]
    fn push(&mut self, at: usize, shape: Shape, bounds: &Rect, is_replica: bool) -> Result<()> {
        self.stored += 1;
        self.bins.push(at, shape.source, shape.length, bounds, is_replica, &mut |block| {
            self.files.append(block)
        })
    }
}

/// Removes the files that it still names when it is dropped.
struct UnpublishedFiles {
    store: Store,
    paths: CreatedPaths,
}

impl Drop for UnpublishedFiles {
    fn drop(&mut self) {
        // A storage that has failed once is not asked for each of thousands of files.
        let remove_all = || lock(&self.paths).iter().try_for_each(|path| self.store.remove(path));
        if let Err(error) = catching_panics(remove_all) {
            log::warn!("files of a writer that has failed stay: {error}");
        }
    }
}

/// For a writer that has no prefix.
fn has_other_writers(store: &Store, dir: &str) -> Result<bool> {
    let is_of_another = |name: &str| {
        names::is_fragment(name) || names::prefix_of(name).is_some_and(|it| !it.is_empty())
    };
    Ok(store.list(dir)?.iter().any(|entry| is_of_another(&entry.name)))
}

/// Only writers outside a job may add to a finished index, and only to one that such writers made.
fn check_vacant(store: &Store, dir: &str, output: &TaskOutput) -> Result<()> {
    let entries = store.list(dir)?;
    let has = |test: &dyn Fn(&str) -> bool| entries.iter().any(|entry| test(&entry.name));
    let may_join =
        output.role == Role::Alone && has(&names::is_fragment) && !has_versions(&entries);
    let is_own = |name: &str| {
        name == names::fragment(&output.prefix) || names::prefix_of(name) == Some(&output.prefix)
    };
    let is_rewritten =
        |name: &str| names::is_master(name) || names::is_table(name) || name == names::MANIFEST;
    if has(&is_rewritten) && !may_join || has(&is_own) {
        return Err(Error::input(
            dir,
            "it holds an index already, or files with the names of this writer's; choose another directory",
        ));
    }
    Ok(())
}
