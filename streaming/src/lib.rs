//! The `gridwright` executable: on its own, and as Hadoop Streaming's mapper and reducer.

#![forbid(unsafe_code)]

mod cli;
mod commands;
mod console;
mod hadoop;
mod plot;

use std::io::ErrorKind;
use std::process::ExitCode;

use gridwright_core::Error;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    console::start_logging();
    let run = || cli::run(&cli::parse()?);
    let outcome =
        std::panic::catch_unwind(run).unwrap_or_else(|panic| Err(Error::from_panic(panic).into()));
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let code = report(&error);
    if code != 0 {
        commands::map::poison_if_mapping();
    }
    code.into()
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
