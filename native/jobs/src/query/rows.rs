//! The matches of a query, as batches of the chosen columns.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use gridwright_catalog::split::Split;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::{EscapeCheck, RecordForm};
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::results::records::Records;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::rows::from_text::RowMaker;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Layout;
use serde::{Deserialize, Serialize};

use super::filter::{Filter, Search};
use super::plan::Request;
use super::searched::{OpenInput, Searched, report_left_out};
use super::task::{RecordTest, ScanTask, Scanner};
use crate::first_records::FIRST_RECORDS;
use crate::matching::Reread;

use crate::result::clauses::ParsedClauses;
use crate::result::groups::Gatherer;
use crate::result::limit::Limit;
use crate::result::plan::{GatheredInput, LeftOut, ResultPlan};
use crate::result::planning::{PlannedInput, PlannedResult, Planner, RightTest, Wanted};
use crate::result::reproject::ResultCrs;
use crate::result::{BATCH_BYTES, BATCH_ROWS, Deliver};

/// How the matches of any task become rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RowPlan {
    /// What messages call the input.
    name: String,
    /// That which the records are read with.
    read: Schema,
    policy: RecordPolicy,
    escape_check: EscapeCheck,
    filter: Option<Arc<RowFilter>>,
    projection: Projection,
    pub result: ResultPlan,
    skips_bad: bool,
}

/// What the threads of one run share.
pub(crate) struct RowRun<'a> {
    pub plan: &'a RowPlan,
    pub inputs: &'a [GatheredInput<'a>],
    pub limit: &'a Limit,
    pub left_out: &'a LeftOut,
    pub deliver: Deliver<'a>,
}

impl RowPlan {
    /// Gives the tasks too, of at most about `split_size` bytes if they are for a cluster.
    pub fn new(
        searched: Searched,
        search: &Search,
        (clauses, wanted): (&ParsedClauses, &Wanted),
        split_size: Option<u64>,
        progress: &Progress,
    ) -> Result<(Self, Vec<ScanTask>)> {
        let crs = wanted
            .has_rows()
            .then(|| ResultCrs::new(&search.target, wanted.format()))
            .transpose()?;
        let own = &searched
            .schema()?
            .clone()
            .read_for(wanted.text_values(clauses))
            .with_crs(searched.crs()?);
        let (is_nearest, has_condition) =
            (matches!(search.filter, Filter::Nearest { .. }), clauses.condition.is_some());
        let for_text = Request { schema: Some(own), split_size, ..Request::of(RecordForm::Row) };
        // Any record may be tested on the way to the nearest that pass.
        let all = &Search { filter: Filter::Everything, filter_crs: None, ..search.clone() };
        let text_tasks = own
            .as_text()
            .is_ok()
            .then(|| {
                searched.plan(if is_nearest && has_condition { all } else { search }, for_text)
            })
            .transpose()?;
        let find_types = &mut |_, of_all| match &text_tasks {
            None => Ok(ColumnTypes::default()),
            Some(tasks) if has_condition => types_of_matches(
                searched,
                own.as_text()?,
                search,
                &all_that_are_tested(tasks),
                of_all,
                progress,
            ),
            Some(tasks) => {
                types_of_matches(searched, own.as_text()?, search, tasks, of_all, progress)
            }
        };
        let inputs = [PlannedInput {
            name: searched.name(),
            schema: own,
            is_reprojected: wanted.has_rows() && search.target.crs.is_some(),
        }];
        let PlannedResult { plan: result, mut projections, mut filters } = Planner::new(
            &inputs, false, clauses, wanted, find_types,
        )?
        .finish(RightTest::USUAL, crs.as_ref(), search.skips_bad)?;
        let (mut projection, filter) = (projections.remove(0), filters.remove(0));
        projection.has_whole_rows = is_nearest;
        let read = projection.narrowed(own);
        let tasks = match text_tasks {
            Some(tasks) if !has_condition => tasks,
            Some(tasks) if !is_nearest => ScanTask::changed(&tasks, |reading, _| {
                (reading.schema, reading.filter) = (Some(own.clone()), filter.clone())
            }),
            Some(_) => searched.plan(search, Request { filter: filter.as_ref(), ..for_text })?,
            None => searched.plan(
                search,
                Request {
                    schema: Some(&read),
                    filter: filter.as_ref(),
                    form: projection.form(&read),
                    ..for_text
                },
            )?,
        };
        let (policy, escape_check) = searched.admission();
        let (name, skips_bad) = (searched.name().into(), search.skips_bad);
        Ok((
            Self { name, read, policy, escape_check, filter, projection, result, skips_bad },
            tasks,
        ))
    }

    pub fn input<'a>(&'a self, store: &'a Store, splits: &'a [Split]) -> GatheredInput<'a> {
        let options = ReadOptions {
            escape_check: self.escape_check,
            filter: self.filter.as_ref(),
            ..ReadOptions::new(&self.read, self.policy)
        };
        GatheredInput {
            reread: Reread { store, name: &self.name, splits, options },
            projection: &self.projection,
        }
    }
}

impl<'a> RowRun<'a> {
    /// The state of one thread.
    pub fn start(&self) -> Result<(Decoder<'a>, Records)> {
        Ok((
            Decoder::new(&self.plan.name, &self.plan.read, &self.plan.projection)?,
            Records::default(),
        ))
    }

    /// Reads some more matches; false at the end.
    pub fn step(
        &self,
        (decoder, records): &mut (Decoder, Records),
        scanner: &mut Scanner,
    ) -> Result<bool> {
        let has_more = scanner.read_into(records)?;
        // A table's rows are taken from one batch of its reader, since that needs no copy.
        let is_due = records.has_columns()
            || self.limit.most().is_some()
            || records.len() >= BATCH_ROWS
            || records.size() >= BATCH_BYTES;
        if is_due || !has_more {
            // Rows that cannot be reprojected do not count, so all may be needed.
            let most = self.limit.most().filter(|_| !self.plan.skips_bad);
            let rows = records.len().min(most.map_or(usize::MAX, |it| it as usize));
            let batch = (rows > 0).then(|| self.batch(decoder, records, rows)).transpose()?;
            self.limit.pass(batch.as_ref().map_or(0, RecordBatch::num_rows), |rows| {
                batch.map_or(Ok(()), |it| (self.deliver)(it.slice(0, rows)))
            })?;
            records.clear();
        }
        Ok(has_more)
    }

    fn batch(&self, decoder: &mut Decoder, records: &Records, rows: usize) -> Result<RecordBatch> {
        let columns = decoder.decode(records, &Vec::from_iter(0..rows as u32))?;
        self.plan.result.batch_of_one(&columns, rows, self.inputs, self.left_out)
    }
}

/// A condition meets every record that a source gives, before the exact test, and may leave out one that is malformed.
fn all_that_are_tested(tasks: &[ScanTask]) -> Vec<ScanTask> {
    ScanTask::changed(tasks, |reading, test| {
        (*test, reading.policy.skip_bad) = (RecordTest::EvenUnplaced, true)
    })
}

/// The types of text are those of the matches, so that a small query reads little. If they are not
/// `all_needed`, the first show how many columns there are.
fn types_of_matches(
    searched: Searched,
    layout: &Layout,
    search: &Search,
    tasks: &[ScanTask],
    all_needed: bool,
    progress: &Progress,
) -> Result<ColumnTypes> {
    let (limit, all) = (
        Limit::new((!all_needed).then_some(FIRST_RECORDS as u64)),
        Mutex::new(RowMaker::new(layout).types),
    );
    let step = |maker: &mut RowMaker, scanner: &mut Scanner| {
        let (mut count, mut failure) = (0, None);
        let has_more = scanner.read(|line| {
            count += 1;
            if let Err(cause) = maker.parse_row(line) {
                failure.get_or_insert_with(|| format!("{cause}, in {:?}", excerpt(line)));
            }
        })?;
        failure.map_or(Ok(()), |problem| Err(Error::input(searched.name(), problem)))?;
        lock(&all).absorb(maker.types.clone());
        limit.pass(count, |_| Ok(())).map(|()| has_more)
    };
    limit.settle(searched.run(search, tasks, progress, || Ok(RowMaker::new(layout)), step))?;
    Ok(std::mem::take(&mut lock(&all)))
}

/// A query that is planned for this machine.
pub(crate) struct ScanRows {
    store: Store,
    source: OpenInput,
    search: Search,
    plan: RowPlan,
    tasks: Vec<ScanTask>,
    splits: Vec<Split>,
}

impl ScanRows {
    pub fn new(
        store: &Store,
        source: OpenInput,
        search: &Search,
        asked: (&ParsedClauses, &Wanted),
        progress: &Progress,
    ) -> Result<Self> {
        let (plan, tasks) = RowPlan::new(source.searched(store), search, asked, None, progress)?;
        let splits = match &source {
            OpenInput::Input(input) => input.splits.clone(),
            OpenInput::Index(_) => tasks.iter().flat_map(ScanTask::splits).cloned().collect(),
        };
        Ok(Self { store: store.clone(), source, search: search.clone(), plan, tasks, splits })
    }
}

impl Gatherer for ScanRows {
    /// The number of rows.
    type Summary = u64;

    fn plan(&self) -> &ResultPlan {
        &self.plan.result
    }

    fn inputs(&self) -> Vec<GatheredInput<'_>> {
        vec![self.plan.input(&self.store, &self.splits)]
    }

    fn gather(&self, limit: Option<u64>, progress: &Progress, deliver: Deliver) -> Result<u64> {
        let (searched, limit, left_out) =
            (self.source.searched(&self.store), &Limit::new(limit), &LeftOut::default());
        let run = RowRun { plan: &self.plan, inputs: &self.inputs(), limit, left_out, deliver };
        limit.settle(searched.run(
            &self.search,
            &self.tasks,
            progress,
            || run.start(),
            |state, scanner| run.step(state, scanner),
        ))?;
        self.source.report_malformed();
        report_left_out(searched.name(), left_out.malformed[0].load(Relaxed));
        Ok(limit.rows())
    }
}
