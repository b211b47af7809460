use gridwright_core::frontend::{JoinOptions, ResultDestination};
use gridwright_core::{Join, Store};

use crate::console;

/// Print the pairs of records that meet, lie within or near each other, as CSV
#[derive(clap::Args)]
#[command(mut_arg("overwrite", |it| it.requires("output")), after_help = "\
Examples:
  gridwright join trips.parquet zones.shp --predicate within --count-by zone
  gridwright join trips zones.shp --where 'tip > 0' --group-by zone --select 'zone, count(*) AS trips, avg(fare) AS fare'
  gridwright join homes.csv stations.geojson --distance 500m --keep-unmatched
  gridwright join homes.csv stations --nearest 5 --output nearest.parquet")]
pub struct Args {
    /// Write the result to a new .parquet, .csv, .geojson or .arrow file; a name with no extension is a new index
    #[arg(long, value_name = "FILE", conflicts_with_all = ["count", "count_by"])]
    output: Option<String>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    options: JoinOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let join =
        args.threads.map(usize::from).into_iter().fold(args.options.join(store), Join::threads);
    let (destination, progress) =
        (args.options.result.destination(args.output.as_deref())?, console::interruptible()?);
    let summary = match destination {
        ResultDestination::Path(path) => {
            join.write(path, progress).inspect(|_| console::say(format!("wrote {path}")))
        }
        ResultDestination::Count => join.count(progress).and_then(|it| {
            console::print(format!("{}\n", it.groups.unwrap_or(it.rows))).map(|()| it)
        }),
        ResultDestination::CountBy(column) => join
            .count_by(column, progress)
            .and_then(|(counts, it)| console::print(counts).map(|()| it)),
        ResultDestination::Text => join.print(progress, |lines| console::print(lines)),
        ResultDestination::ArrowStream => console::check_takes_bytes()
            .and_then(|()| join.print_arrow(progress, |bytes| console::print(bytes))),
    }?;
    console::say(summary);
    Ok(())
}
