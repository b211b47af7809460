//! Spatial joins. A side that fits in memory is `held` as a tree, and the other streams past it
//! (`probe`). Otherwise both become indexes, and their cells are paired (`pairing`). `local` runs
//! that on threads, and `spread` makes it into tasks.

pub(crate) mod condition;
mod converter;
mod held;
mod local;
mod nearest;
mod output;
mod pairing;
pub(crate) mod plan;
mod probe;
mod reader;
pub(crate) mod spread;
pub(crate) mod summary;

use self::condition::Condition;
use self::output::Outcome;
use self::plan::{JoinPlan, Side, Wanted};
use self::summary::JoinSummary;
use super::export::{Export, ExportTarget};
use crate::error::{Error, Result};
use crate::formats::columns::ColumnOptions;
use crate::formats::policy::RecordPolicy;
use crate::formats::rows::columns::ColumnBuilder;
use crate::formats::rows::pair::{build_pairs, joined_table};
use crate::runtime::parallel::all_cores;
use crate::runtime::progress::Progress;
use crate::runtime::units::MIB;
use crate::storage::store::Store;

const MEMORY: usize = 256 * MIB;

/// A join of two inputs or indexes, which gives each pair exactly once.
///
/// ```
/// use gridwright_core::{Condition, Join, Progress, Store};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = |name: &str| scratch.path().join(name).display().to_string();
/// std::fs::write(path("trips.csv"), "id,x,y\n1,2,2\n2,3,1\n3,9,9\n")?;
/// std::fs::write(path("zones.csv"), "zone,wkt\nA,\"POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))\"\n")?;
///
/// let (store, progress) = (Store::local(), Progress::new());
/// let join = Join::new(&store, &path("trips.csv"), &path("zones.csv")).on(Condition::Within);
/// assert_eq!(join.count(&progress)?.rows, 2);
///
/// let (counts, _) = join.count_by("zone", &progress)?;
/// assert_eq!(counts, b"zone,count\nA,2\n");
///
/// let summary = join.keep_unmatched(true).write(&path("pairs.parquet"), &progress)?;
/// assert_eq!((summary.rows, summary.unmatched), (3, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Join {
    store: Store,
    paths: [String; 2],
    pub(crate) columns: [ColumnOptions; 2],
    pub(crate) policy: RecordPolicy,
    condition: Condition,
    keeps_unmatched: bool,
    overwrites: bool,
    memory: Option<usize>,
    threads: usize,
}

impl Join {
    /// Each side is a file, a directory, a glob or an index. A pair's geometries intersect.
    pub fn new(store: &Store, left: &str, right: &str) -> Self {
        Self {
            store: store.clone(),
            paths: [left, right].map(Into::into),
            columns: Default::default(),
            policy: RecordPolicy::default(),
            condition: Condition::default(),
            keeps_unmatched: false,
            overwrites: false,
            memory: None,
            threads: all_cores(),
        }
    }

    /// Pairs the records by another condition.
    pub fn on(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Also gives each left record that has no partner, with empty right columns.
    pub fn keep_unmatched(self, keeps_unmatched: bool) -> Self {
        Self { keeps_unmatched, ..self }
    }

    /// Lets `write` replace a file of the same format.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    /// Counts malformed records and leaves them out, where they would be an error.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        Self { policy: RecordPolicy { skip_bad, ..self.policy }, ..self }
    }

    /// Uses so many bytes, at least 1 MiB, and not 256 MiB.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes.max(MIB)), ..self }
    }

    /// Uses so many threads, and not one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Gives the result to `each` as CSV: first the header, and then many whole rows a call, from
    /// several threads, in no set order.
    pub fn print(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<JoinSummary> {
        let plan = JoinPlan::new(self, Wanted::Csv, MEMORY, progress)?;
        each(&[&plan.header()[..], b"\n"].concat())?;
        Ok(plan.run_here(&self.store, self.threads, progress, &|lines, _| each(lines))?.summary)
    }

    /// Finds the same rows, and only counts them.
    pub fn count(&self, progress: &Progress) -> Result<JoinSummary> {
        let plan = JoinPlan::new(self, Wanted::Count, MEMORY, progress)?;
        Ok(plan.run_here(&self.store, self.threads, progress, &|_, _| Ok(()))?.summary)
    }

    /// Counts the rows for each value of one of their columns. It gives CSV, the most frequent first.
    pub fn count_by(&self, column: &str, progress: &Progress) -> Result<(Vec<u8>, JoinSummary)> {
        let plan = JoinPlan::new(self, Wanted::CountBy(column.into()), MEMORY, progress)?;
        let outcome = plan.run_here(&self.store, self.threads, progress, &|_, _| Ok(()))?;
        let mut counts = Vec::from_iter(outcome.counts);
        counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let mut text = [&plan.header()[..], b"\n"].concat();
        for (key, count) in counts {
            text.extend(key.into_iter().chain(format!(",{count}\n").bytes()));
        }
        Ok((text, outcome.summary))
    }

    /// Writes the result to a new `.parquet`, `.csv` or `.geojson` file. A row's geometry is the left one.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<JoinSummary> {
        let export = Export::begin(
            &self.store,
            ExportTarget { path, overwrites: self.overwrites },
            &self.paths,
            progress,
        )?;
        let wanted = if export.is_csv() { Wanted::Csv } else { Wanted::Rows };
        let plan = JoinPlan::new(self, wanted, MEMORY, progress)?;
        let Outcome { summary, mut types, .. } =
            plan.run_here(&self.store, self.threads, progress, &|rows, it| export.add(rows, it))?;
        if export.is_csv() {
            return export.write_lines(Some(&plan.header())).map(|()| summary);
        }
        let mut columns_of = |side: Side| {
            let input = &plan.inputs[side];
            types[side].absorb(input.types.clone());
            let table = input.data.schema.as_stored_table(&types[side])?;
            let builder = ColumnBuilder::new(&input.data.schema, &table);
            builder.map(|it| (table, it)).map_err(|cause| Error::input(&input.data.name, cause))
        };
        let (left, right) = (columns_of(Side::Left)?, columns_of(Side::Right)?);
        let (builders, has_distance) = ([left.1, right.1], plan.test.has_distance());
        let table = joined_table(&[left.0, right.0], has_distance);
        export.write_rows(
            table,
            &|rows| build_pairs(&builders, has_distance, rows),
            plan.memory,
        )?;
        Ok(summary)
    }
}
