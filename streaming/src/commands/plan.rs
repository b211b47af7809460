use gridwright_core::frontend::{Inputs, MapTask, Paths, Plan, Planned, parse_size};
use gridwright_core::{IndexOptions, Store};
use indicatif::HumanBytes;

use crate::console;

/// Sample the input and save the cells, for map and reduce
#[derive(clap::Args)]
#[command(after_help = "\
Here OUTPUT is the plan, a JSON file.

Examples:
  gridwright plan points.csv plan.json --cells 64
  gridwright index shops.csv shops --plan plan.json")]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Also save the input's splits, one map task a line, for `map --splits`
    #[arg(long, value_name = "FILE")]
    splits: Option<String>,
    /// The input of each map task
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "128m", requires = "splits")]
    split_size: usize,
    #[command(flatten)]
    options: IndexOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let (inputs, path) = args.paths.split()?;
    let (scratch, settings) = (std::env::temp_dir().display().to_string(), args.options.settings());
    let (store, progress) =
        (&store.limited_to(settings.records.durability), console::interruptible()?);
    let file = Plan::output_file(store, path)?;
    args.splits.iter().try_for_each(|it| MapTask::output_file(store, it).map(drop))?;
    let planned = Planned::new(store, Inputs::find(store, inputs)?, &scratch, &settings, progress)?;
    file.write(&planned.plan.to_json()?)?;
    if let Some(splits) = &args.splits {
        let tasks = planned.tasks(store, args.split_size as u64)?;
        // It is checked again, since the two may be one path.
        MapTask::output_file(store, splits)?.write(&MapTask::to_lines(&tasks))?;
    }
    console::say(format!("wrote {path}\n{}", describe(&planned.plan)));
    Ok(())
}

fn describe(plan: &Plan) -> String {
    let sizes = || plan.cells().iter().map(|cell| cell.bytes);
    let (smallest, largest) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
    let mean = sizes().sum::<u64>() as f64 / sizes().len() as f64;
    format!(
        "{}\n{} plan: {} cells of {} to {} by the sample, the largest {:.2}x the mean",
        plan.schema,
        plan.sindex(),
        sizes().len(),
        HumanBytes(smallest),
        HumanBytes(largest),
        if largest == 0 { 1.0 } else { largest as f64 / mean },
    )
}
