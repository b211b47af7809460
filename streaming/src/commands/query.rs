use std::sync::Mutex;

use gridwright_core::frontend::{ExportTarget, FilterOptions, SyncOptions, lock};
use gridwright_core::{Index, LayoutOptions, Search, Store};

use crate::console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gridwright query airports --rect -74.3,40.5,-73.7,40.9
  gridwright query airports --rect -74.3,40.5,-73.7,40.9 --output new-york.geojson
  gridwright query airports --intersects norway.geojson --count
  gridwright query airports --near 10.75,59.91 --distance 50km
  gridwright query airports --near 10.75,59.91 --nearest 5 --sphere
  gridwright query old-spatialhadoop-index --rect 0,0,10,10 --shape rect --count")]
pub struct Args {
    /// The index's directory
    index: String,
    #[command(flatten)]
    filter: FilterOptions,
    /// Print only how many records match
    #[arg(long)]
    count: bool,
    /// Write the matches to a new .parquet, .csv or .geojson file
    #[arg(long, value_name = "FILE", conflicts_with = "count")]
    output: Option<String>,
    /// Replace the --output if it is a file of that format
    #[arg(long, requires = "output")]
    overwrite: bool,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    layout: LayoutOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let store = &store.limited_to(args.sync.durability());
    let index = Index::open_with(store, &args.index, &args.layout)?;
    let search =
        &args.threads.map(usize::from).into_iter().fold(args.filter.search(), Search::threads);
    if let Some(path) = &args.output {
        let target = ExportTarget { path, overwrites: args.overwrite };
        let count = index.export(search, target, console::interruptible()?)?;
        console::say(format!("wrote {count} records to {path}"));
        return Ok(());
    }
    if args.count {
        return Ok(console::print(format!("{}\n", index.count_matches(search)?))?);
    }
    // It waits for the first match, so that a filter which is refused prints nothing.
    let header = Mutex::new(index.header());
    let print = |lines: &[u8]| {
        lock(&header).take().map_or(Ok(()), |header| console::print([header, b"\n"].concat()))?;
        console::print(lines)
    };
    Ok(index.search(search, print).and_then(|()| print(b""))?)
}
