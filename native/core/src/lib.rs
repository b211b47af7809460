//! Partitions spatial records into a SpatialHadoop index, and reads such indexes.
//!
//! ```
//! use gridwright_core::{Index, IndexOptions, Progress, Query, Rect, Store, index};
//!
//! # let scratch = tempfile::tempdir().unwrap();
//! # let path = |name: &str| scratch.path().join(name).display().to_string();
//! # std::fs::write(path("towns.csv"), "name,lon,lat\nUlm,9.99,48.4\nOslo,10.75,59.91\n").unwrap();
//! let store = Store::local();
//! let options = IndexOptions::parse(["--cells", "2"])?;
//! let summary = index(&store, &[path("towns.csv")], &path("towns"), &options, &Progress::new())?;
//! assert_eq!(summary.indexed, 2);
//!
//! let south = Query::window(Rect::new(5.0, 45.0, 15.0, 55.0));
//! assert_eq!(Index::open(&store, &path("towns"))?.count(south)?, 1);
//! # Ok::<(), gridwright_core::Error>(())
//! ```

#![forbid(unsafe_code)]

mod arguments;
mod cluster_build;
mod crs_options;
mod entry_points;
mod filter_options;
mod hadoop_settings;
mod index;
mod join_options;
mod layout_options;
mod options;
mod parsing;
mod query_options;
mod result_options;
mod shuffle_settings;
mod spellings;
mod sync_options;
mod update_options;
mod values;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;

pub use {arrow_array, arrow_schema};

pub use entry_points::{append, compact, delete, index};
pub use gridwright_catalog::log::update::Update;
pub use gridwright_catalog::master::DataFile;
pub use gridwright_catalog::statistics::Statistics;
pub use gridwright_catalog::summary::Summary;
pub use gridwright_crs::Crs;
pub use gridwright_geometry::malformed::Malformed;
pub use gridwright_geometry::rect::Rect;
pub use gridwright_jobs::join::condition::Condition;
pub use gridwright_jobs::join::settings::Join;
pub use gridwright_jobs::join::summary::JoinSummary;
pub use gridwright_jobs::measure::Distance;
pub use gridwright_jobs::query::filter::{Query, Search};
pub use gridwright_jobs::query::scan::Scan;
pub use gridwright_jobs::result::batches::Batches;
pub use gridwright_jobs::writer::GridRecordWriter;
pub use gridwright_jobs::writer::options::WriterOptions;
pub use gridwright_partition::cell::Cell;
pub use gridwright_partition::sindex::Sindex;
pub use gridwright_records::dialect::Escape;
pub use gridwright_runtime::error::{Error, Place, Result};
pub use gridwright_runtime::message::Message;
pub use gridwright_runtime::progress::Progress;
pub use gridwright_runtime::setting::{NamedSetting, Setting};
pub use gridwright_runtime::side::Side;
pub use gridwright_storage::store::Store;
pub use gridwright_text::column_options::{
    AxisOrder, ColumnOptions, HeaderChoice, RecordShape, Thousands,
};
pub use gridwright_text::shape::Shape;
pub use index::Index;
pub use layout_options::LayoutOptions;
pub use options::{IndexOptions, RecordOptions};
pub use update_options::{AppendOptions, CompactOptions, DeleteOptions};

/// What the executable and the JNI library share. Like every hidden item, it is no part of the
/// public interface, and changes freely.
#[doc(hidden)]
pub mod frontend {
    pub use crate::arguments::{JobOptions, Paths, from_settings, typed_options, words_for};
    pub use crate::cluster_build::{ClusterBuild, STORED_COUNTER, settings_for_reading};
    pub use crate::crs_options::SourceOptions;
    pub use crate::filter_options::FilterOptions;
    pub use crate::hadoop_settings::{HadoopSettings, PINNED_SETTINGS};
    pub use crate::join_options::JoinOptions;
    pub use crate::options::thread_count;
    pub use crate::parsing::usage_error;
    pub use crate::query_options::QueryOptions;
    pub use crate::result_options::{ResultDestination, ResultOptions};
    pub use crate::spellings::respell;
    pub use crate::sync_options::SyncOptions;
    pub use gridwright_crs::reprojection::SUMMARY_LOG;
    pub use gridwright_jobs::append::{Append, AppendPlan};
    pub use gridwright_jobs::build::Build;
    pub use gridwright_jobs::build::attempts::{Attempt, load_shared_plan};
    pub use gridwright_jobs::build::inputs::Inputs;
    pub use gridwright_jobs::build::map_task::MapTask;
    pub use gridwright_jobs::build::mapper::Mapper;
    pub use gridwright_jobs::build::plan::{Plan, ReduceTask};
    pub use gridwright_jobs::build::planning::Planned;
    pub use gridwright_jobs::build::saved_cells::saved_cells;
    pub use gridwright_jobs::build::shuffle::{MapOutput, Shuffle};
    pub use gridwright_jobs::change_task::run_change_task;
    pub use gridwright_jobs::commit::{commit, commit_unmarked};
    pub use gridwright_jobs::compact::choice::needs_compaction;
    pub use gridwright_jobs::compact::compact;
    pub use gridwright_jobs::delete::delete;
    pub use gridwright_jobs::query::plan::scan_tasks;
    pub use gridwright_jobs::result_job::streamed::{StreamedJob, StreamedJoin, TaskSizes};
    pub use gridwright_jobs::sample::sample_of;
    pub use gridwright_jobs::skipped_report::report_skipped;
    pub use gridwright_jobs::steps::cluster::{Cluster, ClusterStep};
    pub use gridwright_records::batch::SetAside;
    pub use gridwright_records::block::Destination;
    pub use gridwright_text::pipe::for_each_line;
    pub use gridwright_text::scan::lines;

    pub use gridwright_catalog::commit::abort;
    pub use gridwright_catalog::commit::receipt::{Receipt, Tally, TaskId};
    pub use gridwright_catalog::log::history::HistoryEntry;
    pub use gridwright_catalog::output_file::OutputFile;
    pub use gridwright_catalog::split::Split;
    pub use gridwright_catalog::staging::{IfExists, Staging};
    pub use gridwright_jobs::query::task::{ScanTask, Scanner};
    pub use gridwright_jobs::result_job::task::TaskPlan;
    pub use gridwright_jobs::result_job::{JobOutcome, ResultJob};
    pub use gridwright_runtime::parallel::{catching_panics, lock};
    pub use gridwright_runtime::units::{KIB, MIB, parse_size};
    pub use gridwright_storage::access::{Access, AccessChange};
    pub use gridwright_storage::local::LocalStorage;
    pub use gridwright_storage::local_scratch::LocalScratch;
    pub use gridwright_storage::path::{join, scheme, split_name, split_root};
    pub use gridwright_storage::reader::{FileReader, read_start};
    pub use gridwright_storage::stamp::Stamp;
    pub use gridwright_storage::{Durability, Entry, FileWriter, Fill, Storage, StorageKind};
    pub use gridwright_tables::arrow::held::{HeldTable, Holding};
}
