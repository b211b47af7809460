use std::time::Instant;

use gridwright_core::frontend::Paths;
use gridwright_core::{AppendOptions, Store};

use crate::console;

/// Add records to an index: all of them, or none
#[derive(clap::Args)]
#[command(after_help = "\
The last path is the index.

Examples:
  gridwright append 2025-03-01.csv trips --id 2025-03-01
  gridwright append corrections.csv trips --key trip_id
  gridwright append with-tolls.parquet trips --add-columns
  gridwright append repaired.csv s3://bucket/trips --clear-skipped")]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    options: AppendOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let (inputs, index) = args.paths.split()?;
    let (started, progress) = (Instant::now(), console::interruptible()?);
    let update = console::with_bar(progress, || {
        gridwright_core::append(store, inputs, index, &args.options, progress)
    })?;
    console::say(format!("{index}, after {:.2} s: {update}", started.elapsed().as_secs_f64()));
    Ok(())
}
