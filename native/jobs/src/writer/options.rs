//! How a `GridRecordWriter` is set up.

use gridwright_catalog::commit::fragment::Role;
use gridwright_catalog::summary::Summary;
use gridwright_crs::reprojection::TargetCrs;
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::router::Router;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::MIB;
use gridwright_storage::Durability;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::formats::Format;
use gridwright_text::column_options::{ColumnOptions, HeaderChoice};

use crate::commit::commit_users_job;
use crate::output::{Compression, TaskOutput};
use crate::result::clauses::Clauses;

/// With the JVM's own overhead, this fits beside the heap in a default container.
pub(crate) const TASK_MEMORY: usize = 48 * MIB;

/// How records are parsed, refused, buffered and compressed.
#[derive(Debug, Clone, Default)]
pub struct RecordSettings {
    pub columns: ColumnOptions,
    pub policy: RecordPolicy,
    pub target_crs: TargetCrs,
    /// `None` leaves it to the job's output settings.
    pub compress: Option<Codec>,
    /// `None` for the default, which is lower in a task.
    pub memory: Option<usize>,
    pub durability: Durability,
    /// Those of a build; a writer has none.
    pub clauses: Clauses,
    /// If the records are appended to an index.
    pub expected: Option<AppendTarget>,
}

impl RecordSettings {
    /// With `--select`, the input need not have the columns of the index that it is appended to.
    pub(crate) fn for_reading(&self) -> Self {
        Self {
            expected: self.expected.clone().filter(|_| self.clauses.select.is_none()),
            ..self.clone()
        }
    }
}

/// The settings of a [`GridRecordWriter`](crate::GridRecordWriter).
#[derive(Debug, Clone)]
pub struct WriterOptions {
    #[doc(hidden)]
    pub output: TaskOutput,
    #[doc(hidden)]
    pub records: RecordSettings,
    /// False if it is a heap only by default, so that its caller may mean to write replicas.
    pub(crate) is_kind_chosen: bool,
}

impl WriterOptions {
    /// A writer for these cells. With none, routed records go to one file.
    pub fn new(sindex: Sindex, cells: Vec<Cell>) -> Self {
        let output = TaskOutput {
            prefix: String::new(),
            role: Role::Alone,
            format: Format::default(),
            compression: Compression::Ours(Codec::None),
            partitioning: Partitioning::of_cells(sindex, cells),
            carries_cells: true,
            schema: None,
            needs_receipts: false,
            has_checksums: true,
            is_staged: false,
            reads_back: false,
            needs_a_file: false,
        };
        Self { output, records: RecordSettings::default(), is_kind_chosen: true }
    }

    /// For a job that has not set `sindex`.
    #[doc(hidden)]
    pub fn of_default_kind(cells: Vec<Cell>) -> Self {
        Self { is_kind_chosen: false, ..Self::new(Sindex::Heap, cells) }
    }

    /// Takes the cells of a plan, which may be runs of a curve, unless it has been given others.
    #[doc(hidden)]
    pub fn with_planned_cells(mut self, json: &str) -> Result<Self> {
        let plan: Partitioning =
            serde_json::from_str(json).map_err(|cause| Error::damaged("the job's plan", cause))?;
        let own = &mut self.output.partitioning;
        let boxes =
            |it: &Partitioning| Vec::from_iter(it.cells.iter().map(|cell| (cell.id, cell.bounds)));
        if own.cells.is_empty() || boxes(own) == boxes(&plan) {
            *own = Partitioning { sindex: own.sindex, ..plan };
        }
        Ok(self)
    }

    /// Starts the file names, so that several writers can share a directory.
    pub fn prefix(mut self, prefix: &str) -> Self {
        self.output.prefix = prefix.strip_suffix('_').unwrap_or(prefix).into();
        self
    }

    /// Says how records are parsed, refused, buffered and compressed.
    pub fn records(mut self, records: impl Into<RecordSettings>) -> Self {
        let records = records.into();
        self.output.compression = Compression::Ours(records.compress.unwrap_or(Codec::None));
        Self { records, ..self }
    }

    /// For a reducer that a user's own mapper may feed, which sends no receipts.
    #[doc(hidden)]
    pub fn needing_receipts(mut self, needs_receipts: bool) -> Self {
        self.output.needs_receipts = needs_receipts;
        self
    }

    /// Leaves the master to the job's committer.
    #[doc(hidden)]
    pub fn in_job(mut self, committer_has_cells: bool) -> Self {
        (self.output.role, self.output.carries_cells) = (Role::Task, !committer_has_cells);
        self
    }

    /// Lets a job fail at submission, and not in every task.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.output.partitioning.check()?;
        check_honoured(&self.records.columns)?;
        Router::new(&self.output.partitioning).map(drop)
    }

    /// Finishes the index that a user's job wrote with these options.
    #[doc(hidden)]
    pub fn commit(&self, store: &Store, dir: &str) -> Result<Summary> {
        commit_users_job(
            &store.limited_to(self.records.durability),
            dir,
            Some(&self.output.partitioning),
        )
    }
}

/// A writer is given records of one line each, and no files.
pub(crate) fn check_honoured(columns: &ColumnOptions) -> Result<()> {
    let setting = match columns.header {
        HeaderChoice::Present => Setting::Header,
        _ if columns.spans_lines => Setting::Multiline,
        _ if columns.encoding.is_some() => Setting::Encoding,
        _ if !columns.types.is_empty() => Setting::Type,
        _ if columns.layer.is_some() => Setting::Layer,
        _ => return Ok(()),
    };
    Err(Error::Usage(message![
        "a writer takes records of one line each, so it cannot honour ",
        setting,
        "; unset it"
    ]))
}
