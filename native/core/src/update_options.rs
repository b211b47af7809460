//! The options of appending and compacting.

use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use gridwright_jobs::append::AppendSettings;
use gridwright_jobs::build::settings::BuildSettings;
use gridwright_jobs::compact::CompactSettings;
use gridwright_jobs::writer::options::RecordSettings;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel::all_cores;
use gridwright_runtime::units::{parse_duration, parse_size};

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
            build: self.input.settings(),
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
    /// The memory for buffers [default: 256m]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,
    #[command(flatten)]
    sync: SyncOptions,
}

impl CompactOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    pub(crate) fn settings(&self) -> CompactSettings {
        let records = RecordSettings {
            compress: self.compress,
            memory: self.memory,
            durability: self.sync.durability(),
            ..RecordSettings::default()
        };
        CompactSettings {
            keep_for: self.keep_for.unwrap_or_default(),
            block_size: self.block_size.map(|size| size as u64),
            build: BuildSettings::new(records, self.threads.unwrap_or_else(all_cores)),
        }
    }
}
