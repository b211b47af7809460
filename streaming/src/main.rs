#![forbid(unsafe_code)]

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    gridwright_command::run(env::args_os().skip(1).collect(), Some(env::current_exe)).into()
}
