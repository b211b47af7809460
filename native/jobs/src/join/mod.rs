//! Spatial joins. A side that fits in memory is `held` as a tree, and the other streams past it
//! (`probe`). Otherwise both become indexes, and their cells are paired (`pairing`). `local` runs
//! that on threads, and `spread` makes it into tasks.

mod common_crs;
pub mod condition;

pub(crate) mod distributed;
mod held;
mod local;
mod nearest;
mod output;
mod pairing;
pub mod plan;
mod probe;
mod reader;
pub mod settings;
pub mod summary;

use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::results::projection::TextValues;
use gridwright_tables::results::text_sinks::csv_header;

use self::local::LocalJoin;
use self::plan::JoinPlan;
use self::settings::Join;
use self::summary::JoinSummary;
use crate::question::{OutputSettings, Question, names_an_index};
use crate::result::batches::Batches;
use crate::result::count_by::count_by;
use crate::result::export::Export;
use crate::result::groups::ResultRows;
use crate::result::planning::Wanted;
use crate::result::{Producer, as_csv};

const MEMORY: usize = 256 * MIB;
/// The share of the memory for the rows that are being encoded, or for their groups.
pub(crate) const RESULT_SHARE: f64 = 0.2;

impl Join {
    /// Gives the result to `each` as CSV: first the header, and then many whole rows a call, from
    /// several threads, in no set order unless they are groups.
    pub fn print(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<JoinSummary> {
        let rows = self.rows(Wanted::Rows(TextValues::Verbatim, None), progress)?;
        each(&csv_header(rows.schema()))?;
        rows.produce(progress, &as_csv(rows.schema(), &each)).map(JoinSummary::with_groups)
    }

    /// Gives the result to `each` as the bytes of an Arrow stream, in their order. One that fails lacks its end marker.
    pub fn print_arrow(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<JoinSummary> {
        self.print_stream(progress, &each).map(JoinSummary::with_groups)
    }

    /// Finds the same rows, and only counts them.
    pub fn count(&self, progress: &Progress) -> Result<JoinSummary> {
        self.rows(Wanted::Count, progress)?
            .produce(progress, &|_| Ok(()))
            .map(JoinSummary::with_groups)
    }

    /// Counts the pairs for each value of one of their columns. It gives CSV, the most frequent first.
    pub fn count_by(&self, column: &str, progress: &Progress) -> Result<(Vec<u8>, JoinSummary)> {
        count_by(&self.rows(Wanted::CountBy(column.into()), progress)?, progress)
            .map(|(text, it)| (text, it.0))
    }

    /// Writes the result to a `.parquet`, `.csv`, `.geojson` or `.arrow` file, or without an extension to
    /// a new index. A row's geometry is the left one.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<JoinSummary> {
        self.clauses.parse()?;
        match names_an_index(path) {
            true => self.build_index(path, progress),
            false => self.export(
                Export::begin(&self.store, path, self.output.overwrites, &self.paths)?,
                progress,
            ),
        }
        .map(JoinSummary::with_groups)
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
        self.plan_batches(&Progress::new())
    }

    /// The `progress` is that of the planning alone.
    #[doc(hidden)]
    pub fn plan_batches(&self, progress: &Progress) -> Result<Batches> {
        self.rows(Wanted::Rows(TextValues::Typed, None), progress).map(Batches::new)
    }
}

impl Question for Join {
    type Rows = ResultRows<LocalJoin>;

    fn store(&self) -> &Store {
        &self.store
    }

    fn input_paths(&self) -> Vec<String> {
        self.paths.to_vec()
    }

    fn output_settings(&self) -> &OutputSettings {
        &self.output
    }

    fn resources(&self) -> (usize, usize) {
        (
            (self.memory.unwrap_or(MEMORY) as f64 * RESULT_SHARE) as usize / self.threads,
            self.threads,
        )
    }

    fn rows(&self, wanted: Wanted, progress: &Progress) -> Result<Self::Rows> {
        let (plan, (memory, threads)) =
            (JoinPlan::new(self, wanted, MEMORY, progress)?, self.resources());
        let gatherer = LocalJoin { store: self.store.clone(), plan, threads };
        Ok(ResultRows { gatherer, limit: self.limit, memory: memory * threads, threads })
    }
}
