use std::time::Instant;

use gridwright_core::frontend::Paths;
use gridwright_core::{IndexOptions, Store};

use crate::console;

/// Build an index on this machine, from and to local files, hdfs:// or s3://
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gridwright index airports.csv airports
  gridwright index 'logs/*.csv.gz' hdfs://nn/indexes/logs --x lng --y lat --sindex rtree
  gridwright generate point 1000000 | gridwright index - points --cells 64")]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    options: IndexOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let (inputs, output) = args.paths.split()?;
    let (started, progress) = (Instant::now(), console::interruptible()?);
    let summary = console::with_bar(progress, || {
        gridwright_core::index(store, inputs, output, &args.options, progress)
    })?;
    console::say(format!("wrote {output} in {:.2} s\n{summary}", started.elapsed().as_secs_f64()));
    Ok(())
}
