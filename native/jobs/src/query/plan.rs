//! From a filter to the tasks that find its matches, and the threads that run those.

use std::sync::Arc;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::{Split, SplitKind};
use gridwright_geometry::rect::Rect;
use gridwright_tables::row_filter::RowFilter;

use gridwright_records::source::RecordForm;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel::{self, all_cores};
use gridwright_runtime::progress::Progress;
use gridwright_tables::schema::Schema;

use super::filter::{Filter, Search};
use super::filter_test::{FilterTest, Filtering};
use super::lines::LineReprojection;
use super::nearest::NearestQuery;
use super::reading::Reading;
use super::searched::{Searched, report_left_out};
use super::task::{PrintLines, RecordTest, ScanTask, Scanner, Work};
use crate::matching::Matching;
use crate::measure::{Measure, checked_count};
use crate::result::limit::Limit;

/// How the matches are wanted.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub form: RecordForm,
    /// In place of the source's own, which may have more columns.
    pub schema: Option<&'a Schema>,
    /// That of a cluster's tasks. `None` for this machine's threads.
    pub split_size: Option<u64>,
    /// The files whose bounds lie in it are not read, but must still be there, with their sizes.
    pub left_out: Option<Rect>,
    pub filter: Option<&'a Arc<RowFilter>>,
}

impl Request<'_> {
    pub fn of(form: RecordForm) -> Self {
        Self { form, schema: None, split_size: None, left_out: None, filter: None }
    }
}

impl<'a> Searched<'a> {
    /// Gives the matches as lines, each with its end, many at a time.
    pub fn print_lines(
        self,
        search: &Search,
        progress: &Progress,
        print: PrintLines,
    ) -> Result<()> {
        self.print_tasks(search, &self.tasks_for_lines(search, None)?, progress, print)
    }

    pub(crate) fn print_tasks(
        self,
        search: &Search,
        tasks: &[ScanTask],
        progress: &Progress,
        print: PrintLines,
    ) -> Result<()> {
        let step = |lines: &mut ByteList, scanner: &mut Scanner| scanner.print_lines(lines, print);
        self.run(search, tasks, progress, || Ok(ByteList::default()), step).map(drop)
    }

    pub(crate) fn tasks_for_lines(
        self,
        search: &Search,
        split_size: Option<u64>,
    ) -> Result<Vec<ScanTask>> {
        self.as_lines(
            search,
            self.plan(search, Request { split_size, ..Request::of(RecordForm::Csv) })?,
        )
    }

    /// Makes the tasks give their lines in the CRS that is asked for.
    pub(crate) fn as_lines(self, search: &Search, tasks: Vec<ScanTask>) -> Result<Vec<ScanTask>> {
        let lines = LineReprojection::of(self, search)?.map(Arc::new);
        Ok(tasks.into_iter().map(|task| ScanTask { lines: lines.clone(), ..task }).collect())
    }

    pub fn count(self, search: &Search, most: Option<u64>, progress: &Progress) -> Result<u64> {
        let (mut request, limit) = (Request::of(RecordForm::Geometry), Limit::new(most));
        let mut settled = 0;
        if let Self::Index(index) = self {
            request.left_out = match search.filter {
                _ if index.has_replicas() => None,
                Filter::Everything | Filter::InCells => Some(Rect::PLANE),
                Filter::Window(window) if search.filter_crs.is_none() => Some(window),
                _ => None,
            };
            let files = index.files().iter().zip(&index.regions);
            let whole = files.filter(|(_, it)| {
                request.left_out.is_some_and(|window| window.holds(&it.closed()))
            });
            settled = whole.fold(0, |sum: u64, (file, _)| sum.saturating_add(file.records));
        }
        let tasks = self.plan(search, request)?;
        let step = |(): &mut (), scanner: &mut Scanner| {
            let mut count = 0;
            let has_more = scanner.read(|_| count += 1)?;
            limit.pass(count, |_| Ok(())).map(|()| has_more)
        };
        let counted = limit
            .pass(settled as usize, |_| Ok(()))
            .and_then(|()| self.run(search, &tasks, progress, || Ok(()), step));
        limit.settle(counted).map(|_| limit.rows())
    }

    /// Runs them on this machine. Each thread has one state, and calls `step` until it is false.
    pub fn run<S: Send>(
        self,
        search: &Search,
        tasks: &[ScanTask],
        progress: &Progress,
        start: impl Fn() -> Result<S> + Sync,
        step: impl Fn(&mut S, &mut Scanner) -> Result<bool> + Sync,
    ) -> Result<Vec<S>> {
        let run_task = |(state, malformed): &mut (Option<S>, u64), at: usize| {
            let state = match state {
                Some(state) => state,
                none => none.insert(start()?),
            };
            let mut scanner = tasks[at].start(self.store())?;
            while step(state, &mut scanner)? {
                progress.check()?;
            }
            *malformed += scanner.malformed();
            progress.advance(Split::total_size(tasks[at].splits()) as usize)
        };
        progress.expect(tasks.iter().map(|it| Split::total_size(it.splits())).sum());
        let threads = search.threads.unwrap_or_else(all_cores);
        let (states, malformed): (Vec<_>, Vec<_>) =
            parallel::fold(threads, tasks.len(), || (None, 0), run_task)?.into_iter().unzip();
        match self {
            Self::Input(store, input) => {
                input.check_unchanged(store)?;
                input.note_malformed(malformed.into_iter().sum());
            }
            Self::Index(index) => report_left_out(index.dir(), malformed.into_iter().sum()),
        }
        Ok(states.into_iter().flatten().collect())
    }

    fn reading(
        self,
        search: &Search,
        request: Request,
        parses: bool,
        matching: Matching,
    ) -> Result<Arc<Reading>> {
        // The values of text are checked as its records are parsed.
        let has_checks = request.schema.is_some_and(|it| {
            it.as_text().is_ok_and(|it| it.encoding.is_some() || !it.types.is_empty())
        });
        let schema =
            (parses || has_checks || request.filter.is_some() || search.target.crs.is_some())
                .then(|| request.schema.map_or_else(|| self.schema(), Ok).cloned())
                .transpose()?;
        let ((policy, escape_check), is_of_index) =
            (self.admission(), matches!(self, Self::Index(_)));
        Ok(Arc::new(Reading {
            schema,
            form: request.form,
            by_boxes: search.by_boxes,
            policy,
            escape_check,
            is_of_index,
            skips_bad: search.skips_bad,
            matching,
            filter: request.filter.cloned(),
        }))
    }

    pub fn plan(self, search: &Search, request: Request) -> Result<Vec<ScanTask>> {
        search.check()?;
        if let Self::Index(index) = self
            && index.is_under_other_columns()
        {
            log::warn!("{:?} has its own columns; to query by others, index it again", index.dir());
        }
        let filtering = Filtering { searched: self, search };
        let FilterTest { test, matching, files } = match &search.filter {
            Filter::Everything => filtering.all(RecordTest::EvenUnplaced)?,
            Filter::InCells => filtering.all(RecordTest::None)?,
            &Filter::Window(window) => filtering.window(window)?,
            Filter::Wkt(wkt) => filtering.wkt(wkt)?,
            Filter::File(path) => filtering.file(path)?,
            &Filter::Within(point, distance) => filtering.within(point, distance)?,
            &Filter::Nearest { point, count, surface } => {
                let measure @ Measure { metric, .. } = &Measure::on(surface, || self.crs())?;
                let (point, matching) = filtering.measuring_from(point, measure, 0.0)?;
                let has_records = !matches!(self, Self::Index(index) if index.files().is_empty());
                let (reading, count) =
                    (&self.reading(search, request, has_records, matching)?, checked_count(count)?);
                let threads = search.threads.unwrap_or_else(all_cores);
                let query = NearestQuery {
                    searched: self,
                    reading,
                    metric: *metric,
                    point,
                    count,
                    threads,
                };
                return Ok(vec![ScanTask::new(Work::Give(query.run()?))]);
            }
        };
        let wanted = files
            .into_iter()
            .filter(|(bounds, _)| !request.left_out.is_some_and(|it| it.holds(bounds)));
        let (mut splits, mut parses) = (Vec::from_iter(wanted.map(|(_, split)| split)), true);
        if let Self::Index(index) = self {
            match test {
                RecordTest::EvenUnplaced if index.format().is_for_other_tools() => {
                    splits.extend(index.unplaced_splits()?)
                }
                RecordTest::EvenUnplaced => splits.extend(index.skipped_splits()?),
                _ => {}
            }
            let needs_boxes = |it: &Split| {
                it.window.is_some() || index.sindex().replicates() || it.kind == SplitKind::Skipped
            };
            parses = splits.iter().any(|it| needs_boxes(it) || !index.format().stores_text());
        }
        let reading = self.reading(search, request, parses, matching)?;
        let task =
            |split: Split| ScanTask::new(Work::Read(split.into(), reading.clone(), test.clone()));
        let for_threads = || Split::for_threads(&splits, search.threads.unwrap_or_else(all_cores));
        Ok(request
            .split_size
            .map_or_else(for_threads, |size| Split::divide(&splits, size))
            .into_iter()
            .map(task)
            .collect())
    }
}

/// A query as tasks of at most about `split_size` bytes, with paths that hold on every node.
pub fn scan_tasks(
    index: &Snapshot,
    search: impl Into<Search>,
    split_size: u64,
) -> Result<Vec<ScanTask>> {
    let mut tasks = Searched::Index(index).tasks_for_lines(&search.into(), Some(split_size))?;
    for task in &mut tasks {
        if let Work::Read(split, ..) = &mut task.work {
            **split = split.resolved(&index.store)?;
        }
    }
    Ok(tasks)
}
