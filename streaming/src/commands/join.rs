use gridwright_core::frontend::JoinOptions;
use gridwright_core::{Join, Store};

use crate::console;

/// Print the pairs of records that meet, lie within or near each other, as CSV
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gridwright join trips.parquet zones.shp --predicate within --count-by zone
  gridwright join homes.csv stations.geojson --distance 500m --keep-unmatched
  gridwright join homes.csv stations --nearest 5 --output nearest.parquet")]
pub struct Args {
    /// Print only how many rows there are
    #[arg(long, conflicts_with_all = ["count_by", "output"])]
    count: bool,
    /// Print how many pairs there are for each value of a column
    #[arg(long, value_name = "COL", conflicts_with_all = ["output", "select", "limit"])]
    count_by: Option<String>,
    /// Stop after so many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Write the rows to a new .parquet, .csv or .geojson file
    #[arg(long, value_name = "FILE")]
    output: Option<String>,
    /// Replace the --output if it is a file of that format
    #[arg(long, requires = "output")]
    overwrite: bool,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    options: JoinOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let join =
        args.threads.map(usize::from).into_iter().fold(args.options.join(store), Join::threads);
    let join = args.limit.into_iter().fold(join, Join::limit);
    let progress = console::interruptible()?;
    let summary = if let Some(path) = &args.output {
        join.overwrite(args.overwrite)
            .write(path, progress)
            .inspect(|_| console::say(format!("wrote {path}")))?
    } else if let Some(column) = &args.count_by {
        let (counts, summary) = join.count_by(column, progress)?;
        console::print(counts).map(|()| summary)?
    } else if args.count {
        let summary = join.count(progress)?;
        console::print(format!("{}\n", summary.rows)).map(|()| summary)?
    } else {
        join.print(progress, |lines| console::print(lines))?
    };
    console::say(summary);
    Ok(())
}
