//! The open files of one task, which any number of threads append blocks to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use gridwright_catalog::commit::fragment::{Fragment, TaskFile};
use gridwright_catalog::commit::receipt::Receipt;
use gridwright_catalog::commit::replica_balance::ReplicaBalances;
use gridwright_records::block::{Block, Destination};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::cell_format::FileBody;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::schema::Schema;

use super::closers::Closers;
use super::directory::{OpenFile, OutputDirectory, Schemas, WholeFile};
use super::{CreatedPaths, TaskOutput, bins};

#[derive(Default)]
struct Slot {
    open: Option<OpenFile>,
    /// Files that can take no more. They wait on disk for the cell to close, so that they are not
    /// packed while the mappers hold their memory.
    full: Vec<OpenFile>,
    files_started: u32,
}

pub(crate) struct CellFiles {
    output: TaskOutput,
    directory: Arc<OutputDirectory>,
    slots: Mutex<BTreeMap<Destination, Arc<Mutex<Slot>>>>,
    closers: Mutex<Closers>,
    receipts: Mutex<Vec<Receipt>>,
    /// What the mappers have reported so far.
    types: Mutex<ColumnTypes>,
}

impl CellFiles {
    /// Closing the files may take so much memory, and about so many threads.
    pub fn create(
        store: &Store,
        dir: &str,
        output: TaskOutput,
        memory: usize,
        threads: usize,
    ) -> Result<Self> {
        /// With less, a cell would become too many files.
        const MEMORY_PER_PACKER: usize = 32 * MIB;
        /// Files bound for a cluster mostly wait for it, so several close at once even on one core.
        const COPYING_CLOSERS: (usize, usize) = (4, 16);
        let encoding =
            output.format.encoding(output.partitioning.sindex, output.schema.as_ref())?;
        let closers = match encoding.body {
            FileBody::Packed { .. } => (memory / MEMORY_PER_PACKER).clamp(1, threads.max(1)),
            FileBody::Appended { .. } => threads.clamp(COPYING_CLOSERS.0, COPYING_CLOSERS.1),
        };
        // What the threads' bins leave. Without planned cells there may be any number.
        let for_each_cell = memory.checked_div(output.partitioning.cells.len()).unwrap_or(0);
        let for_each_cell = for_each_cell.saturating_sub(threads * bins::MAX_CAPACITY);
        let directory = Arc::new(OutputDirectory::create(
            store,
            dir,
            &output,
            encoding,
            memory / closers,
            for_each_cell,
        )?);
        Ok(Self {
            output,
            closers: Mutex::new(Closers::new(directory.clone(), closers)),
            directory,
            slots: Mutex::default(),
            receipts: Mutex::default(),
            types: Mutex::default(),
        })
    }

    pub fn created_paths(&self) -> CreatedPaths {
        self.directory.created.clone()
    }

    /// For a writer that has learnt it from its records.
    pub fn set_schema(&mut self, schema: Option<Schema>) {
        if self.output.format.stores_text() {
            self.output.schema = schema;
        }
    }

    pub fn widen(&self, types: ColumnTypes) -> Result<()> {
        if self.directory.schemas.get().is_some() {
            return Err(Error::Bug("the types of columns came after the first file".into()));
        }
        lock(&self.types).absorb(types);
        Ok(())
    }

    /// The first file that is closed fixes the schema.
    fn settle_schema(&self) -> Result<()> {
        if let (Some(shuffled), None) = (&self.output.schema, self.directory.schemas.get()) {
            let stored = self.output.format.stored_schema(shuffled, &lock(&self.types))?;
            self.directory.schemas.get_or_init(|| Schemas { shuffled: shuffled.clone(), stored });
        }
        Ok(())
    }

    pub fn append(&self, block: Block) -> Result<()> {
        let slot = lock(&self.slots).entry(block.destination).or_default().clone();
        let slot = &mut *lock(&slot);
        slot.full.extend(slot.open.take_if(|file| !self.directory.has_room(&file.written, &block)));
        let file = match &mut slot.open {
            Some(file) => file,
            none => {
                slot.files_started += 1;
                none.insert(self.directory.open(block.destination, slot.files_started - 1)?)
            }
        };
        self.directory.append(file, &block)
    }

    pub fn keep(&self, receipt: Receipt) {
        lock(&self.receipts).push(receipt);
    }

    fn closers(&mut self) -> &mut Closers {
        self.closers.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails if a background close has failed since the last call.
    #[inline]
    pub fn check(&mut self) -> Result<()> {
        self.closers().check()
    }

    /// Closes a destination's file, if it has one, in the background.
    pub fn close(
        &mut self,
        destination: Destination,
        progress: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let Some(slot) = lock(&self.slots).get(&destination).cloned() else { return Ok(()) };
        self.settle_schema()?;
        let slot = &mut *lock(&slot);
        slot.full
            .drain(..)
            .chain(slot.open.take())
            .try_for_each(|file| self.closers().submit(file, progress))
    }

    /// Closes every file, and says what was written.
    pub fn finish(mut self, progress: &mut dyn FnMut() -> Result<()>) -> Result<Fragment> {
        if self.output.needs_a_file && lock(&self.slots).is_empty() {
            let open = Some(self.directory.open(Destination::Unplaced, 0)?);
            lock(&self.slots).insert(
                Destination::Unplaced,
                Arc::new(Mutex::new(Slot { open, ..Slot::default() })),
            );
        }
        let destinations: Vec<Destination> = lock(&self.slots).keys().copied().collect();
        destinations.into_iter().try_for_each(|destination| self.close(destination, progress))?;
        let files = self.closers().finish(progress)?;
        self.settle_schema()?;
        self.into_fragment(files)
    }

    /// In place of all else: writes one file that is not made of blocks.
    pub fn finish_with(self, destination: Destination, content: WholeFile) -> Result<Fragment> {
        self.settle_schema()?;
        let file = self.directory.write_whole(destination, content)?;
        self.into_fragment(vec![file])
    }

    fn into_fragment(self, mut files: Vec<TaskFile>) -> Result<Fragment> {
        let stored = self.directory.schemas.get().map(|it| it.stored.clone());
        files.sort_by(|a, b| a.name.cmp(&b.name));
        self.directory.save_checksums(&mut files)?;
        let TaskOutput {
            prefix,
            role,
            format,
            partitioning,
            carries_cells,
            schema,
            needs_receipts,
            is_staged,
            ..
        } = self.output;
        Ok(Fragment {
            format: format.version_for(schema.as_ref()),
            prefix,
            role,
            sindex: partitioning.sindex,
            partitioning: carries_cells.then_some(partitioning),
            data_format: format,
            schema: if format.stores_text() { schema } else { stored },
            files,
            receipts: std::mem::take(&mut lock(&self.receipts)),
            needs_receipts,
            is_staged,
            replicas: ReplicaBalances::default(),
        })
    }
}
