//! The options of appending, deleting and compacting.

use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use gridwright_crs::Crs;
use gridwright_jobs::append::AppendSettings;
use gridwright_jobs::build::settings::BuildSettings;
use gridwright_jobs::compact::CompactSettings;
use gridwright_jobs::delete::DeleteSettings;
use gridwright_jobs::query::filter::Search;
use gridwright_jobs::result::clauses::Clauses;
use gridwright_jobs::writer::options::RecordSettings;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel::all_cores;
use gridwright_runtime::units::{parse_duration, parse_size};
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::encoding::TextEncoding;

use crate::filter_options::FilterOptions;
use crate::layout_options::{ChosenTypes, parse_types};
use crate::options::{InputOptions, memory_size, thread_count};
use crate::parsing::parse_options;
use crate::sync_options::SyncOptions;
use crate::values::one_of;

/// The options of `gridwright append`.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct AppendOptions {
    /// A new name adds the input even if the index holds the same bytes; a known one does nothing
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Replace the rows that have the same values in these columns, and add the others
    #[arg(long, value_name = "COL,...", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    key: Vec<String>,
    /// Add the input's new columns, and fill in nulls where a row lacks a column
    #[arg(long)]
    add_columns: bool,
    /// Drop the records that the index has set aside, in the same commit
    #[arg(long)]
    clear_skipped: bool,
    #[command(flatten)]
    input: InputOptions,
}

impl AppendOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    #[doc(hidden)]
    pub fn settings(&self) -> AppendSettings {
        AppendSettings {
            id: self.id.clone(),
            clears_skipped: self.clear_skipped,
            key: self.key.iter().map(|it| it.trim().into()).collect(),
            adds_columns: self.add_columns,
            build: self.input.settings(),
        }
    }
}

/// What a delete and a compaction share.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
struct RewriteOptions {
    /// The memory for buffers [default: 256m; in each task of a job, 128m]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,
    #[command(flatten)]
    sync: SyncOptions,
}

impl RewriteOptions {
    fn settings(&self, records: RecordSettings) -> BuildSettings {
        let records =
            RecordSettings { memory: self.memory, durability: self.sync.durability(), ..records };
        BuildSettings::new(records, self.threads.unwrap_or_else(all_cores))
    }
}

/// The options of `gridwright delete`.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
#[command(mut_arg("rect", |it| it.help("A window; its edges belong to it, and in degrees X1 > X2 crosses 180")))]
#[command(mut_arg("nearest", |it| it.hide(true)), mut_arg("to_crs", |it| it.hide(true)))]
pub struct DeleteOptions {
    #[command(flatten)]
    filter: FilterOptions,
    /// Only the rows for which this holds, in SQL
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Only say how many rows would go
    #[arg(long)]
    #[doc(hidden)]
    pub count: bool,
    /// The CRS that the index is in, if it does not say
    #[arg(long, value_name = "CRS")]
    crs: Option<Crs>,
    /// The encoding of an index of text, if it does not say
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,
    /// A column's type for the condition, such as zip=string; may be repeated
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = parse_types)]
    types: Vec<ChosenTypes>,
    #[command(flatten)]
    rewriting: RewriteOptions,
}

impl DeleteOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    #[doc(hidden)]
    pub fn settings(&self) -> DeleteSettings {
        let types = self.types.iter().flat_map(|it| it.0.clone()).collect();
        let records = RecordSettings {
            columns: ColumnOptions {
                crs: self.crs.clone(),
                encoding: self.encoding,
                types,
                ..ColumnOptions::default()
            },
            clauses: Clauses { condition: self.condition.clone(), ..Clauses::default() },
            ..RecordSettings::default()
        };
        let build = self.rewriting.settings(records);
        DeleteSettings {
            search: self.filter.search(Search::everything()).threads(build.threads),
            only_counts: self.count,
            build,
        }
    }
}

/// The options of `gridwright compact`.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct CompactOptions {
    /// Keep the old files this long, for running readers: 90s, 15m, 2h, 7d [default: delete them]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    keep_for: Option<Duration>,
    /// Split cells that are larger, now and from now on [default: the index's own]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    block_size: Option<usize>,
    /// Compress the new files so [default: as the old ones; zstd for parquet]
    #[arg(long, value_name = "CODEC", value_parser = one_of::<Codec>(), ignore_case = true)]
    compress: Option<Codec>,
    #[command(flatten)]
    rewriting: RewriteOptions,
}

impl CompactOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    #[doc(hidden)]
    pub fn settings(&self) -> CompactSettings {
        let records = RecordSettings { compress: self.compress, ..RecordSettings::default() };
        CompactSettings {
            keep_for: self.keep_for.unwrap_or_default(),
            block_size: self.block_size.map(|size| size as u64),
            build: self.rewriting.settings(records),
        }
    }
}
