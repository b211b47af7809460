//! Reads options as they are typed on a command line.

use clap::Args;
use gridwright_runtime::error::{Error, Result};

pub(crate) fn parse_options<T: Args>(
    args: impl IntoIterator<Item = impl Into<String>>,
) -> Result<T> {
    let command = T::augment_args(
        clap::Command::new("gridwright").no_binary_name(true).disable_help_flag(true),
    );
    let parsed = command
        .try_get_matches_from(args.into_iter().map(Into::into))
        .and_then(|matches| T::from_arg_matches(&matches));
    parsed.map_err(usage_error)
}

/// Each front puts its own word before an error, so clap's is left out.
pub fn usage_error(error: clap::Error) -> Error {
    Error::usage(error.to_string().trim_start_matches("error: ").trim_end())
}
