use gridwright_core::frontend::{QueryOptions, ResultDestination};
use gridwright_core::{Progress, Store};

use crate::console;

/// Print the records in a window or a geometry, within a distance, or nearest to a point
#[derive(clap::Args)]
#[command(mut_arg("overwrite", |it| it.requires("output")), after_help = "\
Examples:
  gridwright query airports --rect -74.3,40.5,-73.7,40.9
  gridwright query airports --rect -74.3,40.5,-73.7,40.9 --output new-york.geojson
  gridwright query airports.csv --select 'name, iata AS code' --limit 10
  gridwright query trips --where 'tip > 0' --group-by vendor --select 'vendor, avg(fare) AS fare'
  gridwright query trips --where 'fare > 50' --output dear-trips --cells 16
  gridwright query airports --intersects norway.geojson --count
  gridwright query airports --near 10.75,59.91 --distance 50km
  gridwright query airports --near 10.75,59.91 --nearest 5
  gridwright query parcels --rect -0.2,51.4,0,51.6 --filter-crs EPSG:4326 --to-crs EPSG:3857 --output london.parquet
  gridwright query old-spatialhadoop-index --rect 0,0,10,10 --shape rect --count")]
pub struct Args {
    /// Write the result to a new .parquet, .csv, .geojson or .arrow file; a name with no extension is a new index
    #[arg(long, value_name = "FILE", conflicts_with_all = ["count", "count_by"])]
    output: Option<String>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    options: QueryOptions,
}

pub fn run(store: &Store, Args { output, threads, options }: &Args) -> anyhow::Result<()> {
    let (scan, destination) = (
        options.scan(store, threads.map(usize::from)),
        options.result.destination(output.as_deref())?,
    );
    // Without a draft or a copy of its input to remove, Ctrl-C may simply end it.
    let uninterrupted = Progress::new();
    let progress = if output.is_some() || options.source == "-" {
        console::interruptible()?
    } else {
        &uninterrupted
    };
    match destination {
        ResultDestination::Path(path) => {
            console::say(format!("wrote {} records to {path}", scan.write(path, progress)?))
        }
        ResultDestination::Count => console::print(format!("{}\n", scan.count(progress)?))?,
        ResultDestination::CountBy(column) => console::print(scan.count_by(column, progress)?)?,
        ResultDestination::Text => _ = scan.print(progress, |lines| console::print(lines))?,
        ResultDestination::ArrowStream => {
            _ = console::check_takes_bytes()
                .and_then(|()| scan.print_arrow(progress, |bytes| console::print(bytes)))?
        }
    }
    Ok(())
}
