use gridwright_core::frontend::{FilterOptions, SourceOptions, SyncOptions};
use gridwright_core::{Progress, Scan, Search, Store};

use crate::console;

/// Print the records in a window or a geometry, within a distance, or nearest to a point
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gridwright query airports --rect -74.3,40.5,-73.7,40.9
  gridwright query airports --rect -74.3,40.5,-73.7,40.9 --output new-york.geojson
  gridwright query airports.csv --select 'name, iata AS code' --limit 10
  gridwright query airports --intersects norway.geojson --count
  gridwright query airports --near 10.75,59.91 --distance 50km
  gridwright query airports --near 10.75,59.91 --nearest 5
  gridwright query parcels --rect -0.2,51.4,0,51.6 --filter-crs EPSG:4326 --to-crs EPSG:3857 --output london.parquet
  gridwright query old-spatialhadoop-index --rect 0,0,10,10 --shape rect --count")]
pub struct Args {
    /// An index, a file, a directory, a glob, or - for stdin
    source: String,
    #[command(flatten)]
    filter: FilterOptions,
    /// Only these columns: names, *, and AS, with commas between
    #[arg(long, value_name = "LIST")]
    select: Option<String>,
    /// Stop after so many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Leave out malformed records of raw input, where they would be an error
    #[arg(long)]
    skip_bad: bool,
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
    columns: SourceOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let store = &store.limited_to(args.sync.durability());
    let search = args
        .threads
        .map(usize::from)
        .into_iter()
        .fold(args.filter.search(Search::everything()), Search::threads);
    let scan = Scan::new(store, &args.source)
        .columns(&args.columns)
        .matching(search)
        .skip_bad(args.skip_bad);
    let scan = args
        .limit
        .into_iter()
        .fold(args.select.as_deref().into_iter().fold(scan, Scan::select), Scan::limit);
    // Without a draft or a copy of its input to remove, Ctrl-C may simply end it.
    let uninterrupted = Progress::new();
    let progress = if args.output.is_some() || args.source == "-" {
        console::interruptible()?
    } else {
        &uninterrupted
    };
    if let Some(path) = &args.output {
        let count = scan.overwrite(args.overwrite).write(path, progress)?;
        console::say(format!("wrote {count} records to {path}"));
    } else if args.count {
        console::print(format!("{}\n", scan.count(progress)?))?;
    } else {
        scan.print(progress, |lines| console::print(lines))?;
    }
    Ok(())
}
