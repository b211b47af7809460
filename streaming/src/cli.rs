//! The command line.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use gridwright_core::Error;
use gridwright_core::frontend::{LocalScratch, respell};

use crate::commands::{
    append, commit, compact, delete, generate, index, info, join, map, plan, plot, query, reduce,
    submit, verify,
};
use crate::console;

const EXAMPLES: &str = "\
Examples:
  gridwright index airports.csv airports --cells 16
  gridwright query airports --rect -74.3,40.5,-73.7,40.9
  gridwright join airports countries.shp --count-by NAME
  gridwright plot airports airports.svg
  gridwright submit /data/roads /indexes/roads --sindex rtree

Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted.";

/// Partitions points, lines and polygons into a SpatialHadoop index, and queries and joins them.
#[derive(Parser)]
#[command(name = "gridwright", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the options of the command that is run are built, which a small query would notice.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Index(index::Args),
    Append(append::Args),
    Delete(delete::Args),
    Compact(compact::Args),
    Query(query::Args),
    Join(join::Args),
    Info(info::Args),
    Verify(verify::Args),
    Plot(plot::Args),
    Submit(submit::Args),
    Plan(plan::Args),
    Map(map::Args),
    Reduce(reduce::Args),
    Commit(commit::Args),
    Generate(generate::Args),
    /// Print a shell's completion script
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn parse(words: Vec<OsString>) -> Result<ArgMatches> {
    let text = |arg: OsString| {
        arg.into_string().map_err(|arg| Error::usage(format!("{arg:?} is not UTF-8; rename it")))
    };
    let args = words.into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
    let (mut command, args) = (Cli::command(), respell(args));
    // The list of commands shows each one's description, which is deferred with its options.
    if args.first().is_none_or(|name| command.find_subcommand(name).is_none()) {
        command.build();
    }
    Ok(command.try_get_matches_from(std::iter::once("gridwright".into()).chain(args))?)
}

pub fn run(matches: &ArgMatches, executable: Option<fn() -> io::Result<PathBuf>>) -> Result<()> {
    let store = &gridwright_hdfs::store();
    let command = Cli::from_arg_matches(matches)?.command;
    if matches!(
        command,
        Command::Index(_)
            | Command::Append(_)
            | Command::Delete(_)
            | Command::Compact(_)
            | Command::Query(_)
            | Command::Join(_)
    ) {
        LocalScratch::clear_dead(&std::env::temp_dir());
    }
    match command {
        Command::Index(args) => index::run(store, &args),
        Command::Append(args) => append::run(store, &args),
        Command::Delete(args) => delete::run(store, &args),
        Command::Compact(args) => compact::run(store, &args),
        Command::Query(args) => query::run(store, &args),
        Command::Join(args) => join::run(store, &args),
        Command::Info(args) => info::run(store, &args),
        Command::Verify(args) => verify::run(store, &args),
        Command::Plot(args) => plot::run(store, &args),
        Command::Submit(args) => {
            let problem = "`submit` ships its own executable to the nodes, and Python's package has none; use that of the release archive";
            let executable = executable.ok_or_else(|| Error::usage(problem))?()?;
            submit::run(
                &args,
                &executable,
                matches.subcommand().map_or(matches, |(_, typed)| typed),
            )
        }
        Command::Plan(args) => plan::run(store, &args),
        Command::Map(args) => map::run(store, &args),
        Command::Reduce(args) => reduce::run(store, &args),
        Command::Commit(args) => commit::run(store, &args),
        Command::Generate(args) => generate::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "gridwright", &mut script);
            Ok(console::print(script)?)
        }
    }
}
