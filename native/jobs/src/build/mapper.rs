//! Runs map tasks: reads their splits, and routes the batches into blocks.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use gridwright_catalog::commit::receipt::{Receipt, Tally, TaskId};
use gridwright_catalog::split::Split;
use gridwright_partition::router::{BATCH_SIZE, Router};
use gridwright_records::batch::{Batch, BatchSink, SetAside, Span};
use gridwright_records::block::Block;
use gridwright_records::file_split::STANDARD_INPUT;
use gridwright_records::source::{EscapeCheck, Source};
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_tables::formats::Format;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::rows::from_text::{AsRows, RowMaker};
use gridwright_tables::text_input::for_text;
use gridwright_text::pipe::piped_source;

use super::digesting::{Assignment, Digesting};
use super::map_task::MapTask;
use super::order_watch::OrderWatch;
use super::plan::Plan;
use super::selection::{Selecting, Selection};
use super::shuffle::MapOutput;
use crate::matching::Reread;
use crate::output::bins::Bins;
use crate::writer::options::TASK_MEMORY;

/// Takes what a mapper sends to the reducers.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(MapOutput) -> Result<()>;

/// Is given tasks, and is then stepped until they are read, so that its front can report between
/// the steps. Its buffers serve task after task.
pub struct Mapper {
    store: Store,
    plan: Arc<Plan>,
    refuses_returns: bool,
    waiting: VecDeque<(Split, Option<Assignment>)>,
    splits_given: usize,
    source: Option<Box<dyn Source>>,
    /// That of the split which is being read, and how many records had been read before it.
    digesting: Option<(Digesting, u64)>,
    /// It gathers the tasks and the inputs.
    receipt: Receipt,
    /// The one that is being read, unless that is a pipe.
    split: Option<Split>,
    /// If lines must become rows.
    row_maker: Option<RowMaker>,
    axis_order: Option<OrderWatch>,
    blocks: BlockBuilder,
}

struct BlockBuilder {
    router: Arc<Router>,
    format: Format,
    bins: Bins,
    /// Scratch for the router.
    touched: Vec<u32>,
    tally: Tally,
}

impl Plan {
    fn read_options(&self, refuses_returns: bool) -> ReadOptions<'_> {
        ReadOptions {
            refuses_returns,
            form: self
                .selection
                .as_ref()
                .map_or_else(|| self.data_format.record_form(&self.schema), Selection::input_form),
            escape_check: match self.suspects_dir {
                Some(_) => self.escape_check,
                None => self.escape_check.min(EscapeCheck::Conflicts),
            },
            filter: self.filter.as_ref(),
            ..ReadOptions::new(self.input_schema(), self.policy)
        }
    }
}

impl Mapper {
    /// The mapper of one task's process.
    pub fn new(store: &Store, plan: Arc<Plan>) -> Result<Self> {
        let (router, memory) =
            (Router::new(&plan.partitioning)?, plan.memory.unwrap_or(TASK_MEMORY));
        Self::sharing(store, plan, Arc::new(router), memory)
    }

    pub(crate) fn sharing(
        store: &Store,
        plan: Arc<Plan>,
        router: Arc<Router>,
        memory: usize,
    ) -> Result<Self> {
        let blocks = BlockBuilder {
            router,
            format: plan.data_format,
            bins: Bins::new(&plan.partitioning, memory)?,
            touched: Vec::new(),
            tally: Tally::default(),
        };
        Ok(Self {
            store: store.clone(),
            split: None,
            row_maker: plan
                .input_schema()
                .as_text()
                .ok()
                .filter(|_| !plan.data_format.stores_text() || plan.selection.is_some())
                .map(|layout| {
                    RowMaker::new(layout)
                        .starting_from(plan.column_types.clone().unwrap_or_default())
                }),
            axis_order: plan.unnamed_point.clone().map(OrderWatch::new),
            plan,
            refuses_returns: false,
            waiting: VecDeque::new(),
            splits_given: 0,
            source: None,
            digesting: None,
            receipt: Receipt::default(),
            blocks,
        })
    }

    /// For a transport that would take a CR for the end of a record.
    pub fn refusing_returns(self, refuses_returns: bool) -> Self {
        Self { refuses_returns, ..self }
    }

    pub fn add_task(&mut self, MapTask { id, splits, mut assignments, indexes }: MapTask) {
        self.splits_given += splits.len();
        assignments.resize(splits.len(), None);
        self.waiting.extend(splits.into_iter().zip(assignments));
        self.receipt.indexes.extend(indexes);
        self.receipt.tasks.extend(id);
    }

    /// Takes the lines of a pipe as its first task. Only if it `starts_a_file` are titles and
    /// header dropped.
    pub fn add_pipe(
        &mut self,
        pipe: impl Read + Send + 'static,
        starts_a_file: bool,
        id: Option<TaskId>,
    ) -> Result<()> {
        let preambles = starts_a_file.then_some(&self.plan.preamble[..]);
        self.source = Some(piped_source(
            pipe,
            preambles,
            for_text(self.plan.read_options(self.refuses_returns))?,
            self.plan.filter.as_ref().and_then(RowFilter::for_lines),
            &self.plan.crs_of_lines,
        )?);
        self.row_maker.iter_mut().try_for_each(|it| it.reproject_as(&self.plan.crs_of_lines))?;
        self.splits_given += 1;
        self.receipt.tasks.extend(id);
        Ok(())
    }

    /// Routes some more records, and says how many bytes they took. `None` once all are read.
    pub fn step(&mut self, emit: Emit) -> Result<Option<usize>> {
        self.read_more(emit).inspect_err(|error| self.plan.report(&self.store, error))
    }

    fn read_more(&mut self, emit: Emit) -> Result<Option<usize>> {
        loop {
            let (blocks, axis_order) = (&mut self.blocks, self.axis_order.as_mut());
            let (plan, sink) = (&self.plan, &mut Routing { blocks, axis_order, emit });
            let name = self.split.as_ref().map_or(STANDARD_INPUT, |it| &it.file.path);
            let read = match (&mut self.source, &plan.selection, &mut self.row_maker) {
                (Some(source), Some(selection), maker) => {
                    let mut selecting =
                        Selecting::new(selection, plan.data_format.record_form(&plan.schema), sink);
                    let read = source.read(&mut selecting)?;
                    let reread = Reread {
                        store: &self.store,
                        name,
                        splits: self.split.as_slice(),
                        options: plan.read_options(false),
                    };
                    selecting.flush(reread, maker.as_mut()).map(|()| read)?
                }
                (Some(source), None, Some(maker)) => {
                    source.read(&mut AsRows { maker, name, sink })?
                }
                (Some(source), None, None) => source.read(sink)?,
                (None, ..) => None,
            };
            if read.is_some() {
                return Ok(read);
            }
            self.source = None;
            if let Some((digesting, _)) = &mut self.digesting
                && digesting.step()?
            {
                return Ok(Some(0));
            }
            let read = self.blocks.tally.read;
            self.receipt
                .shares
                .extend(self.digesting.take().map(|(it, before)| it.finish(read - before)));
            let Some((split, assignment)) = self.waiting.pop_front() else { return Ok(None) };
            self.digesting = assignment.map(|it| (Digesting::new(&self.store, it), read));
            let mut open = split.open_file(&self.store)?;
            if let Some((digesting, _)) = &self.digesting
                && !self.store.has_stand_in(&split.file.path)
            {
                open.file = digesting.tap(open.file);
            }
            self.source =
                Some(split.source_of(open, self.plan.read_options(self.refuses_returns))?);
            self.row_maker.iter_mut().try_for_each(|it| it.reproject_as(&split.file.crs))?;
            self.axis_order.iter_mut().for_each(|it| it.begin(split.clone()));
            self.split = Some(split);
        }
    }

    /// About what share of its tasks has been read.
    pub fn progress(&self) -> f32 {
        let unread =
            self.waiting.len() as f32 + self.source.as_ref().map_or(0.0, |it| 1.0 - it.progress());
        1.0 - unread / self.splits_given.max(1) as f32
    }

    /// Reads what is left, and sends the remaining blocks and last the receipt.
    pub fn finish(mut self, emit: Emit) -> Result<Tally> {
        while self.step(emit)?.is_some() {}
        let axis_order = self
            .axis_order
            .take()
            .map(|it| {
                it.finish(&self.store, self.plan.read_options(self.refuses_returns)).map(Box::new)
            })
            .transpose()?;
        let BlockBuilder { bins, tally, .. } = &mut self.blocks;
        bins.release_all(&mut counting(&mut tally.stored, emit))?;
        self.row_maker
            .filter(|_| self.plan.selection.is_none())
            .map_or(Ok(()), |maker| emit(MapOutput::ColumnTypes(maker.types)))?;
        emit(MapOutput::Receipt(Receipt { tally: *tally, axis_order, ..self.receipt }))?;
        Ok(*tally)
    }
}

fn counting(stored: &mut u64, emit: Emit) -> impl FnMut(Block) -> Result<()> {
    move |block| {
        *stored += block.stored();
        emit(MapOutput::Block(block))
    }
}

struct Routing<'a> {
    blocks: &'a mut BlockBuilder,
    axis_order: Option<&'a mut OrderWatch>,
    emit: Emit<'a>,
}

impl BatchSink for Routing<'_> {
    fn take(&mut self, Batch { boxes, spans, bytes, .. }: Batch) -> Result<()> {
        let BlockBuilder { router, bins, touched, tally, .. } = self.blocks;
        tally.read += boxes.len() as u64;
        self.axis_order.iter_mut().for_each(|it| it.add(boxes));
        let (spans, sink) = (&spans[..boxes.len()], &mut counting(&mut tally.stored, self.emit));
        let found = &mut [0; BATCH_SIZE][..boxes.len()];
        router.locate(boxes, found);
        bins.expect(found);
        router.route(
            boxes,
            found,
            touched,
            #[inline(always)]
            |at, cell, is_replica| {
                let Span { start, length } = spans[at];
                bins.push(cell as usize, &bytes[start..], length, &boxes[at], is_replica, sink)
            },
        )
    }

    fn filter_out(&mut self, count: u64) {
        self.blocks.tally.filtered += count;
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        let BlockBuilder { format, bins, tally, .. } = self.blocks;
        tally.read += 1;
        tally.skipped += 1;
        bins.push_aside(
            format.destination(reason),
            record,
            &mut counting(&mut tally.stored, self.emit),
        )
    }
}
