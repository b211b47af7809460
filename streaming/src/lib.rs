//! The `gridwright` command: on its own, and as Hadoop Streaming's mapper and reducer. It is a library so
//! that the Python package can have it too, and is no part of the public interface.

#![forbid(unsafe_code)]

mod cli;
pub mod commands;
mod console;
mod hadoop;
mod plot;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use gridwright_core::Error;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Gives the exit code. `submit` ships the `executable` to a cluster, so it needs one.
pub fn run(words: Vec<OsString>, executable: Option<fn() -> io::Result<PathBuf>>) -> u8 {
    console::start_logging();
    let run = || cli::run(&cli::parse(words)?, executable);
    let outcome =
        std::panic::catch_unwind(run).unwrap_or_else(|panic| Err(Error::from_panic(panic).into()));
    let Err(error) = outcome else { return 0 };
    let code = report(&error);
    if code != 0 {
        commands::map::poison_if_mapping();
    }
    code
}

fn report(error: &anyhow::Error) -> u8 {
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        return if usage.print().is_err() || usage.use_stderr() { WRONG_USAGE } else { 0 };
    }
    let code = match error.downcast_ref() {
        // A reader such as `head` has all that it wants.
        Some(Error::Io { path, source, .. })
            if path == console::STDOUT && source.kind() == ErrorKind::BrokenPipe =>
        {
            return 0;
        }
        Some(Error::Usage(_)) => WRONG_USAGE,
        Some(Error::Interrupted) => console::INTERRUPTED,
        _ => FAILED,
    };
    console::say(format!("gridwright: {error}"));
    code
}
