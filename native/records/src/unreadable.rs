//! The error for a file that a library cannot read.

use std::io::{self, ErrorKind};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::catching_panics;

/// Calls a library on a file that may be damaged, which can make the library panic.
pub fn guarded<T>(path: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
    catching_panics(call).map_err(|error| match error {
        Error::Bug(cause) => unreadable(path, cause),
        other => other,
    })
}

pub fn unreadable(path: &str, cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    let cause = cause.escape_debug().take(300).collect::<String>().replace("\\\"", "\"");
    Error::input(path, format!("it is damaged or cut off ({cause}); copy or write it again"))
}

/// Tells a file that is damaged from a storage that failed.
pub fn read_error(name: &str, cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof => {
            unreadable(name, cause)
        }
        ErrorKind::Unsupported => Error::input(name, cause),
        _ => Error::io("read", name)(cause),
    }
}
