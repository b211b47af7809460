//! Keywords are the command's options, so its definitions parse them, and only the errors are worded here.

use std::collections::BTreeMap;
use std::error::Error as _;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Command};
use gridwright_core::Error;
use gridwright_core::frontend::{thread_count, words_for};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::{exception, keyword};

/// Their values as text. A flag's is `true` or `false`.
pub type Keywords = BTreeMap<String, String>;

/// The options of a query or a join, which leave the threads to their front.
#[derive(Args)]
pub struct WithThreads<T: Args> {
    #[command(flatten)]
    pub options: T,
    #[arg(long, value_parser = thread_count())]
    pub threads: Option<usize>,
}

pub fn parse<T: Args>(py: Python, paths: &[String], keywords: &Keywords) -> PyResult<T> {
    let mut command =
        T::augment_args(Command::new("gridwright").no_binary_name(true).disable_help_flag(true));
    command.build();
    let known = Vec::from_iter(command.get_arguments().filter_map(|it| it.get_long()).map(keyword));
    if let Some(name) = keywords.keys().find(|it| !known.contains(it)) {
        return Err(PyTypeError::new_err(format!(
            "unexpected keyword argument '{name}'; there are: {}",
            known.join(", ")
        )));
    }
    let words = words_for(&command, |name| keywords.get(&keyword(name)).map(String::as_str));
    let matches = command.try_get_matches_from_mut(
        words.into_iter().chain(["--".into()]).chain(paths.iter().cloned()),
    );
    matches
        .and_then(|it| T::from_arg_matches(&it))
        .map_err(|error| exception(py, Error::usage(problem(&command, &error))))
}

fn problem(command: &Command, error: &clap::Error) -> String {
    let context = |kind| match error.get(kind) {
        Some(ContextValue::String(one)) => vec![one.clone()],
        Some(ContextValue::Strings(all)) => all.clone(),
        _ => Vec::new(),
    };
    // An argument is given as its usage, and a group as that of all its members.
    let keywords = |kind, between: &str| {
        let usages = context(kind);
        let is_named = |it: &&clap::Arg| {
            usages.iter().any(|usage| {
                usage
                    .split(['|', '<', '>', ' '])
                    .any(|word| word.strip_prefix("--") == it.get_long())
                    && it.get_long().is_some()
            })
        };
        Vec::from_iter(
            command
                .get_arguments()
                .filter(is_named)
                .filter_map(|it| Some(keyword(it.get_long()?) + "=")),
        )
        .join(between)
    };
    let (own, value) =
        (keywords(ContextKind::InvalidArg, " or "), context(ContextKind::InvalidValue).concat());
    match (error.kind(), error.source(), context(ContextKind::ValidValue)) {
        (ErrorKind::ArgumentConflict, ..) => {
            format!("{own} cannot be used with {}", keywords(ContextKind::PriorArg, " or "))
        }
        (ErrorKind::MissingRequiredArgument, ..) => format!("these keywords also need {own}"),
        (ErrorKind::TooManyValues, ..) => format!("{own} takes True or False, and not {value:?}"),
        (_, Some(cause), _) => format!("{own}{value:?}: {cause}"),
        (.., valid) if !valid.is_empty() => {
            format!("{own}{value:?} is none of {}", valid.join(", "))
        }
        (kind, ..) => format!("{own}{value:?}: {kind}"),
    }
}
