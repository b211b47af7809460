//! An error that another attempt would meet too. It is a task's answer, so the client gets it as it
//! would from a thread, and can tell a race from a fault.

use std::io::{self, ErrorKind};

use gridwright_runtime::error::{Error, Place, Result};
use gridwright_runtime::message::Message;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum Refusal {
    Changed(String),
    Missing(String),
    Usage(Message),
    Input(String, Message),
    Value(Place, Message),
    Damaged(String, String),
}

impl Refusal {
    /// Any other error is given back, so that the attempt fails and another may succeed.
    pub fn of(error: Error) -> Result<Self> {
        let is_missing = error.is_not_found();
        Ok(match error {
            Error::Changed(dir) => Self::Changed(dir),
            Error::Io { path, .. } if is_missing => Self::Missing(path),
            Error::Usage(problem) => Self::Usage(problem),
            Error::Input { path, problem } => Self::Input(path, problem),
            Error::Value { place, problem } => Self::Value(place, problem),
            Error::Damaged { path, problem } => Self::Damaged(path, problem),
            other => return Err(other),
        })
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Changed(dir) => Self::Changed(dir),
            Refusal::Missing(path) => Self::io("open", &path)(io::Error::new(
                ErrorKind::NotFound,
                "a task finds no such file",
            )),
            Refusal::Usage(problem) => Self::Usage(problem),
            Refusal::Input(path, problem) => Self::Input { path, problem },
            Refusal::Value(place, problem) => Self::Value { place, problem },
            Refusal::Damaged(path, problem) => Self::Damaged { path, problem },
        }
    }
}
