//! Marks the rows that a query would give, with all their replicas.

use std::collections::HashSet;
use std::sync::Arc;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_geometry::rect::Rect;
use gridwright_records::policy::Placement;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::split_name;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use super::index_file::IndexFile;
use super::marks::{Marker, Marks, SavedMarks};
use crate::query::filter::Search;
use crate::query::plan::Request;
use crate::query::reading::Reading;
use crate::query::rows::RowPlan;
use crate::query::searched::Searched;
use crate::query::task::{RecordTest, ScanTask, Selection, Work};
use crate::result::clauses::ParsedClauses;
use crate::result::planning::Wanted;
use crate::steps::step::{Context, Step};
use crate::steps::workers::Workers;

#[derive(Serialize, Deserialize)]
pub(crate) struct MarkMatches {
    reading: Arc<Reading>,
    test: RecordTest,
    /// A source of text cannot say where the lines are that it leaves out, so it is not given this.
    line_filter: Option<Arc<RowFilter>>,
}

pub(crate) struct Matches {
    step: MarkMatches,
    has_replicas: bool,
    /// The files that the query would not read.
    passed_over: HashSet<String>,
    /// The box of the matches so far.
    extent: Rect,
}

impl Matches {
    /// `None` if none of the index's `files` can hold one.
    pub fn plan(
        index: &Snapshot,
        files: &[IndexFile],
        search: &Search,
        clauses: &ParsedClauses,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let (searched, split_size) = (Searched::Index(index), Some(u64::MAX));
        let tasks = match clauses.condition {
            Some(_) => {
                RowPlan::new(searched, search, (clauses, &Wanted::Count), split_size, progress)?.1
            }
            None => searched
                .plan(search, Request { split_size, ..Request::of(RecordForm::Geometry) })?,
        };
        let Some(Work::Read(_, reading, test)) = tasks.first().map(|it| &it.work) else {
            return Ok(None);
        };
        let (mut reading, mut line_filter) = (Reading::clone(reading), None);
        match reading.schema.get_or_insert(index.schema()?.clone()) {
            Schema::Table(table) => {
                (*table, reading.form) = (table.narrowed_to(&[]).into(), RecordForm::Numbered)
            }
            Schema::Text(_) => line_filter = reading.filter.take(),
        }
        let read: HashSet<&str> =
            tasks.iter().flat_map(ScanTask::splits).map(|it| split_name(&it.file.path).1).collect();
        Ok(Some(Self {
            step: MarkMatches { reading: reading.into(), test: test.clone(), line_filter },
            has_replicas: index.has_replicas(),
            passed_over: files
                .iter()
                .map(IndexFile::name)
                .filter(|it| !read.contains(it))
                .map(String::from)
                .collect(),
            extent: Rect::EMPTY,
        }))
    }
}

impl Step for MarkMatches {
    const NAME: &str = "find the rows to delete";
    type Item = IndexFile;
    /// With the box of the matches, if they have one.
    type Outcome = (Option<SavedMarks>, Option<Rect>);

    fn run(&self, file: &IndexFile, context: &Context) -> Result<Self::Outcome> {
        let (source, geometries) = self.reading.open(context.store, &file.split)?;
        let mut selection = Selection { geometries, test: self.test.clone() };
        let line_test = self.line_filter.as_ref().and_then(RowFilter::for_lines);
        let (mut marks, mut extent) = (Marks::default(), Rect::EMPTY);
        file.read_from(source, context.progress, |stored| {
            let mut found = Vec::new();
            for (at, row) in stored.rows.iter().enumerate() {
                let passes = match &row.placement {
                    Placement::At(bounds) => selection.passes(bounds, stored.records.get(at))?,
                    Placement::Aside(_) => {
                        !row.is_malformed() && matches!(self.test, RecordTest::EvenUnplaced)
                    }
                };
                found.extend(passes.then_some(at));
            }
            if let Some(test) = &line_test {
                let refusal = |(at, problem): (usize, _)| Error::Value {
                    place: Place::Row(file.path().into(), stored.rows[found[at]].place + 1),
                    problem,
                };
                let lines = Vec::from_iter(found.iter().map(|&at| stored.records.get(at)));
                let mut passed = test.test(&lines).map_err(refusal)?.into_iter();
                found.retain(|_| passed.next() == Some(true));
            }
            for row in found.into_iter().map(|at| &stored.rows[at]) {
                marks.add(row.place, file.has_first_copy(row));
                if let Placement::At(bounds) = &row.placement {
                    extent = extent.union(bounds);
                }
            }
            Ok(())
        })?;
        Ok((marks.save(context.stash)?, Some(extent).filter(|it| !it.is_empty())))
    }
}

impl Marker for Matches {
    fn mark(&mut self, files: &[IndexFile], workers: &Workers) -> Result<Vec<Option<SavedMarks>>> {
        let mut all = vec![None; files.len()];
        let (mut others, read): (Vec<usize>, _) =
            (0..files.len()).partition(|&at| self.passed_over.contains(files[at].name()));
        let mut mark = |matches: &mut Self, chosen: Vec<usize>| -> Result<()> {
            let items = Vec::from_iter(chosen.iter().map(|&at| files[at].clone()));
            for (at, (marks, extent)) in chosen.into_iter().zip(workers.run(&matches.step, &items)?)
            {
                (all[at], matches.extent) =
                    (marks, matches.extent.union(&extent.unwrap_or(Rect::EMPTY)));
            }
            Ok(())
        };
        mark(self, read)?;
        // A match may have replicas in cells that the filter does not reach.
        let has_replicas = self.has_replicas && !self.extent.is_empty();
        others.retain(|&at| {
            has_replicas && files[at].region.is_some_and(|it| it.touches(&self.extent))
        });
        mark(self, others).map(|()| all)
    }
}
