//! What a join is asked to do.

use gridwright_crs::Crs;
use gridwright_crs::reprojection::TargetCrs;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::parallel::all_cores;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;

use super::condition::Condition;
use crate::build::settings::BuildSettings;
use crate::question::OutputSettings;
use crate::result::clauses::Clauses;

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
    #[doc(hidden)]
    pub store: Store,
    #[doc(hidden)]
    pub paths: [String; 2],
    #[doc(hidden)]
    pub columns: [ColumnOptions; 2],
    #[doc(hidden)]
    pub policy: RecordPolicy,
    #[doc(hidden)]
    pub condition: Condition,
    pub(crate) keeps_unmatched: bool,
    pub(crate) target: TargetCrs,
    pub(crate) clauses: Clauses,
    #[doc(hidden)]
    pub limit: Option<u64>,
    pub(crate) output: OutputSettings,
    #[doc(hidden)]
    pub memory: Option<usize>,
    #[doc(hidden)]
    pub threads: usize,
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
            target: TargetCrs::default(),
            clauses: Clauses::default(),
            limit: None,
            output: OutputSettings::default(),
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

    /// Counts malformed records and leaves them out, where they would be an error.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        Self { policy: RecordPolicy { skip_bad, ..self.policy }, ..self }
    }

    /// Only these columns, as in `left.*, fare * 2 AS twice`. Without it, a row has the left columns,
    /// the right ones but for the geometry, and the distance if the condition has one.
    pub fn select(self, list: &str) -> Self {
        Self { clauses: Clauses { select: Some(list.into()), ..self.clauses }, ..self }
    }

    /// Only the rows for which a condition in SQL holds, as in `right.open AND distance < 500`.
    pub fn filter(self, condition: &str) -> Self {
        Self { clauses: Clauses { condition: Some(condition.into()), ..self.clauses }, ..self }
    }

    /// One row for each value of these expressions, or of aliases from `select`, in their order.
    pub fn group_by(self, list: &str) -> Self {
        Self { clauses: Clauses { group_by: Some(list.into()), ..self.clauses }, ..self }
    }

    #[doc(hidden)]
    pub fn clauses(self, clauses: Clauses) -> Self {
        Self { clauses, ..self }
    }

    /// How `write` builds an index. Only the options for its kind, cells, format and compression count.
    pub fn index_options(self, options: impl Into<BuildSettings>) -> Self {
        Self {
            output: OutputSettings { index: Some(options.into().for_result()), ..self.output },
            ..self
        }
    }

    /// Gives the geometries in this CRS, and not in that of the left side.
    pub fn to_crs(self, crs: Crs) -> Self {
        Self { target: TargetCrs { crs: Some(crs), ..self.target }, ..self }
    }

    /// Accepts a transformation that ignores a difference of datums.
    pub fn allow_ballpark(self, allows_ballpark: bool) -> Self {
        Self { target: TargetCrs { allows_ballpark, ..self.target }, ..self }
    }

    /// Stops once it has so many rows. The summary then counts only those.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Names the columns of the left side, where they cannot be found.
    pub fn left_columns(self, options: impl Into<ColumnOptions>) -> Self {
        Self { columns: [options.into(), self.columns[1].clone()], ..self }
    }

    /// Names those of the right side.
    pub fn right_columns(self, options: impl Into<ColumnOptions>) -> Self {
        Self { columns: [self.columns[0].clone(), options.into()], ..self }
    }

    /// The longest record, in bytes.
    pub fn max_record(self, max_record: usize) -> Self {
        Self { policy: RecordPolicy { max_record, ..self.policy }, ..self }
    }

    /// Lets `write` replace a file of the same format, or an index.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { output: OutputSettings { overwrites, ..self.output }, ..self }
    }

    /// Uses so many bytes, at least 1 MiB, and not 256 MiB.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes.max(MIB)), ..self }
    }

    /// Uses so many threads, and not one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }
}
