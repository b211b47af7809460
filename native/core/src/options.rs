//! The options of indexing, as every way in spells them.

use clap::Args;
use clap::builder::RangedU64ValueParser;
use gridwright_catalog::staging::IfExists;
use gridwright_crs::Crs;
use gridwright_geometry::rect::Rect;
use gridwright_jobs::build::settings::{BuildSettings, CellChoice};
use gridwright_jobs::result::clauses::Clauses;
use gridwright_jobs::writer::options::RecordSettings;
use gridwright_partition::cell::MAX_CELLS;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel::all_cores;
use gridwright_runtime::units::{MIB, parse_size};
use gridwright_tables::formats::Format;

use crate::crs_options::ReprojectionOptions;
use crate::layout_options::LayoutOptions;
use crate::parsing::parse_options;
use crate::sync_options::SyncOptions;
use crate::values::one_of;

/// How an index is built. The options are those of `gridwright index`.
///
/// ```
/// let options = gridwright_core::IndexOptions::parse(["--sindex", "grid", "--cells", "16"])?;
/// # Ok::<(), gridwright_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct IndexOptions {
    #[command(flatten)]
    cells: CellOptions,
    /// The format of the data files [default: text; for quoted line breaks, csv; for tables, parquet]
    #[arg(long, value_name = "NAME", value_parser = one_of::<Format>(), ignore_case = true)]
    format: Option<Format>,
    /// Replace the output if it is an index
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    input: InputOptions,
}

/// The options that choose the cells of an index.
#[derive(Debug, Clone, Default, PartialEq, Args)]
#[command(about = None, long_about = None)]
pub(crate) struct CellOptions {
    /// The kind of index [default: str]
    #[arg(long, value_name = "NAME", value_parser = one_of::<Sindex>(), ignore_case = true)]
    sindex: Option<Sindex>,
    /// How many cells to aim for
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CELLS as u64))]
    cells: Option<usize>,
    /// Make cells that fit this size [default: 128m]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "cells")]
    block_size: Option<usize>,
    /// The extent to divide; records beyond it go to the outer cells [default: the sample's]
    #[arg(long, value_name = "X1,Y1,X2,Y2", value_parser = extent, allow_hyphen_values = true)]
    mbr: Option<Rect>,
    /// Reuse the cells of a plan or an index, so that two data sets line up
    #[arg(long, value_name = "PLAN|INDEX", conflicts_with_all = ["cells", "block_size", "mbr"])]
    plan: Option<String>,
    /// The seed of the sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl CellOptions {
    pub fn applied_to(&self, settings: BuildSettings) -> BuildSettings {
        let cells = (self.plan.clone().map(CellChoice::Saved))
            .or(self.cells.map(CellChoice::Count))
            .or(self.block_size.map(CellChoice::BlockSize));
        BuildSettings {
            sindex: self.sindex,
            cells: cells.unwrap_or_default(),
            extent: self.mbr,
            seed: self.seed,
            ..settings
        }
    }
}

/// The options that a build and an append share.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub(crate) struct InputOptions {
    /// Only these columns, in SQL: names, *, expressions and AS, with the geometry among them
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    select: Option<String>,
    /// Only the records for which this holds, in SQL
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,
    /// The CRS that the coordinates are in, such as EPSG:4326, in place of what the input says
    #[arg(long, value_name = "CRS")]
    crs: Option<Crs>,
    #[command(flatten)]
    reprojection: ReprojectionOptions,
    /// Set records that are not wholly within this aside in _skipped
    #[arg(long, value_name = "X1,Y1,X2,Y2", allow_hyphen_values = true)]
    valid: Option<Rect>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,
    /// For the benchmark of their cost
    #[arg(long, hide = true)]
    no_checksums: bool,
    #[command(flatten)]
    records: RecordOptions,
}

impl InputOptions {
    pub fn settings(&self) -> BuildSettings {
        let mut records = self.records.settings();
        (records.columns.crs, records.policy.valid) = (self.crs.clone(), self.valid);
        records.clauses = Clauses {
            select: self.select.clone(),
            condition: self.condition.clone(),
            group_by: None,
        };
        records.target_crs = self.reprojection.target();
        let usual = BuildSettings::new(records, self.threads.unwrap_or_else(all_cores));
        BuildSettings { has_checksums: !self.no_checksums, ..usual }
    }
}

pub fn thread_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1024)
}

/// How records are parsed, refused, buffered and compressed: the options that a writer takes too.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct RecordOptions {
    /// Compress the data files [default: none, or zstd for parquet; in a job, as Hadoop's output settings say]
    #[arg(long, value_name = "CODEC", value_parser = one_of::<Codec>(), ignore_case = true)]
    compress: Option<Codec>,
    /// Set malformed records aside in _skipped, and go on
    #[arg(long)]
    skip_bad: bool,
    /// The longest record, up to 1g [default: 64m]
    #[arg(long, value_name = "SIZE", value_parser = record_size)]
    max_record: Option<usize>,
    /// The memory for buffers [default: 256m; in each task of a job, 48m]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    layout: LayoutOptions,
}

impl IndexOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    #[doc(hidden)]
    pub fn settings(&self) -> BuildSettings {
        BuildSettings {
            format: self.format,
            if_exists: if self.overwrite { IfExists::Replace } else { IfExists::Refuse },
            reads_back: self.overwrite,
            ..self.cells.applied_to(self.input.settings())
        }
    }
}

impl From<&IndexOptions> for BuildSettings {
    fn from(options: &IndexOptions) -> Self {
        options.settings()
    }
}

impl RecordOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    pub(crate) fn settings(&self) -> RecordSettings {
        let max_record = self.max_record.unwrap_or(RecordPolicy::default().max_record);
        RecordSettings {
            columns: self.layout.columns(),
            policy: RecordPolicy { skip_bad: self.skip_bad, max_record, ..RecordPolicy::default() },
            compress: self.compress,
            memory: self.memory,
            durability: self.sync.durability(),
            ..RecordSettings::default()
        }
    }
}

pub(crate) fn record_size(text: &str) -> Result<usize, String> {
    Some(parse_size(text)?)
        .filter(|&size| size <= RecordPolicy::STORED.max_record)
        .ok_or_else(|| "at most 1g".into())
}

pub(crate) fn memory_size(text: &str) -> Result<usize, String> {
    Some(parse_size(text)?).filter(|&size| size >= MIB).ok_or_else(|| "at least 1m".into())
}

fn extent(text: &str) -> Result<Rect, String> {
    Some(text.parse::<Rect>()?).filter(Rect::is_usable).ok_or_else(|| "an edge is too large".into())
}

impl From<RecordOptions> for RecordSettings {
    fn from(options: RecordOptions) -> Self {
        options.settings()
    }
}
