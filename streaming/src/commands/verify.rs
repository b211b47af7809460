use gridwright_core::{Index, LayoutOptions, Store};

use crate::console;

/// Check every file of an index against its master and its checksum
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gridwright verify airports\n  gridwright verify old-spatialhadoop-index --shape rect"
)]
pub struct Args {
    /// The index's directory
    index: String,
    #[command(flatten)]
    layout: LayoutOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let index = Index::open_with(store, &args.index, &args.layout)?;
    let problems = index.verify()?;
    problems.iter().for_each(console::say);
    anyhow::ensure!(
        problems.is_empty(),
        "{} is damaged; build it again from its input",
        args.index
    );
    let stored: u64 = index.files().iter().map(|file| file.records).sum();
    Ok(console::print(format!("ok: {} files, {stored} records stored\n", index.files().len()))?)
}
