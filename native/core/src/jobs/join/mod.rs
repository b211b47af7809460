//! Spatial joins. A side that fits in memory is `held` as a tree, and the other streams past it
//! (`probe`). Otherwise both become indexes, and their cells are paired (`pairing`). `local` runs
//! that on threads, and `spread` makes it into tasks.

pub(crate) mod condition;
mod count_by;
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
use self::local::LocalJoin;
use self::plan::{JoinPlan, Wanted};
use self::summary::JoinSummary;
use super::result::batches::Batches;
use super::result::export::Export;
use super::result::{Producer, as_csv};
use crate::error::Result;
use crate::formats::columns::ColumnOptions;
use crate::formats::policy::RecordPolicy;
use crate::formats::results::projection::TextValues;
use crate::formats::results::text_sinks::csv_header;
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
    select: Option<String>,
    limit: Option<u64>,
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
            select: None,
            limit: None,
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

    /// Only these columns, as in `left.*, right.name AS zone`. Without it, a row has the left columns,
    /// the right ones but for the geometry, and the distance if the condition has one.
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.into()), ..self }
    }

    /// Stops once it has so many rows. The summary then counts only those.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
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
        let rows = self.plan(Wanted::Rows(TextValues::Verbatim), progress)?;
        each(&csv_header(&rows.plan.schema))?;
        rows.produce(progress, &as_csv(&rows.plan.schema, &each))
    }

    /// Finds the same rows, and only counts them.
    pub fn count(&self, progress: &Progress) -> Result<JoinSummary> {
        self.plan(Wanted::Count, progress)?.produce(progress, &|_| Ok(()))
    }

    /// Counts the pairs for each value of one of their columns. It gives CSV, the most frequent first.
    pub fn count_by(&self, column: &str, progress: &Progress) -> Result<(Vec<u8>, JoinSummary)> {
        count_by::count(&self.plan(Wanted::CountBy(column.into()), progress)?, progress)
    }

    /// Writes the result to a `.parquet`, `.csv` or `.geojson` file. A row's geometry is the left one.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<JoinSummary> {
        /// The share of the memory for the rows that are being encoded.
        const SINK_SHARE: f64 = 0.2;
        let export = Export::begin(&self.store, path, self.overwrites, &self.paths)?;
        let rows = self.plan(Wanted::Rows(export.format.text_values), progress)?;
        export.write(
            &rows,
            (rows.plan.memory as f64 * SINK_SHARE) as usize / self.threads,
            progress,
        )
    }

    /// The result as Arrow's batches, which are made as they are asked for.
    ///
    /// ```
    /// use gridwright_core::{Join, Store};
    ///
    /// # let scratch = tempfile::tempdir().unwrap();
    /// # let path = |name: &str| scratch.path().join(name).display().to_string();
    /// # std::fs::write(path("trips.csv"), "id,x,y\n1,2,2\n2,3,1\n3,9,9\n")?;
    /// # std::fs::write(path("zones.csv"), "zone,wkt\nA,\"POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))\"\n")?;
    /// let join = Join::new(&Store::local(), &path("trips.csv"), &path("zones.csv")).select("id, zone");
    /// for batch in join.batches()? {
    ///     if batch?.num_rows() > 1 {
    ///         break; // This stops the join.
    ///     }
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn batches(&self) -> Result<Batches> {
        Batches::start(self.plan(Wanted::Rows(TextValues::Typed), &Progress::new())?)
    }

    fn plan(&self, wanted: Wanted, progress: &Progress) -> Result<LocalJoin> {
        let plan = JoinPlan::new(self, wanted, MEMORY, progress)?;
        Ok(LocalJoin { store: self.store.clone(), plan, threads: self.threads, limit: self.limit })
    }
}
