//! The matches of a query, as batches of the chosen columns.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::{Projection, TextValues};
use gridwright_tables::results::records::Records;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::rows::from_text::RowMaker;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Layout;

use super::filter::{Filter, Search};
use super::plan::Request;
use super::searched::{OpenInput, Searched, report_left_out};
use super::task::{ScanTask, Scanner};
use crate::first_records::FIRST_RECORDS;
use crate::matching::Reread;
use crate::result::limit::Limit;
use crate::result::reproject::{ResultCrs, ResultReprojection};
use crate::result::select::{Catalogue, ColumnOrigin};
use crate::result::{BATCH_BYTES, BATCH_ROWS, Deliver, Producer, new_batch};

pub(crate) struct Question {
    pub store: Store,
    pub source: OpenInput,
    pub search: Search,
    pub select: Option<String>,
    pub limit: Option<u64>,
    pub crs: ResultCrs,
}

/// A query that is planned.
pub(crate) struct ScanRows {
    question: Question,
    /// That which the records are read with.
    read: Schema,
    projection: Projection,
    schema: ResultSchema,
    origins: Vec<ColumnOrigin>,
    reprojection: ResultReprojection,
    tasks: Vec<ScanTask>,
}

impl ScanRows {
    pub fn new(question: Question, values: TextValues, progress: &Progress) -> Result<Self> {
        let (searched, search) = (question.source.searched(&question.store), &question.search);
        let own = &searched.schema()?.clone().read_for(values).with_crs(searched.crs()?);
        let plan = |request| searched.plan(search, request);
        let text_tasks = own
            .as_text()
            .is_ok()
            .then(|| plan(Request { schema: Some(own), ..Request::of(RecordForm::Row) }))
            .transpose()?;
        let needs_types = own.needs_types_for(values);
        let types = match &text_tasks {
            Some(tasks) => {
                types_of_matches(searched, own.as_text()?, search, tasks, needs_types, progress)?
            }
            None => ColumnTypes::default(),
        };
        let table = own.as_stored_table(&types)?;
        let mut inputs = [Projection::new(own, table, values)];
        inputs[0].is_reprojected = search.target.crs.is_some();
        let catalogue = Catalogue::new(&mut inputs, false);
        let chosen = catalogue.select(question.select.as_deref())?;
        let ((mut schema, origins), [mut projection]) = (catalogue.into_result(chosen), inputs);
        let reprojection = ResultReprojection::new(
            (&mut schema, &origins),
            &[(searched.name(), &projection)],
            &question.crs,
            search.skips_bad,
            |error, _| error,
        )?;
        projection.has_whole_rows = matches!(search.filter, Filter::Nearest { .. });
        let read = projection.narrowed(own);
        let request = Request { schema: Some(&read), ..Request::of(projection.form(&read)) };
        let tasks = text_tasks.map_or_else(|| searched.plan(search, request), Ok)?;
        Ok(Self { question, read, projection, schema, origins, reprojection, tasks })
    }

    /// `left_out` counts the records that cannot be reprojected.
    fn batch(
        &self,
        decoder: &mut Decoder,
        records: &Records,
        rows: usize,
        left_out: &AtomicU64,
    ) -> Result<RecordBatch> {
        let columns = decoder.decode(records, &Vec::from_iter(0..rows as u32))?;
        let chosen = self.origins.iter().filter_map(|it| {
            if let ColumnOrigin::Input(_, at) = it { Some(columns[*at].clone()) } else { None }
        });
        let refuse = |_, reprojection: &_, bounds: &_, cause| match self
            .question
            .source
            .searched(&self.question.store)
        {
            Searched::Input(store, input) => {
                input.reread(store).refusal(reprojection, bounds, cause)
            }
            searched => {
                let splits = &Vec::from_iter(self.tasks.iter().flat_map(|it| it.splits()).cloned());
                let (store, name, options) = (
                    searched.store(),
                    searched.name(),
                    ReadOptions::new(&self.read, RecordPolicy::STORED),
                );
                Reread { store, name, splits, options }.refusal(reprojection, bounds, cause)
            }
        };
        let batch = new_batch(&self.schema.plain(), chosen.collect())?;
        self.reprojection.apply(batch, &|_, count| _ = left_out.fetch_add(count, Relaxed), &refuse)
    }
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

impl Producer for ScanRows {
    /// The number of rows.
    type Summary = u64;

    fn schema(&self) -> &ResultSchema {
        &self.schema
    }

    fn produce(&self, progress: &Progress, deliver: Deliver) -> Result<u64> {
        let (searched, limit) =
            (self.question.source.searched(&self.question.store), Limit::new(self.question.limit));
        let left_out = AtomicU64::new(0);
        let start = || {
            Ok((Decoder::new(searched.name(), &self.read, &self.projection)?, Records::default()))
        };
        let step = |(decoder, records): &mut (Decoder, Records), scanner: &mut Scanner| {
            let has_more = scanner.read_into(records)?;
            // A table's rows are taken from one batch of its reader, since that needs no copy.
            let is_due = records.has_columns()
                || self.question.limit.is_some()
                || records.len() >= BATCH_ROWS
                || records.size() >= BATCH_BYTES;
            if is_due || !has_more {
                // Rows that cannot be reprojected do not count, so all may be needed.
                let most = self.question.limit.filter(|_| !self.question.search.skips_bad);
                let rows = records.len().min(most.map_or(usize::MAX, |it| it as usize));
                let batch = (rows > 0)
                    .then(|| self.batch(decoder, records, rows, &left_out))
                    .transpose()?;
                limit.pass(batch.as_ref().map_or(0, RecordBatch::num_rows), |rows| {
                    batch.map_or(Ok(()), |it| deliver(it.slice(0, rows)))
                })?;
                records.clear();
            }
            Ok(has_more)
        };
        limit.settle(searched.run(&self.question.search, &self.tasks, progress, start, step))?;
        self.question.source.report_malformed();
        report_left_out(searched.name(), left_out.into_inner());
        Ok(limit.rows())
    }
}
