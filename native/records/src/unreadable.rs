//! The error for a file that a library cannot read.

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
