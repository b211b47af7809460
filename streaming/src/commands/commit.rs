use gridwright_core::Store;
use gridwright_core::frontend::{IfExists, Staging, SyncOptions, commit};

use crate::console;

/// Merge the reducers' fragments into an index
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gridwright commit hdfs://nn/indexes/roads")]
pub struct Args {
    /// The job's output directory
    output: String,
    /// Then move it here, as the commands of `submit --dry-run` do
    #[arg(long, value_name = "INDEX")]
    publish: Option<String>,
    /// Replace the index that is there
    #[arg(long, requires = "publish")]
    overwrite: bool,
    #[command(flatten)]
    sync: SyncOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let store = &store.limited_to(args.sync.durability());
    let if_exists = if args.overwrite { IfExists::Replace } else { IfExists::Refuse };
    let staging = args
        .publish
        .as_ref()
        .map(|index| Staging::resume(store, &args.output, index, if_exists))
        .transpose()?;
    let summary = commit(store, &args.output)?;
    staging.map(|it| it.publish(&summary)).transpose()?;
    console::say(format!("committed {}\n{summary}", args.publish.as_ref().unwrap_or(&args.output)));
    Ok(())
}
