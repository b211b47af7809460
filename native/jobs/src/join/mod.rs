//! Spatial joins. A side that fits in memory is `held` as a tree, and the other streams past it
//! (`probe`). Otherwise both become indexes, and their cells are paired (`pairing`). `local` runs
//! that on threads, and `spread` makes it into tasks.

mod common_crs;
pub mod condition;
mod count_by;
pub mod distributed;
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
use gridwright_tables::results::projection::TextValues;
use gridwright_tables::results::text_sinks::csv_header;

use self::local::LocalJoin;
use self::plan::{JoinPlan, Wanted};
use self::settings::Join;
use self::summary::JoinSummary;
use crate::result::batches::Batches;
use crate::result::export::Export;
use crate::result::{Producer, as_csv};

const MEMORY: usize = 256 * MIB;

impl Join {
    /// Gives the result to `each` as CSV: first the header, and then many whole rows a call, from
    /// several threads, in no set order.
    pub fn print(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<JoinSummary> {
        let rows = self.plan(Wanted::Rows(TextValues::Verbatim, None), progress)?;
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
        let rows =
            self.plan(Wanted::Rows(export.format.text_values, Some(export.format)), progress)?;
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
        Batches::start(self.plan(Wanted::Rows(TextValues::Typed, None), &Progress::new())?)
    }

    fn plan(&self, wanted: Wanted, progress: &Progress) -> Result<LocalJoin> {
        let plan = JoinPlan::new(self, wanted, MEMORY, progress)?;
        Ok(LocalJoin { store: self.store.clone(), plan, threads: self.threads, limit: self.limit })
    }
}
