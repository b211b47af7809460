//! Queries: from a filter to scans, which threads or Hadoop's tasks then run.

pub(crate) mod filter;
mod nearest;
pub(crate) mod scan;
mod target;

use std::sync::Arc;

use self::filter::{Filter, Query, Search};
use self::nearest::NearestQuery;
use self::scan::{Reading, Scan, Scanner, Test, Work};
use self::target::Target;
use super::dataset::crs_of;
use super::measure::{check_measurable, checked_count, common_crs, metric_for};
use super::split::{Split, SplitKind};
use crate::error::Result;
use crate::formats::crs::Crs;
use crate::formats::policy::RecordPolicy;
use crate::formats::source::{ReadOptions, RecordForm};
use crate::geometry::distance::Metric;
use crate::geometry::rect::Rect;
use crate::jobs::measure::Distance;
use crate::runtime::parallel::{self, all_cores};
use crate::table::index::Index;

impl Index {
    /// Gives each matching record to `each` once: many whole lines a call, from several threads, in
    /// no set order.
    pub fn query(&self, query: Query, each: impl Fn(&[u8]) -> Result<()> + Sync) -> Result<()> {
        self.search(&query.into(), each)
    }

    /// The number of matching records. Files that lie wholly in the window are not read.
    pub fn count(&self, query: Query) -> Result<u64> {
        self.count_matches(&query.into())
    }

    /// Like `query`, for any filter. The nearest records come in their order.
    pub fn search(&self, search: &Search, each: impl Fn(&[u8]) -> Result<()> + Sync) -> Result<()> {
        let print = |text: &mut Vec<u8>, scanner: &mut Scanner| {
            text.clear();
            let has_more = scanner.read(|record| {
                text.extend_from_slice(record);
                text.push(b'\n');
            })?;
            if !text.is_empty() {
                each(text)?;
            }
            Ok(has_more)
        };
        self.run_search(search, RecordForm::Csv, Vec::new, print).map(drop)
    }

    /// Like `count`, for any filter.
    pub fn count_matches(&self, search: &Search) -> Result<u64> {
        let settled_in = match search.filter {
            _ if self.has_replicas() => None,
            Filter::Everything | Filter::InCells => Some(Rect::PLANE),
            Filter::Window(window) => Some(window),
            _ => None,
        };
        let is_settled = |bounds: &Rect| settled_in.is_some_and(|window| window.holds(bounds));
        let files = self.files().iter().zip(&self.regions);
        let settled = files.filter(|(_, it)| is_settled(&it.closed())).map(|(it, _)| it.records);
        let scans =
            self.plan(search, RecordForm::Geometry, Split::SIZE_FOR_THREADS, &is_settled)?;
        let counts = self.run_scans(search, &scans, || 0, |count, it| it.read(|_| *count += 1))?;
        Ok(settled.chain(counts).fold(0, u64::saturating_add))
    }

    /// The query as tasks of at most about `split_size` bytes, with paths that hold on every node.
    #[doc(hidden)]
    pub fn scans(&self, search: impl Into<Search>, split_size: u64) -> Result<Vec<Scan>> {
        let mut scans = self.plan(&search.into(), RecordForm::Csv, split_size, &|_| false)?;
        for scan in &mut scans {
            if let Work::Read(split, ..) = &mut scan.0 {
                **split = split.resolved(&self.store)?;
            }
        }
        Ok(scans)
    }

    /// Runs it on this machine. Each thread has one state, and calls `step` until it is false.
    pub(super) fn run_search<S: Send>(
        &self,
        search: &Search,
        form: RecordForm,
        start: impl Fn() -> S + Sync,
        step: impl Fn(&mut S, &mut Scanner) -> Result<bool> + Sync,
    ) -> Result<Vec<S>> {
        let scans = self.plan(search, form, Split::SIZE_FOR_THREADS, &|_| false)?;
        self.run_scans(search, &scans, start, step)
    }

    fn run_scans<S: Send>(
        &self,
        search: &Search,
        scans: &[Scan],
        start: impl Fn() -> S + Sync,
        step: impl Fn(&mut S, &mut Scanner) -> Result<bool> + Sync,
    ) -> Result<Vec<S>> {
        parallel::fold(search.threads.unwrap_or_else(all_cores), scans.len(), start, |state, at| {
            let mut scanner = scans[at].start(&self.store)?;
            while step(state, &mut scanner)? {}
            Ok(())
        })
    }

    /// The files whose bounds are `left_out` are not read, but must still be there, with their sizes.
    fn plan(
        &self,
        search: &Search,
        form: RecordForm,
        split_size: u64,
        left_out: &dyn Fn(&Rect) -> bool,
    ) -> Result<Vec<Scan>> {
        search.check()?;
        if self.saved_schema().is_some_and(|saved| !saved.agrees_with(&self.columns)) {
            log::warn!("{:?} has its own columns; to query by others, index it again", self.dir());
        }
        let reading = |parses: bool| -> Result<Reading> {
            let schema = parses.then(|| self.schema().cloned()).transpose()?;
            Ok(Reading { schema, form, by_boxes: search.by_boxes })
        };
        let (test, files) = match &search.filter {
            Filter::Everything => (Test::EvenUnplaced, self.bounded_splits(None)?),
            Filter::InCells => (Test::None, self.bounded_splits(None)?),
            &Filter::Window(it) => (Test::Window(it), self.splits_meeting(&[it], &[])?),
            Filter::Wkt(wkt) => self.plan_intersecting(Target::of_wkt(wkt))?,
            Filter::File(path) => self.plan_intersecting(Target::of_file(&self.store, path)?)?,
            &Filter::Within(point, distance) => {
                let crs = self.crs_if(matches!(distance, Distance::Metres(_)))?;
                let (metric, limit) = distance.measured_in(&crs)?;
                self.check_measurable_from(metric, point)?;
                let files = self.splits_meeting(&metric.windows(&Rect::at(point), limit), &[])?;
                (Test::Within(metric, point, limit), files)
            }
            &Filter::Nearest { point, count, is_on_sphere } => {
                let metric = metric_for(is_on_sphere, &self.crs_if(is_on_sphere)?)?;
                self.check_measurable_from(metric, point)?;
                let (reading, count) = (&reading(!self.files().is_empty())?, checked_count(count)?);
                let threads = search.threads.unwrap_or_else(all_cores);
                let query = NearestQuery { index: self, reading, metric, point, count, threads };
                return Ok(vec![Scan(Work::Give(query.run()?))]);
            }
        };
        let wanted = files.into_iter().filter(|(bounds, _)| !left_out(bounds));
        let mut splits: Vec<Split> = wanted.map(|(_, split)| split).collect();
        match test {
            Test::EvenUnplaced if self.format().is_for_other_tools() => {
                splits.extend(self.unplaced_splits()?);
            }
            Test::EvenUnplaced => splits.extend(self.skipped_splits()?),
            _ => {}
        }
        let needs_boxes = |split: &Split| {
            split.window.is_some() || self.sindex().replicates() || split.kind == SplitKind::Skipped
        };
        let parses = splits.iter().any(|it| needs_boxes(it) || !self.format().stores_text());
        let reading = Arc::new(reading(parses)?);
        let scan = |split: Split| Scan(Work::Read(split.into(), reading.clone(), test.clone()));
        Ok(Split::divide(&splits, split_size).into_iter().map(scan).collect())
    }

    fn plan_intersecting(&self, target: Target) -> Result<(Test, Vec<(Rect, Split)>)> {
        let (name, crs) = target.crs(&self.store)?;
        common_crs([(self.dir(), &self.crs_if(!crs.is_unknown())?), (name, &crs)])?;
        let files = self.splits_near(&target.load(&self.store)?.tree, Metric::Plane, 0.0)?;
        Ok((Test::Intersects(Arc::new(target)), files))
    }

    fn check_measurable_from(&self, metric: Metric, point: [f64; 2]) -> Result<()> {
        self.check_measurable(metric)?;
        check_measurable(metric, "--near", &Rect::at(point))
    }

    /// Finding it may take a look at the first records.
    fn crs_if(&self, is_needed: bool) -> Result<Crs> {
        let Some(first) = self.files().first().filter(|_| is_needed) else {
            return Ok(Crs::Unknown);
        };
        let options = ReadOptions::new(self.schema()?, RecordPolicy::STORED);
        crs_of(&self.store, self.dir(), &[self.split(first, None)?], options)
    }
}
