use std::time::Instant;

use gridwright_core::{DeleteOptions, Store};

use crate::console;

/// Remove the rows that pass a filter or a condition, and leave none of their values
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gridwright delete trips --where 'customer = 7' --count
  gridwright delete trips --where \"pickup < '2020-01-01'\"
  gridwright delete trips --intersects harbour.geojson")]
pub struct Args {
    /// The index's directory
    index: String,
    #[command(flatten)]
    options: DeleteOptions,
}

pub fn run(store: &Store, Args { index, options }: &Args) -> anyhow::Result<()> {
    let (started, progress) = (Instant::now(), console::interruptible()?);
    let update =
        console::with_bar(progress, || gridwright_core::delete(store, index, options, progress))?;
    if !options.count {
        console::say(format!("{index}, after {:.2} s: {update}", started.elapsed().as_secs_f64()));
        return Ok(());
    }
    update.note_on_untested().into_iter().for_each(console::say);
    Ok(console::print(format!("{}\n", update.deleted))?)
}
