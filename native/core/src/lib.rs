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

// The layers, from the bottom up. Each uses only those before it; `tests/layers.rs` holds them to that.

mod malformed;

mod geometry;

mod error;

mod runtime;

mod storage;

mod cells;

mod formats;

mod table;

mod jobs;

mod front;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;

pub use {arrow_array, arrow_schema};

pub use cells::cell::Cell;
pub use cells::sindex::Sindex;
pub use error::{Error, Place, Result};
pub use formats::text::shape::Shape;
pub use front::layout_options::LayoutOptions;
pub use front::options::{IndexOptions, RecordOptions};
pub use front::update_options::{AppendOptions, CompactOptions};
pub use front::{append, compact, index};
pub use geometry::rect::Rect;
pub use jobs::join::Join;
pub use jobs::join::condition::Condition;
pub use jobs::join::summary::JoinSummary;
pub use jobs::measure::Distance;
pub use jobs::query::filter::{Query, Search};
pub use jobs::query::scan::Scan;
pub use jobs::result::batches::Batches;
pub use jobs::writer::GridRecordWriter;
pub use jobs::writer::options::WriterOptions;
pub use malformed::Malformed;
pub use runtime::progress::Progress;
pub use storage::store::Store;
pub use table::index::Index;
pub use table::log::update::Update;
pub use table::master::DataFile;
pub use table::statistics::Statistics;
pub use table::summary::Summary;

/// What the executable and the JNI library share. Like every hidden item, it is no part of the
/// public interface, and changes freely.
#[doc(hidden)]
pub mod frontend {
    pub use crate::formats::batch::SetAside;
    pub use crate::formats::block::Destination;
    pub use crate::formats::text::pipe::for_each_line;
    pub use crate::formats::text::scan::lines;
    pub use crate::front::arguments::{JobOptions, Paths, from_settings, typed_options};
    pub use crate::front::cluster_build::{ClusterBuild, STORED_COUNTER, settings_for_reading};
    pub use crate::front::filter_options::FilterOptions;
    pub use crate::front::hadoop_settings::{HadoopSettings, PINNED_SETTINGS};
    pub use crate::front::join_options::JoinOptions;
    pub use crate::front::spellings::respell;
    pub use crate::front::sync_options::SyncOptions;
    pub use crate::jobs::append::{Append, AppendPlan};
    pub use crate::jobs::build::Build;
    pub use crate::jobs::build::inputs::Inputs;
    pub use crate::jobs::build::map_task::MapTask;
    pub use crate::jobs::build::mapper::Mapper;
    pub use crate::jobs::build::plan::{Plan, ReduceTask};
    pub use crate::jobs::build::planning::Planned;
    pub use crate::jobs::build::shuffle::{MapOutput, Shuffle};
    pub use crate::jobs::commit::{commit, commit_unmarked};

    pub use crate::jobs::join::spread::{JoinJob, SpreadJoin};
    pub use crate::jobs::query::task::{ScanTask, Scanner};
    pub use crate::jobs::split::Split;
    pub use crate::runtime::parallel::lock;
    pub use crate::runtime::units::{KIB, MIB, parse_size};
    pub use crate::storage::access::{Access, AccessChange};
    pub use crate::storage::local::LocalStorage;
    pub use crate::storage::local_scratch::LocalScratch;
    pub use crate::storage::path::{join, scheme, split_name, split_root};
    pub use crate::storage::reader::read_start;
    pub use crate::storage::stamp::Stamp;
    pub use crate::storage::{
        Durability, Entry, FileReader, FileWriter, Fill, Storage, StorageKind,
    };
    pub use crate::table::commit::abort;
    pub use crate::table::commit::receipt::{Receipt, Tally, TaskId};
    pub use crate::table::output_file::OutputFile;
    pub use crate::table::staging::{IfExists, Staging};
}
