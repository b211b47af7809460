use std::time::Instant;

use gridwright_core::{CompactOptions, Store};

use crate::console;

/// Merge the files that appends have added, and split the cells that have grown
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gridwright compact trips\n  gridwright compact s3://bucket/trips --keep-for 1h"
)]
pub struct Args {
    /// The index's directory
    index: String,
    #[command(flatten)]
    options: CompactOptions,
}

pub fn run(store: &Store, Args { index, options }: &Args) -> anyhow::Result<()> {
    let (started, progress) = (Instant::now(), console::interruptible()?);
    let update =
        console::with_bar(progress, || gridwright_core::compact(store, index, options, progress))?;
    console::say(format!("{index}, after {:.2} s: {update}", started.elapsed().as_secs_f64()));
    Ok(())
}
