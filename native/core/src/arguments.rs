//! The parts of the command line that the executable and the jar share.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use gridwright_runtime::error::{Error, Result};

use crate::options::IndexOptions;
use crate::parsing::parse_options;

#[derive(Debug, Args)]
pub struct Paths {
    /// Files, directories, globs, indexes or - for stdin, and last the output
    #[arg(value_name = "INPUT... OUTPUT", required = true)]
    paths: Vec<String>,
}

impl Paths {
    /// The inputs and the output. They are one argument so that options may stand between them.
    pub fn split(&self) -> Result<(&[String], &str)> {
        match &self.paths[..] {
            paths if paths.iter().any(String::is_empty) => Err(Error::usage("a path is empty")),
            [inputs @ .., output] if !inputs.is_empty() => Ok((inputs, output)),
            _ => Err(Error::usage("give at least one INPUT, and then the OUTPUT")),
        }
    }
}

#[derive(Debug, Args)]
pub struct JobOptions<T: Args = IndexOptions> {
    #[command(flatten)]
    paths: Paths,
    /// How many reducers [default: Hadoop's setting if given, else one per 256 MiB up to four, then one per GiB; at most one per cell]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=400_000))]
    pub reducers: Option<u32>,
    #[command(flatten)]
    pub options: T,
}

impl<T: Args> JobOptions<T> {
    pub fn split(&self) -> Result<(&[String], &str)> {
        match self.paths.split()? {
            (inputs, _) if inputs.iter().any(|input| input == "-") => {
                Err(Error::usage("a job cannot read standard input; put it in a file first"))
            }
            paths => Ok(paths),
        }
    }
}

/// The options of `T` that were typed: each one's long name, and its value unless it is a flag.
pub fn typed_options<T: Args>(matches: &ArgMatches) -> Vec<(String, Option<String>)> {
    let typed = |arg: &clap::Arg| {
        let id = arg.get_id().as_str();
        let values = matches
            .get_raw(id)
            .filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine))?;
        // An option that may be repeated also takes a list.
        let list = Vec::from_iter(values.map(|it| it.to_string_lossy())).join(",");
        Some((arg.get_long()?.into(), arg.get_action().takes_values().then_some(list)))
    };
    T::augment_args(Command::new("")).get_arguments().filter_map(typed).collect()
}

/// Reads `T` from settings that go by its options' long names. A flag's setting is `true` or `false`.
pub fn from_settings<'a, T: Args>(setting: impl Fn(&str) -> Option<&'a str>) -> Result<T> {
    parse_options(words_for(&T::augment_args(Command::new("")), setting))
}

/// The command line that says what such settings say.
pub fn words_for<'a>(command: &Command, setting: impl Fn(&str) -> Option<&'a str>) -> Vec<String> {
    let word = |arg: &clap::Arg| {
        let (name, value) = (arg.get_long()?, setting(arg.get_long()?)?);
        match value.trim().to_ascii_lowercase().parse() {
            Ok(is_set) if !arg.get_action().takes_values() => {
                bool::then(is_set, || format!("--{name}"))
            }
            _ => Some(format!("--{name}={value}")),
        }
    };
    command.get_arguments().filter_map(word).collect()
}
