//! A value with threads of its own, which a child of `fork` does not inherit.

use std::io;
use std::sync::OnceLock;

pub struct PerProcess<T>(OnceLock<(u32, io::Result<T>)>);

impl<T> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// It fails in a child of the process that made the value, where a use of it would wait for ever.
    pub fn get(&self, make: impl FnOnce() -> io::Result<T>) -> io::Result<&T> {
        let (owner, made) = self.0.get_or_init(|| (std::process::id(), make()));
        if *owner != std::process::id() {
            return Err(io::Error::other(
                "this process is a fork of one that has used S3 or HDFS, and cannot; spawn it instead",
            ));
        }
        made.as_ref().map_err(|cause| io::Error::other(cause.to_string()))
    }
}
